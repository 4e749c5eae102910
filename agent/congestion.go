package agent

import (
	"encoding/binary"

	"github.com/smad/smad/hw"
)

// The parts of congestion control that the two dialects share.

// The values of a congestion log's LogType.
const (
	switchLog  = 1
	adapterLog = 2
)

// throttles reports whether a node's end ports slow their flows down.
func (a *Agent) throttles() bool {
	return a.info.TableSize(hw.Table{Kind: hw.CongestionControl, Port: a.info.FirstPort()}) > 0
}

// controlTableCap returns the blocks in an end port's congestion control table.
func (a *Agent) controlTableCap() uint8 {
	if !a.throttles() {
		return 0
	}
	return a.info.CongestionTableCap
}

// The bits of SwitchCongestionSetting's ControlMap.
const (
	setsVictims = 1 << iota
	setsCreditMask
	setsThreshold
	setsStarvation
	setsMarkingRate

	controlMapBits = setsMarkingRate<<1 - 1
)

// switchCongestionView is a SwitchCongestionSetting of either dialect.
type switchCongestionView interface {
	ControlMap() uint32
	SetControlMap(uint32)
	VictimMask() []byte
	CreditMask() []byte
	Threshold() uint8
	SetThreshold(uint8)
	PacketSize() uint8
	SetPacketSize(uint8)
	StarvationThreshold() uint8
	SetStarvationThreshold(uint8)
	StarvationReturnDelay() uint16
	SetStarvationReturnDelay(uint16)
	MarkingRate() uint16
	SetMarkingRate(uint16)
}

// takeSwitchCongestion applies the fields that the ControlMap picks, as opensm's
// manual describes them for cc_sw_cong_setting_control_map.
func takeSwitchCongestion(held, in switchCongestionView) {
	picks := in.ControlMap() & controlMapBits
	held.SetControlMap(picks)
	if picks&setsVictims != 0 {
		copy(held.VictimMask(), in.VictimMask())
	}
	if picks&setsCreditMask != 0 {
		copy(held.CreditMask(), in.CreditMask())
	}
	if picks&setsThreshold != 0 {
		held.SetThreshold(in.Threshold())
		held.SetPacketSize(in.PacketSize())
	}
	if picks&setsStarvation != 0 {
		held.SetStarvationThreshold(in.StarvationThreshold())
		held.SetStarvationReturnDelay(in.StarvationReturnDelay())
	}
	if picks&setsMarkingRate != 0 {
		held.SetMarkingRate(in.MarkingRate())
	}
}

// The device's congestion control table is its limit and then blocks of 16-bit entries.
const (
	limitSize              = 2
	controlEntriesPerBlock = 64
	controlBlockSize       = 2 * controlEntriesPerBlock
)

// controlTablePart is the limit of a congestion control table and a run of its blocks, in a MAD.
type controlTablePart struct {
	limit      []byte
	entries    []byte
	firstBlock int
}

// controlTableOffset returns where the part's entries are in the device's table.
func (a *Agent) controlTableOffset(part controlTablePart) (int, error) {
	if part.firstBlock+len(part.entries)/controlBlockSize > int(a.info.CongestionTableCap) {
		return 0, errModifier
	}
	return limitSize + controlBlockSize*part.firstBlock, nil
}

func (a *Agent) readControlTable(r *request, part controlTablePart) error {
	offset, err := a.controlTableOffset(part)
	if err != nil {
		return err
	}
	table := hw.Table{Kind: hw.CongestionControl, Port: r.end}
	if err := a.dev.ReadTable(table, offset, part.entries); err != nil {
		return err
	}
	return a.dev.ReadTable(table, 0, part.limit)
}

// writeControlTable takes a limit anywhere in the table, since a long table needs
// several MADs and opa-fm sends the final limit in each. The limit goes last, so
// that it never covers entries that are not there yet.
func (a *Agent) writeControlTable(r *request, part controlTablePart) error {
	offset, err := a.controlTableOffset(part)
	if err != nil {
		return err
	}
	limit := int(binary.BigEndian.Uint16(part.limit))
	if !r.check(limit < controlEntriesPerBlock*int(a.info.CongestionTableCap), "CCTI_Limit") {
		return nil
	}
	table := hw.Table{Kind: hw.CongestionControl, Port: r.end}
	if err := a.dev.WriteTable(table, offset, part.entries); err != nil {
		return err
	}
	return a.dev.WriteTable(table, 0, part.limit)
}
