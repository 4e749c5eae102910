// Package state keeps, in a file, what a device's hardware does not hold, so
// that an agent can be killed and started again without a manager noticing.
package state

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// Options says where the state lives and what outlives a power cycle.
type Options struct {
	// Path names the file. If it is empty, nothing is saved.
	Path string
	// Epoch names the hardware's present life, from one power-on to the next.
	// A file from another epoch is what a power cycle left behind. See BootID.
	Epoch string
	// Running says that the hardware is known to have been served in this
	// epoch, so that a file that is missing or from another one is refused. The
	// epoch then identifies the device, whose GUID may have changed.
	Running bool
	// KeepKeys carries M_Keys and P_Key tables from one epoch to the next, and
	// adds the NVRAM features.
	KeepKeys bool
}

// Device is a mem.Device whose settings, tables, port states and
// PortStateChange latch are saved.
//
// SetNode, SetPort and Control save before they return, and change nothing if
// that fails. What WriteTable, UpdateNode and UpdatePort change is saved by
// Commit, or with the next save.
type Device struct {
	*mem.Device
	// Restored says that Open found the state of this epoch.
	Restored bool

	options Options
	lock    *os.File
	powerOn snapshot
	saved   snapshot // what the file holds
	blocks  []block  // that were ever changed, in order
	dirty   bool     // the file lacks a table write, or may differ from saved
	buffer  []byte
}

// snapshot is everything but the tables. Ports are indexed by their number.
type snapshot struct {
	node  hw.Node
	ports []hw.Port
}

// Open loads the file into base, a device at power-on, and takes base over.
// Only what differs from base as it is now is ever saved.
func Open(base *mem.Device, options Options) (*Device, error) {
	d := &Device{Device: base, options: options}
	d.capture(&d.powerOn)
	if options.Path == "" {
		return d, nil
	}
	var err error
	if d.lock, err = lock(options.Path); err != nil {
		return nil, err
	}
	if err = d.load(); err == nil {
		d.capture(&d.saved)
		d.dirty = !d.Restored
		err = d.Commit()
	}
	if err != nil {
		d.lock.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) load() error {
	path := d.options.Path
	data, err := read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && d.options.Running:
		err = errors.New("it is missing, but the hardware has run since it was written")
	case errors.Is(err, fs.ErrNotExist), string(bytes.TrimSpace(data)) == resetWord:
		return nil
	case err != nil:
		return err
	default:
		err = d.decode(data)
	}
	if err != nil {
		return fmt.Errorf("state file %s: %w. It may have held M_Keys, so the ports stay unserved. "+
			"Put the right file back, or give its keys and settings up with: echo %s > %s", path, err, resetWord, shellQuote(path))
	}
	return nil
}

// Close lets another process open the file.
func (d *Device) Close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}

// Info implements hw.Device.
func (d *Device) Info() hw.Info {
	info := d.Device.Info()
	if d.options.KeepKeys && d.options.Path != "" {
		info.Features |= hw.MKeyNVRAM | hw.PKeyNVRAM
	}
	return info
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	return d.change(1, func() error { return d.Device.SetNode(c) }) // every node has a port 1
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	return d.change(n, func() error { return d.Device.SetPort(n, c) })
}

// Control implements hw.Device.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	return d.change(n, func() error { return d.Device.Control(n, c) })
}

// change saves what apply does to the node or to port n, or undoes it. A key
// that was answered with an error must not be in force.
func (d *Device) change(n attrs.PortNum, apply func() error) error {
	node, _ := d.Node()
	port, _ := d.Port(n)
	if err := apply(); err != nil {
		return err
	}
	err := d.Commit()
	if err != nil {
		d.UpdateNode(func(now *hw.Node) { *now = node })
		d.UpdatePort(n, func(now *hw.Port) { *now = port })
	}
	return err
}

// blockSize is the unit in which tables are saved.
const blockSize = 64

type block struct {
	hw.Table
	offset int
}

func (a block) compare(b block) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Index, b.Index), cmp.Compare(a.offset, b.offset))
}

// WriteTable implements hw.Device. One Set can write thousands of tables, so it
// leaves the saving to Commit.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	var old [blockSize]byte
	for len(src) > 0 {
		part := src[:min(len(src), blockSize-offset%blockSize)]
		if err := d.ReadTable(t, offset, old[:min(len(part), blockSize)]); err != nil {
			return err
		}
		if !bytes.HasPrefix(old[:], part) {
			if err := d.Device.WriteTable(t, offset, part); err != nil {
				return err
			}
			b := block{t, offset - offset%blockSize}
			if i, found := slices.BinarySearchFunc(d.blocks, b, block.compare); !found {
				d.blocks = slices.Insert(d.blocks, i, b)
			}
			d.dirty = true
		}
		offset, src = offset+len(part), src[len(part):]
	}
	return nil
}

// Commit implements hw.Committer. It replaces the file if anything changed.
func (d *Device) Commit() error {
	if d.options.Path == "" || !d.dirty && !d.changed() {
		return nil
	}
	d.capture(&d.saved)
	d.buffer = d.encode(d.buffer[:0])
	err := replace(d.options.Path, d.buffer)
	d.dirty = err != nil
	return err
}

func (d *Device) changed() bool {
	if node, _ := d.Node(); node.NodeConfig != d.saved.node.NodeConfig || node.PortStateChange != d.saved.node.PortStateChange {
		return true
	}
	info := d.Device.Info()
	for n := range info.Ports() {
		p, _ := d.Port(n)
		if old := &d.saved.ports[n]; p.PortConfig != old.PortConfig || p.State != old.State || p.Phys != old.Phys {
			return true
		}
	}
	return false
}

func (d *Device) capture(s *snapshot) {
	info := d.Device.Info()
	if s.ports == nil {
		s.ports = make([]hw.Port, int(info.NumPorts)+1)
	}
	s.node, _ = d.Node()
	for n := range info.Ports() {
		s.ports[n], _ = d.Port(n)
	}
}
