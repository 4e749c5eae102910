package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The low bits of a modifier number the first block. In the forwarding tables,
// the bit above those repeats a Set's data up to the last block.
const (
	partitionBlockBits    = 1<<11 - 1
	forwardingBlockBits   = 1<<18 - 1
	allForwardingBlocks   = 1 << 18
	portGroupBlockBits    = 1<<5 - 1
	allPortGroupBlocks    = 1 << 5
	stlMulticastBlockBits = 1<<20 - 1
	allMulticastBlocks    = 1 << 20
)

// blockTable is a table that an attribute shows as it is stored, in blocks.
type blockTable struct {
	blockBits uint32
	locate    func(*Agent, *request) hw.Table
}

func (t blockTable) units(a *Agent, r *request) (first, end int) {
	return int(r.modifier & t.blockBits), a.blocks(t.locate(a, r))
}

func (t blockTable) get(a *Agent, r *request, number int, data []byte) error {
	return a.readBlock(block{Table: t.locate(a, r), number: uint32(number)}, data)
}

func (t blockTable) set(a *Agent, r *request, number int, data []byte) error {
	return a.writeBlock(block{Table: t.locate(a, r), number: uint32(number)}, data)
}

func (t blockTable) series(repeats uint32) series {
	return series{size: blockSize, repeats: repeats, units: t.units, get: t.get, set: t.set}
}

// forwardingByLID returns a switch's table that has one byte for each LID.
func forwardingByLID(kind hw.TableKind) series {
	locate := func(*Agent, *request) hw.Table { return hw.Table{Kind: kind} }
	return blockTable{blockBits: forwardingBlockBits, locate: locate}.series(allForwardingBlocks)
}

var partitionBlocks = blockTable{blockBits: partitionBlockBits, locate: (*Agent).partitionTable}

var stlPartitions = series{
	size:  blockSize,
	units: partitionBlocks.units,
	get:   partitionBlocks.get,
	set:   (*Agent).setPartitionBlock,
}

// partitionTable reads the port in the modifier's second byte.
func (a *Agent) partitionTable(r *request) hw.Table {
	port := uint8(upperHalf(r.modifier))
	return hw.Table{Kind: hw.PKeys, Port: a.tablePort(r, uint32(port))}
}

// setPartitionBlock follows set_pkeys in hfi1: an adapter keeps the limited
// management key, without which it could answer no SMP.
func (a *Agent) setPartitionBlock(r *request, number int, data []byte) error {
	if !a.isSwitch() && number == 0 {
		stored := data[:min(len(data), a.info.TableSize(a.partitionTable(r)))]
		if !r.check(holdsKey(stored, attrs.LimitedPKey), "the limited management P_Key") {
			return nil
		}
	}
	return partitionBlocks.set(a, r, number, data)
}

// A group's mask has port 1 in bit 0, so it is stored as written.
var stlPortGroups = blockTable{blockBits: portGroupBlockBits, locate: portGroupTable}.series(allPortGroupBlocks)

func portGroupTable(_ *Agent, r *request) hw.Table {
	return hw.Table{Kind: hw.PortGroups, Index: maskPosition(r)}
}

// maskPosition returns which 64 ports the masks of a request are for.
func maskPosition(r *request) uint8 {
	const positionShift, positionBits = 22, 0b11
	return uint8(r.modifier >> positionShift & positionBits)
}
