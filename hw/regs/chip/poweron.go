package chip

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// powerOn fills an empty window in from a device.
func (c *Chip) powerOn(file *os.File, from hw.Device) error {
	want := layout.Identity{Info: from.Info()}
	counting, counts := hw.As[hw.Counting](from)
	want.Counts = counts && len(counting.CounterSet().Counters) > 0
	if err := c.announce(file, want); err != nil {
		return err
	}
	if err := c.allocateTables(file); err != nil {
		return err
	}
	c.m.PresetRegisters(c.io, c.id.NumPorts)
	c.m.Chip.WasReset.Raise(c.io, 0)
	if err := c.copyNode(from); err != nil {
		return err
	}
	for n := range c.id.Ports() {
		if err := c.copyPort(from, n); err != nil {
			return err
		}
		if want.Counts {
			c.copyCounts(counting, n)
		}
	}
	err := c.copyTables(from, func(hw.Table) bool { return true })
	c.m.Label(c.inner)
	return cmp.Or(err, c.io.TakeErr())
}

// announce says in the registers what the chip is, as far as the map lets it.
func (c *Chip) announce(file *os.File, want layout.Identity) error {
	pages := newPageSet(c.m.Size)
	c.m.Extents(want.NumPorts, pages.add)
	if err := pages.allocate(file); err != nil {
		return err
	}
	if err := c.m.Announce(c.io, want); err != nil {
		return err
	}
	var err error
	c.id, err = c.m.Identify(c.io)
	if err != nil {
		return err
	}
	if c.id.Type != want.Type || c.id.NumPorts != want.NumPorts || c.id.Has(hw.OmniPath) != want.Has(hw.OmniPath) {
		return fmt.Errorf("%s describes another kind of node than this %v with %d ports", c.m.Name, want.Type, want.NumPorts)
	}
	return nil
}

func (c *Chip) allocateTables(file *os.File) error {
	pages := newPageSet(c.m.Size)
	for t, size := range c.id.Tables() {
		if row, inRegisters := c.m.Table(t); inRegisters && !row.Indirect {
			pages.add(row.Extent(size))
		}
	}
	return pages.allocate(file)
}

func (c *Chip) copyNode(from hw.Device) error {
	node, err := from.Node()
	if err != nil {
		return err
	}
	c.inner = mem.New(c.id.Info, node.GUID)
	c.m.Node.Preset(&node)
	c.inner.UpdateNode(func(n *hw.Node) { *n = node })
	return c.m.Node.Write(c.io, 0, &node, layout.All)
}

func (c *Chip) copyPort(from hw.Device, n attrs.PortNum) error {
	p, err := from.Port(n)
	if err != nil {
		return err
	}
	block := c.m.Port(n)
	block.Preset(&p)
	p.WidthEnabled &= p.WidthSupported
	p.SpeedEnabled &= p.SpeedSupported
	p.NeighborMTU = min(p.NeighborMTU, p.MTUCap)
	p.OperationalVLs = min(p.OperationalVLs, p.VLCap)
	c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = p })
	block.KeyLoaded.Set(c.io, n, p.MKey != 0)
	return block.Write(c.io, n, &p, layout.All)
}

func (c *Chip) copyCounts(from hw.Counting, n attrs.PortNum) {
	var which []hw.Counter
	for _, info := range from.CounterSet().Counters {
		for index := range uint8(info.Kind.Indexes()) {
			if info.Has(index) {
				which = append(which, hw.Counter{Kind: info.Kind, Index: index})
			}
		}
	}
	counts := make([]uint64, len(which))
	_ = from.ReadCounters(n, which, counts) // what cannot be read starts at 0
	for i, counter := range which {
		c.Count(n, counter, counts[i])
	}
}

// copyTables takes tables from a device, as far as both have them.
func (c *Chip) copyTables(from hw.Device, pick func(hw.Table) bool) error {
	source := from.Info()
	for t, size := range c.id.Tables() {
		if !pick(t) {
			continue
		}
		want := make([]byte, size)
		have := make([]byte, size)
		err := errors.Join(c.inner.ReadTable(t, 0, want), c.ReadTable(t, 0, have))
		if shared := min(size, source.TableSize(t)); shared > 0 {
			err = errors.Join(err, from.ReadTable(t, 0, want[:shared]))
		}
		if err == nil && !bytes.Equal(want, have) {
			err = c.WriteTable(t, 0, want)
		}
		if errors.Is(err, hw.ErrInvalid) {
			c.log.Warn("the chip cannot start with a table's usual entries", "port", t.Port, "err", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
