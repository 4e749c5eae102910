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

// span returns the block's offset and the part of data that lies inside the
// table. The rest reads as zero and ignores writes.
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

func (a *Agent) writeBlock(b block, data []byte) error {
	offset, data, err := a.span(b, data)
	if err != nil {
		return err
	}
	return a.dev.WriteTable(b.Table, offset, data)
}

// table returns the row of an attribute that is a plain window on a table.
func table(id attrs.ID, has func(*hw.Info) bool, locate func(*Agent, *request) block) attribute {
	return attribute{
		id: id, has: has,
		get: func(a *Agent, r *request) error { return a.readBlock(locate(a, r), r.data) },
		set: func(a *Agent, r *request) error { return a.writeBlock(locate(a, r), r.data) },
	}
}

func hasTable(kind hw.TableKind) func(*hw.Info) bool {
	return func(i *hw.Info) bool { return i.TableSize(hw.Table{Kind: kind}) > 0 }
}

// tablePort returns the port whose table a modifier field names. Only a switch
// reads the field. A number that is too large becomes one that no node has.
func (a *Agent) tablePort(r *request, field uint32) attrs.PortNum {
	if a.isSwitch() {
		return attrs.PortNum(min(field, hw.MaxPorts+1))
	}
	return r.end
}
