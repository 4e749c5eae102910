package chip

import (
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/internal/schema"
)

// Node implements hw.Device.
func (c *Chip) Node() (hw.Node, error) {
	node, _ := c.inner.Node()
	written := node
	_ = c.m.Node.Read(c.io, 0, &written) // silicon ignores a code that it does not know
	node.NodeConfig = written.NodeConfig
	return node, nil
}

// Port implements hw.Device.
func (c *Chip) Port(n attrs.PortNum) (hw.Port, error) {
	p, err := c.inner.Port(n)
	if err != nil {
		return p, err
	}
	written := p
	_ = c.m.Port(n).Read(c.io, n, &written)
	p.PortConfig = written.PortConfig
	return p, nil
}

// UpdateNode changes the node from the hardware's side. It raises no event.
func (c *Chip) UpdateNode(change func(*hw.Node)) {
	old, _ := c.Node()
	node := old
	change(&node)
	c.inner.UpdateNode(func(n *hw.Node) { *n = node })
	changed := differs(schema.In(&old), schema.In(&node))
	c.warn(c.m.Node.Write(c.io, 0, &node, changed), schema.NodeMembers, changed, c.m.Node.Has)
}

// UpdatePort changes an existing port from the hardware's side. It raises no event.
func (c *Chip) UpdatePort(n attrs.PortNum, change func(*hw.Port)) {
	old, _ := c.Port(n)
	p := old
	change(&p)
	c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = p })

	block := c.m.Port(n)
	differ := differs(schema.In(&old), schema.In(&p))
	changed := func(f *schema.Member) bool { return differ(f) && !strings.HasSuffix(f.Name, "Violations") }
	c.warn(block.Write(c.io, n, &p, changed), schema.PortMembers, changed, block.Has)
	c.showViolations(&block.Violations[0], n, old.PKeyViolations, p.PKeyViolations)
	c.showViolations(&block.Violations[1], n, old.QKeyViolations, p.QKeyViolations)

	withOldKeys := p
	state.CopyKeys(&withOldKeys, &old)
	if p != withOldKeys {
		block.KeyLoaded.Set(c.io, n, true)
	}
}

// differs picks the fields that changed. The rest are left to the driver.
func differs(old, now schema.Struct) layout.Pick {
	return func(f *schema.Member) bool { return !f.Equal(old, now) }
}

// warn logs the error of a write, and each changed setting that has no register.
func (c *Chip) warn(err error, all schema.Members, changed layout.Pick, hasRegister func(string) bool) {
	if err != nil {
		c.log.Warn("the chip cannot show a change", "err", err)
	}
	for i := range all {
		f := &all[i]
		if f.Config && changed(f) && !hasRegister(f.Name) {
			c.log.Warn("the chip cannot change a setting that has no register", "map", c.m.Name, "setting", f.Name)
		}
	}
}

// showViolations counts in a register, which may be wider than the port's count,
// and may have been cleared by a read.
func (c *Chip) showViolations(register *layout.Violations, n attrs.PortNum, old, now uint16) {
	switch {
	case !register.Exists():
	case now > old:
		register.Count(c.io, n, uint64(now-old))
	case now < old:
		register.Store(c.io, layout.Copy{Port: n}, uint64(now))
	}
}

// SetNode implements hw.Device.
func (c *Chip) SetNode(config hw.NodeConfig) error {
	c.UpdateNode(func(n *hw.Node) { n.NodeConfig = config })
	return nil
}

// SetPort implements hw.Device.
func (c *Chip) SetPort(n attrs.PortNum, config hw.PortConfig) error {
	if _, err := c.inner.Port(n); err != nil {
		return err
	}
	c.UpdatePort(n, func(p *hw.Port) { p.PortConfig = config })
	return nil
}

// Control implements hw.Device.
func (c *Chip) Control(n attrs.PortNum, command hw.Command) error {
	if _, err := c.inner.Port(n); err != nil {
		return err
	}
	var err error
	c.UpdateNode(func(node *hw.Node) {
		c.throughInner(n, func() { err = c.inner.Control(n, command) })
		inner, _ := c.inner.Node()
		node.PortStateChange = inner.PortStateChange
	})
	return err
}

// ResetPort returns an existing port's state, settings and tables to their
// power-on values.
func (c *Chip) ResetPort(n attrs.PortNum) {
	c.throughInner(n, func() { c.inner.ResetPort(n) })
	_ = c.copyTables(c.inner, func(t hw.Table) bool { return t.Port == n && !t.Kind.ReadOnly() }) // memory has no errors
	c.m.Label(c.inner)
}

// throughInner shows in the registers what apply does to a port of the inner device.
func (c *Chip) throughInner(n attrs.PortNum, apply func()) {
	c.UpdatePort(n, func(p *hw.Port) {
		c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = *p })
		apply()
		*p, _ = c.inner.Port(n)
	})
}

// Count adds to a counter, which wraps or sticks as the map says. It ignores one
// that the map lacks.
func (c *Chip) Count(n attrs.PortNum, counter hw.Counter, amount uint64) {
	if c.id.Counts && c.id.HasPort(n) {
		c.m.Counters.Count(c.io, n, counter, amount)
	}
}

// CounterSet implements hw.Counting.
func (c *Chip) CounterSet() hw.CounterSet { return c.m.Counters.SetOf(c.id) }

// ReadCounters implements hw.Counting, but clears no counter.
func (c *Chip) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	if _, err := c.inner.Port(n); err != nil {
		return err
	}
	return c.m.Counters.Read(c.io, n, which, values)
}

// ClearCounter implements hw.Counting.
func (c *Chip) ClearCounter(n attrs.PortNum, counter hw.Counter) error {
	if _, err := c.inner.Port(n); err != nil {
		return err
	}
	return c.m.Counters.Clear(c.io, n, counter)
}
