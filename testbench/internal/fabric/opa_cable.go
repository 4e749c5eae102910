package fabric

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// detectCable makes an Omni-Path port notice whether a cable is plugged in.
// Without one it does not poll.
func (p *Port) detectCable() {
	if !p.isOmniPath() || p.Num == 0 {
		return
	}
	_ = p.Node.Chip.WriteTable(hw.Table{Kind: hw.Cable, Port: p.Num}, 0, p.moduleMemory()) // every such port has it
	p.Update(func(s *hw.Port) {
		s.OfflineReason = 0
		if s.Phys == attrs.Disabled {
			return
		}
		if p.Cabled() {
			s.Phys = attrs.Polling
			return
		}
		s.Phys = attrs.Offline
		s.OfflineReason = stl.OfflineNoMedia
	})
}

// Addresses in a module's memory, by SFF-8636.
const (
	sffIdentifier       = 0
	sffStatus           = 2
	sffBaseID           = 128
	sffConnector        = 130
	sffCopperLength     = 146
	sffTechnology       = 147
	sffVendor           = 148
	sffPartNumber       = 168
	sffBaseChecksum     = 191
	sffExtendedID       = 192
	sffSerialNumber     = 196
	sffExtendedChecksum = 223
	sffSize             = 256
)

// moduleMemory returns the memory of the module at either end of p's cable: one
// metre of passive copper with QSFP28 plugs. It is blank if there is no cable.
func (p *Port) moduleMemory() []byte {
	const (
		qsfp28        = 0x11
		flatMemory    = 0x04
		noConnector   = 0x23
		passiveCopper = 0xa0
		dateCode      = "000101  "
	)
	memory := make([]byte, sffSize)
	if !p.Cabled() {
		return memory
	}
	memory[sffIdentifier] = qsfp28
	memory[sffStatus] = flatMemory
	memory[sffBaseID] = qsfp28
	memory[sffConnector] = noConnector
	memory[sffCopperLength] = 1
	memory[sffTechnology] = passiveCopper
	copy(memory[sffVendor:], fmt.Sprintf("%-16s", "smad"))
	copy(memory[sffPartNumber:], fmt.Sprintf("%-16s%-2s", "bench cable", "1"))

	serial := p.serialNumber()
	if p.peer != nil {
		serial = min(serial, p.peer.serialNumber()) // both ends show the same
	}
	copy(memory[sffSerialNumber:], serial+dateCode)
	memory[sffBaseChecksum] = sum(memory[sffBaseID:sffBaseChecksum])
	memory[sffExtendedChecksum] = sum(memory[sffExtendedID:sffExtendedChecksum])
	return memory
}

func (p *Port) serialNumber() string {
	const low48Bits = 1<<48 - 1
	return fmt.Sprintf("%012X-%03d", uint64(p.Node.State().GUID)&low48Bits, p.Num)
}

func sum(bytes []byte) (total byte) {
	for _, b := range bytes {
		total += b
	}
	return total
}
