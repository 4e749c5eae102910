package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// An Omni-Path multicast block has 8 masks of 64 ports. The device has
// InfiniBand's tables, whose masks hold 16, so each wide mask is four narrow ones.
const (
	wideMasksPerBlock = 8
	portsPerWideMask  = 64
	narrowPerWide     = portsPerWideMask / portsPerMask
)

var stlMulticast = series{
	size:    blockSize,
	repeats: allMulticastBlocks,
	units:   (*Agent).multicastUnits,
	get:     (*Agent).getSTLMulticast,
	set:     (*Agent).setSTLMulticast,
}

func (a *Agent) multicastUnits(r *request) (first, end int) {
	blocks := (int(a.info.MulticastCap) + wideMasksPerBlock - 1) / wideMasksPerBlock
	return int(r.modifier & stlMulticastBlockBits), blocks
}

// narrowMasks is where the device keeps one quarter of each mask of a block.
type narrowMasks struct {
	table  hw.Table
	offset int
	buffer []byte // as long as the masks; empty if the switch has none of those ports
}

// narrowMasks locates a quarter of a block. Quarter 0 has the lowest ports.
func (a *Agent) narrowMasks(r *request, number, quarter int) narrowMasks {
	const size = wideMasksPerBlock * maskSize
	table := hw.Table{Kind: hw.Multicast, Index: narrowPerWide*maskPosition(r) + uint8(quarter)}
	offset := number * size
	inTable := max(a.info.TableSize(table)-offset, 0)
	return narrowMasks{table: table, offset: offset, buffer: a.buffer(min(size, inTable))}
}

func (a *Agent) getSTLMulticast(r *request, number int, data []byte) error {
	wide := (*stl.PortMasks)(data)
	for quarter := range narrowPerWide {
		narrow := a.narrowMasks(r, number, quarter)
		if len(narrow.buffer) == 0 {
			break
		}
		if err := a.dev.ReadTable(narrow.table, narrow.offset, narrow.buffer); err != nil {
			return err
		}
		for i := range len(narrow.buffer) / maskSize {
			ports := uint64(binary.BigEndian.Uint16(narrow.buffer[i*maskSize:]))
			wide.SetMask(i, wide.Mask(i)|ports<<(quarter*portsPerMask))
		}
	}
	return nil
}

// setSTLMulticast ignores the bits that name no port.
func (a *Agent) setSTLMulticast(r *request, number int, data []byte) error {
	wide := (*stl.PortMasks)(data)
	existing := a.existingPorts(portsPerWideMask * int(maskPosition(r)))
	for quarter := range narrowPerWide {
		narrow := a.narrowMasks(r, number, quarter)
		if len(narrow.buffer) == 0 {
			break
		}
		for i := range len(narrow.buffer) / maskSize {
			ports := (wide.Mask(i) & existing) >> (quarter * portsPerMask)
			binary.BigEndian.PutUint16(narrow.buffer[i*maskSize:], uint16(ports))
		}
		if err := a.dev.WriteTable(narrow.table, narrow.offset, narrow.buffer); err != nil {
			return err
		}
	}
	return nil
}
