package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// blockSize is the unit in which SMPs address most tables.
const blockSize = 64

// block is the part of a table that a request names. The zero block is invalid.
type block struct {
	hw.Table
	number uint32
}

// blocks returns how many blocks a table has.
func (a *Agent) blocks(t hw.Table) int { return (a.info.TableSize(t) + blockSize - 1) / blockSize }

// span returns the block's offset and the part of data that lies inside the
// table. The rest reads as zero and ignores writes, as in subn_set_guidinfo in qib.
func (a *Agent) span(b block, data []byte) (int, []byte, error) {
	size := a.info.TableSize(b.Table)
	if uint64(b.number)*blockSize >= uint64(size) {
		return 0, nil, errModifier
	}
	offset := int(b.number) * blockSize
	return offset, data[:min(len(data), size-offset)], nil
}

func (a *Agent) readBlock(b block, data []byte) error {
	offset, data, err := a.span(b, data)
	if err != nil {
		return err
	}
	return a.dev.ReadTable(b.Table, offset, data)
}

// peekBlock reads a block into the scratch buffer, and returns the part that lies inside the table.
func (a *Agent) peekBlock(b block) ([]byte, error) {
	offset, data, err := a.span(b, a.buffer(blockSize))
	if err != nil {
		return nil, err
	}
	return data, a.dev.ReadTable(b.Table, offset, data)
}

func (a *Agent) writeBlock(b block, data []byte) error {
	offset, data, err := a.span(b, data)
	if err != nil {
		return err
	}
	return a.dev.WriteTable(b.Table, offset, data)
}

// readAll reads a table that fits in data. One that the port lacks reads as zeros.
func (a *Agent) readAll(t hw.Table, data []byte) error {
	size := a.info.TableSize(t)
	if size == 0 {
		return nil
	}
	return a.dev.ReadTable(t, 0, data[:size])
}

// writeAll writes a table from the start of data. One that the port lacks ignores it.
func (a *Agent) writeAll(t hw.Table, data []byte) error {
	size := a.info.TableSize(t)
	if size == 0 {
		return nil
	}
	return a.dev.WriteTable(t, 0, data[:size])
}

// peekAll reads a whole table into the scratch buffer.
func (a *Agent) peekAll(t hw.Table) ([]byte, error) {
	data := a.buffer(a.info.TableSize(t))
	return data, a.dev.ReadTable(t, 0, data)
}

// readEndTable returns the Get of an attribute that is a whole table of the end port.
func readEndTable(kind hw.TableKind) handler {
	return func(a *Agent, r *request) error {
		return a.readAll(hw.Table{Kind: kind, Port: r.end}, r.data)
	}
}

// writeEndTable returns the Set that goes with readEndTable.
func writeEndTable(kind hw.TableKind) handler {
	return func(a *Agent, r *request) error {
		return a.writeAll(hw.Table{Kind: kind, Port: r.end}, r.data)
	}
}

// blockRow returns the row of an attribute that is a plain window on a table.
func blockRow(id attrs.ID, has func(*Agent) bool, locate func(*Agent, *request) block) attribute {
	return attribute{
		id:  id,
		has: has,
		get: func(a *Agent, r *request) error { return a.readBlock(locate(a, r), r.data) },
		set: func(a *Agent, r *request) error { return a.writeBlock(locate(a, r), r.data) },
	}
}

// tablePort returns the port whose table a modifier field names. Only a switch
// reads the field. A number that is too large becomes one that no node has.
func (a *Agent) tablePort(r *request, field uint32) attrs.PortNum {
	if a.isSwitch() {
		return attrs.PortNum(min(field, hw.MaxPorts+1))
	}
	return r.end
}
