package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// blockSeries is a plain window on a table. The block number is in the modifier
// bits of mask, and the bit all repeats a Set's data up to the last block.
func blockSeries(mask, all uint32, locate func(*Agent, *request) hw.Table) series {
	return series{
		size: blockSize, all: all,
		units: func(a *Agent, r *request) (int, int) { return int(r.modifier & mask), a.blocks(locate(a, r)) },
		get: func(a *Agent, r *request, number int, data []byte) error {
			return a.readBlock(block{locate(a, r), uint32(number)}, data)
		},
		set: func(a *Agent, r *request, number int, data []byte) error {
			return a.writeBlock(block{locate(a, r), uint32(number)}, data)
		},
	}
}

// checked returns s with a step that may change or refuse a unit before it is set.
func (s series) checked(check unitHandler) series {
	set := s.set
	s.set = func(a *Agent, r *request, unit int, data []byte) error {
		if err := check(a, r, unit, data); err != nil {
			return err
		}
		return set(a, r, unit, data)
	}
	return s
}

func forwardingByLID(kind hw.TableKind) series {
	return blockSeries(1<<18-1, 1<<18, func(*Agent, *request) hw.Table { return hw.Table{Kind: kind} })
}

// An adapter keeps the limited management key, without which it could answer no SMP.
var stlPartitions = blockSeries(1<<11-1, 0, func(a *Agent, r *request) hw.Table {
	return hw.Table{Kind: hw.PKeys, Port: a.tablePort(r, r.modifier>>16&0xff)}
}).checked(func(a *Agent, _ *request, number int, data []byte) error {
	held := data[:min(len(data), 2*int(a.info.PartitionCap))]
	if !a.isSwitch() && number == 0 && !holdsKey(held, attrs.LimitedPKey) {
		return invalid("the limited management P_Key")
	}
	return nil
})

// position returns which 64 ports the masks of a request are for.
func position(r *request) uint8 { return uint8(r.modifier >> 22 & 3) }

// keepExistingPorts clears the bits of a block of masks that name no port.
func (a *Agent) keepExistingPorts(r *request, _ int, data []byte) error {
	masks := (*stl.PortMasks)(data)
	ports := uint64(1)<<max(int(a.info.NumPorts)+1-64*int(position(r)), 0) - 1
	for i := range masksPerBlock {
		masks.SetMask(i, masks.Mask(i)&ports)
	}
	return nil
}

const masksPerBlock = 8

// A group's mask has port 1 in bit 0, so it is stored as written.
var stlPortGroups = blockSeries(1<<5-1, 1<<5, func(_ *Agent, r *request) hw.Table {
	return hw.Table{Kind: hw.PortGroups, Index: position(r)}
})

// stlMulticast shares InfiniBand's tables, whose masks hold 16 ports each.
var stlMulticast = series{
	size: blockSize, all: 1 << 20,
	units: func(a *Agent, r *request) (int, int) {
		return int(r.modifier & (1<<20 - 1)), (int(a.info.MulticastCap) + masksPerBlock - 1) / masksPerBlock
	},
	get: func(a *Agent, r *request, number int, data []byte) error {
		return a.eachQuarter(r, number, func(t hw.Table, offset int, narrow []byte, at int) error {
			err := a.dev.ReadTable(t, offset, narrow)
			for i := 0; i < len(narrow); i += 2 {
				copy(data[4*i+at:], narrow[i:i+2])
			}
			return err
		})
	},
	set: func(a *Agent, r *request, number int, data []byte) error {
		return a.eachQuarter(r, number, func(t hw.Table, offset int, narrow []byte, at int) error {
			for i := 0; i < len(narrow); i += 2 {
				binary.BigEndian.PutUint16(narrow[i:], binary.BigEndian.Uint16(data[4*i+at:]))
			}
			return a.dev.WriteTable(t, offset, narrow)
		})
	},
}.checked((*Agent).keepExistingPorts)

// eachQuarter calls do for each 16-port table under a block of 64-port masks,
// with a buffer for its part of the block and that part's byte in a wide mask.
func (a *Agent) eachQuarter(r *request, number int, do func(t hw.Table, offset int, narrow []byte, at int) error) (err error) {
	offset := 2 * masksPerBlock * number
	for quarter := 0; err == nil && quarter < 4; quarter++ {
		t := hw.Table{Kind: hw.Multicast, Index: 4*position(r) + uint8(quarter)}
		if size := a.info.TableSize(t); size > 0 {
			err = do(t, offset, a.scratch[:min(2*masksPerBlock, size-offset)], 6-2*quarter)
		}
	}
	return err
}
