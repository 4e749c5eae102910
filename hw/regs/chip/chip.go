// Package chip plays the silicon behind a register map, in a plain file that
// package regs can open from another process. The test bench uses it for its
// external nodes, and it lets a map be tried before its chip exists.
package chip

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/bits"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/hw/regs/internal/window"
)

// Options names a chip's files. Give regs.Open the same.
type Options struct {
	Window    string // made if it is missing; its size is a power of two, as a PCI BAR's is
	Interrupt string // a named pipe, made with a second one beside it
	Map       string // the default is the reference map
	// Log hears of changes that the map has no registers for. The default is
	// slog.Default().
	Log *slog.Logger
}

// Chip is a hw.Device seen from the hardware's side: it reads the settings and
// tables that the driver has written. Only Wait and Stop are safe for concurrent
// use.
type Chip struct {
	log  *slog.Logger
	m    *layout.Map
	w    *window.Window
	info hw.Info

	interrupt, doorbell *window.Line
	polling             atomic.Bool // the driver rings no doorbell
	stopped             atomic.Bool

	// inner holds the chip's own state, the queue of events, and a stand-in
	// for the settings that the chip has no registers for.
	inner    *mem.Device
	indirect memory
	packets  []hw.Packet // that wait for the receive registers
	spare    []byte      // the buffer of the last one, for the next
}

// Create powers a chip on, as a copy of a device. The map's constants replace
// the device's values. A driver that has the window open sees a reset.
func Create(options Options, from hw.Device) (_ *Chip, err error) {
	c := &Chip{log: cmp.Or(options.Log, slog.Default()), indirect: memory{}}
	if c.m, err = layout.Load(options.Map, regs.ReferenceMap()); err != nil {
		return nil, err
	}
	if err := c.playable(); err != nil {
		return nil, fmt.Errorf("%s cannot be played in a file: %w", c.m.Name, err)
	}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	if c.interrupt, err = makeLine(options.Interrupt); err != nil {
		return nil, err
	}
	if c.doorbell, err = makeLine(options.Interrupt + window.DoorbellSuffix); err != nil {
		return nil, err
	}
	if err := c.doorbell.Lock(); err != nil {
		return nil, fmt.Errorf("another process plays the chip in %s: %w", options.Window, err)
	}
	if err := c.makeWindow(options.Window); err != nil {
		return nil, err
	}
	if err := c.powerOn(from); err != nil {
		return nil, err
	}
	c.setID(c.m.ID)
	return c, nil
}

// playable fails for what only silicon can do: notice a write that changes no bit.
func (c *Chip) playable() error {
	switch m := c.m; {
	case !m.Command.Start.Exists():
		return errors.New("[command] has no Start")
	case m.Event.Ready.Exists() && m.Event.Done == m.Event.Ready, m.Receive.Ready.Exists() && m.Receive.Done == m.Receive.Ready:
		return errors.New("it clears a Ready bit by writing 1 to it")
	}
	return nil
}

func makeLine(path string) (*window.Line, error) {
	err := unix.Mkfifo(path, 0o600)
	if info, statErr := os.Lstat(path); statErr != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, fmt.Errorf("make the named pipe %s: %w", path, cmp.Or(err, statErr))
	}
	return window.OpenLine(path)
}

// makeWindow empties the file without shortening it, which would kill a process
// that has it mapped.
func (c *Chip) makeWindow(path string) error {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	size := int64(1) << bits.Len32(max(c.m.Size, 4096)-1)
	if err := errors.Join(f.Chmod(0o600), f.Truncate(size)); err != nil {
		return err
	}
	if err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size); err != nil {
		return fmt.Errorf("clear %s: %w", path, err)
	}
	c.w, err = window.Map(f, 0, c.m.Size, c.m.BigEndian)
	return err
}

func (c *Chip) powerOn(from hw.Device) (err error) {
	want := from.Info()
	if err := c.m.Announce(c.w, want); err != nil {
		return err
	}
	if c.info, err = c.m.Identify(c.w); err != nil {
		return err
	}
	if c.info.Type != want.Type || c.info.NumPorts != want.NumPorts || c.info.Has(hw.OmniPath) != want.Has(hw.OmniPath) {
		return fmt.Errorf("%s describes another kind of node than this %v with %d ports", c.m.Name, want.Type, want.NumPorts)
	}
	node, err := from.Node()
	c.inner = mem.New(c.info, node.GUID)
	c.m.Node.Preset(&node)
	c.inner.UpdateNode(func(n *hw.Node) { *n = node })
	err = errors.Join(err, c.m.Node.Write(c.w, 0, &node, layout.All))
	for n := range c.info.Ports() {
		p, portErr := from.Port(n)
		c.m.Port(n).Preset(&p)
		p.WidthEnabled, p.SpeedEnabled = p.WidthEnabled&p.WidthSupported, p.SpeedEnabled&p.SpeedSupported
		p.NeighborMTU, p.OperationalVLs = min(p.NeighborMTU, p.MTUCap), min(p.OperationalVLs, p.VLCap)
		c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = p })
		err = cmp.Or(err, portErr, c.m.Port(n).Write(c.w, n, &p, layout.All))
		c.m.Port(n).KeyLoaded.Set(c.w, n, p.MKey != 0)
	}
	return cmp.Or(err, c.copyTables(from, func(hw.Table) bool { return true }))
}

func (c *Chip) setID(id uint32) {
	c.w.Fence()
	_ = c.m.Chip.Write(c.w, 0, &layout.Chip{ID: id}, func(f *schema.Field[layout.Chip]) bool { return !layout.IsSession(f) })
	c.interrupt.Ring()
}

// Close takes the chip off the bus. Wait must have returned.
func (c *Chip) Close() (err error) {
	if c.w != nil {
		c.setID(c.m.AbsentID)
		err = c.w.Close()
	}
	for _, line := range []*window.Line{c.interrupt, c.doorbell} {
		if line != nil {
			line.Close()
		}
	}
	return err
}

// Info implements hw.Device.
func (c *Chip) Info() hw.Info { return c.info }

// Node implements hw.Device.
func (c *Chip) Node() (hw.Node, error) {
	node, _ := c.inner.Node()
	written := node
	_ = c.m.Node.Read(c.w, 0, &written) // silicon ignores a code that it does not know
	node.NodeConfig = written.NodeConfig
	return node, nil
}

// Port implements hw.Device.
func (c *Chip) Port(n attrs.PortNum) (hw.Port, error) {
	p, err := c.inner.Port(n)
	if err == nil {
		written := p
		_ = c.m.Port(n).Read(c.w, n, &written)
		p.PortConfig = written.PortConfig
	}
	return p, err
}

// UpdateNode changes the node from the hardware's side. It raises no event.
func (c *Chip) UpdateNode(change func(*hw.Node)) {
	old, _ := c.Node()
	node := old
	change(&node)
	c.inner.UpdateNode(func(n *hw.Node) { *n = node })
	publish(c, &c.m.Node, schema.Node, 0, &old, &node)
}

// UpdatePort changes an existing port from the hardware's side. It raises no event.
func (c *Chip) UpdatePort(n attrs.PortNum, change func(*hw.Port)) {
	old, _ := c.Port(n)
	p, block := old, c.m.Port(n)
	change(&p)
	c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = p })
	publish(c, &block.Block, schema.Port, n, &old, &p)
	if p.MKey != old.MKey || p.MKeyProtect != old.MKeyProtect || p.MKeyLease != old.MKeyLease {
		block.KeyLoaded.Set(c.w, n, true)
	}
}

// publish writes the fields that changed, and leaves the rest to the driver.
func publish[T any](c *Chip, b *layout.Block[T], all schema.Fields[T], n attrs.PortNum, old, now *T) {
	if err := b.Write(c.w, n, now, func(f *schema.Field[T]) bool { return !f.Equal(old, now) }); err != nil {
		c.log.Warn("the chip cannot show a change", "err", err)
	}
	for i := range all {
		if f := &all[i]; f.Config && !f.Equal(old, now) && !b.Has(f.Name) {
			c.log.Warn("the chip cannot change a setting that has no register", "map", c.m.Name, "setting", f.Name)
		}
	}
}

// SetNode implements hw.Device.
func (c *Chip) SetNode(config hw.NodeConfig) error {
	c.UpdateNode(func(n *hw.Node) { n.NodeConfig = config })
	return nil
}

// SetPort implements hw.Device.
func (c *Chip) SetPort(n attrs.PortNum, config hw.PortConfig) error {
	_, err := c.inner.Port(n)
	if err == nil {
		c.UpdatePort(n, func(p *hw.Port) { p.PortConfig = config })
	}
	return err
}

// Control implements hw.Device.
func (c *Chip) Control(n attrs.PortNum, command hw.Command) (err error) {
	if _, err := c.inner.Port(n); err != nil {
		return err
	}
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
	_ = c.copyTables(c.inner, func(t hw.Table) bool { return t.Port == n }) // memory has no errors
}

// throughInner publishes what apply does to a port of the inner device.
func (c *Chip) throughInner(n attrs.PortNum, apply func()) {
	c.UpdatePort(n, func(p *hw.Port) {
		c.inner.UpdatePort(n, func(inner *hw.Port) { *inner = *p })
		apply()
		*p, _ = c.inner.Port(n)
	})
}
