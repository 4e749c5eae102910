package remote

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/bounds"
)

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.description.info }

// Node implements hw.Device.
func (d *Device) Node() (hw.Node, error) {
	var node hw.Node
	reply, err := d.ask(header{kind: typeGetNode}, d.newBody(), nodeRecord.size)
	if err == nil {
		nodeRecord.parse(reply, &node)
	}
	return node, err
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	return d.change(header{kind: typeSetNode}, nodeConfigRecord.append(d.newBody(), &c))
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	var port hw.Port
	reply := d.cache.find(n)
	if reply == nil {
		var err error
		reply, err = d.ask(header{kind: typeGetPort, port: n}, d.newBody(), portReplySize(&d.description.info, n))
		if err != nil {
			return port, err
		}
		d.cache.add(n, reply)
	}
	portRecord.parse(reply, &port)
	return port, nil
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	return d.change(header{kind: typeSetPort, port: n}, portConfigRecord.append(d.newBody(), &c))
}

// CheckCommand implements hw.CommandChecker.
func (d *Device) CheckCommand(_ attrs.PortNum, c hw.Command) error {
	if d.description.missingCommands>>c&1 != 0 {
		return hw.ErrUnsupported
	}
	return nil
}

// Control implements hw.Device.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	return d.change(header{kind: typeControl, port: n, command: c}, d.newBody())
}

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := bounds.Check(&d.description.info, t, offset, len(dst)); err != nil {
		return err
	}
	if cached := d.cache.table(t); offset+len(dst) <= len(cached) {
		copy(dst, cached[offset:])
		return nil
	}
	for part := range slices.Chunk(dst, maxData) {
		reply, err := d.ask(header{kind: typeReadTable}, appendRange(d.newBody(), t, offset, len(part)), len(part))
		if err != nil {
			return err
		}
		offset += copy(part, reply)
	}
	return nil
}

// WriteTable implements hw.Device.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := bounds.Check(&d.description.info, t, offset, len(src)); err != nil {
		return err
	}
	for part := range slices.Chunk(src, maxData) {
		message := appendRange(d.newBody(), t, offset, len(part))
		if err := d.change(header{kind: typeWriteTable}, append(message, part...)); err != nil {
			return err
		}
		offset += len(part)
	}
	return nil
}

// WriteTables implements hw.WildcardWriter.
func (d *Device) WriteTables(set hw.TableSet, offset int, src []byte) error {
	for part := range slices.Chunk(src, maxData) {
		message := appendPortSet(d.newBody(), set.Ports)
		message = appendPortSet(message, set.Indexes)
		message = appendRange(message, hw.Table{Kind: set.Kind}, offset, len(part))
		if err := d.change(header{kind: typeWriteTables}, append(message, part...)); err != nil {
			return err
		}
		offset += len(part)
	}
	return nil
}

// Commit implements hw.Committer.
func (d *Device) Commit() error {
	if d.description.flags&needsCommit == 0 {
		return nil
	}
	return d.change(header{kind: typeCommit}, d.newBody())
}

// CounterSet implements hw.Counting.
func (d *Device) CounterSet() hw.CounterSet { return hw.CounterSet{Counters: d.description.counters} }

// ReadCounters implements hw.Counting.
func (d *Device) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	const valueSize = 8
	if len(which) > maxCounters {
		return fmt.Errorf("at most %d counters can be read at once", maxCounters)
	}
	message := d.newBody()
	for _, c := range which {
		message = append(message, byte(c.Kind), c.Index)
	}
	reply, err := d.ask(header{kind: typeReadCounters, port: n}, message, valueSize*len(which))
	if err != nil {
		return err
	}
	for i := range which {
		values[i] = binary.NativeEndian.Uint64(reply[valueSize*i:])
	}
	return nil
}

// ClearCounter implements hw.Counting.
func (d *Device) ClearCounter(n attrs.PortNum, c hw.Counter) error {
	return d.change(header{kind: typeClearCounter, port: n}, append(d.newBody(), byte(c.Kind), c.Index))
}
