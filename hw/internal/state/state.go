// Package state keeps, in a file, what a device's hardware does not hold, so
// that an agent can be killed and started again without a manager noticing.
package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// Options says where the state lives and what outlives a power cycle.
type Options struct {
	// Path names the file, or a symbolic link to it. If it is empty, nothing is saved.
	Path string
	// Epoch names the hardware's present life, from one power-on to the next.
	// A file from another epoch is what a power cycle left behind. See BootID.
	Epoch string
	// Running says that the hardware is known to have been served in this
	// epoch, so that a file that is missing or from another one is refused. The
	// epoch then identifies the device, whose GUID may have changed.
	Running bool
	// PoweredOn says that the hardware is known to be at power-on, so that the
	// file is of another epoch whatever it says.
	PoweredOn bool
	// KeepKeys carries M_Keys and P_Key tables from one epoch to the next, and
	// adds the NVRAM features.
	KeepKeys bool
}

// Device is a mem.Device whose settings, tables, port states and
// PortStateChange latch are saved.
//
// What a manager asks for is saved or undone: by SetNode, SetPort and Control
// before they return, and by Commit for WriteTable. A call that changes nothing
// succeeds even if the file cannot be written.
//
// What UpdateNode, UpdatePort and UpdateTable change has happened already, so it
// is never undone. Save writes it, or else the next write of the file does.
type Device struct {
	*mem.Device
	// Restored says that Open found the state of this epoch.
	Restored bool
	// DroppedKey says that Open gave up an M_Key of another epoch.
	DroppedKey bool

	options Options
	info    hw.Info
	file    *file // nil if nothing is saved
	buffer  []byte

	powerOn     snapshot
	saved       snapshot   // what the file holds
	blocks      []Block    // that the file lists, in order
	uncommitted []oldBlock // oldest first
	values      map[string]uint64
	behind      bool // the file is out of date in a way that saved does not show
}

// snapshot is everything but the tables.
type snapshot struct {
	node  hw.Node
	ports []hw.Port // by number
}

// Open loads the file into base, a device at power-on, and takes base over.
// Only what differs from base as it is now is ever saved.
func Open(base *mem.Device, options Options) (*Device, error) {
	d := &Device{Device: base, options: options, info: base.Info(), values: map[string]uint64{}}
	d.capture(&d.powerOn)
	if options.Path == "" {
		return d, nil
	}
	var err error
	d.file, err = openFile(options.Path)
	if err != nil {
		return nil, err
	}
	if err := d.load(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// load reads the file, and writes it if it is not of this epoch.
func (d *Device) load() error {
	data, err := d.file.read()
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	if missing && d.options.Running {
		return d.refusal(errors.New("it is missing, but the hardware has run since it was written"))
	}
	if !missing && string(bytes.TrimSpace(data)) != resetWord {
		if err := d.decode(data); err != nil {
			return d.refusal(err)
		}
	}
	d.capture(&d.saved)
	d.behind = !d.Restored
	return d.Save()
}

func (d *Device) refusal(cause error) error {
	path := d.options.Path
	return fmt.Errorf("state file %s: %w. It may have held M_Keys, so the ports stay unserved. "+
		"Put the right file back, or give its keys and settings up with: echo %s > %s", path, cause, resetWord, shellQuote(path))
}

// Close lets another process open the file.
func (d *Device) Close() error {
	if d.file == nil {
		return nil
	}
	return d.file.lock.Close()
}

// Info implements hw.Device.
func (d *Device) Info() hw.Info {
	info := d.info
	if d.options.KeepKeys && d.file != nil {
		info.Features |= hw.MKeyNVRAM | hw.PKeyNVRAM
	}
	return info
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	return d.change(d.info.FirstPort(), func() error { return d.Device.SetNode(c) })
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
	oldNode, _ := d.Node()
	oldPort, _ := d.Port(n)
	if err := apply(); err != nil {
		return err
	}
	if d.nodeIs(&oldNode) && d.portIs(n, &oldPort) {
		return nil
	}
	err := d.Save()
	if err != nil {
		d.UpdateNode(func(node *hw.Node) { *node = oldNode })
		d.UpdatePort(n, func(port *hw.Port) { *port = oldPort })
		d.Undo()
	}
	return err
}

// ResetPort returns an existing port's settings and tables to their power-on
// values, from the hardware's side.
func (d *Device) ResetPort(n attrs.PortNum) {
	d.UpdatePort(n, func(p *hw.Port) { p.PortConfig = d.powerOn.ports[n].PortConfig })
	blank := mem.New(d.info, 0)
	for block, data := range d.Blocks() {
		if block.Port == n && blank.ReadTable(block.Table, block.Offset, data) == nil {
			_ = d.Device.WriteTable(block.Table, block.Offset, data) // it was read
		}
	}
	d.DropTables(func(t hw.Table) bool { return t.Port == n })
}

// Value returns a number that the back end has noted in this epoch.
func (d *Device) Value(name string) (value uint64, ok bool) {
	value, ok = d.values[name]
	return value, ok
}

// SetValue notes a number under a name of one word. Save writes it.
func (d *Device) SetValue(name string, value uint64) {
	if old, ok := d.values[name]; !ok || old != value {
		d.values[name] = value
		d.behind = true
	}
}

// Commit implements hw.Committer. It fails only for table writes, which it then undoes.
func (d *Device) Commit() error {
	needed := len(d.uncommitted) > 0
	err := d.Save()
	if err == nil || !needed {
		return nil
	}
	d.Undo()
	return err
}

// Save replaces the file if it is out of date.
func (d *Device) Save() error {
	if d.file == nil || d.fileIsCurrent() {
		return nil
	}
	d.buffer = d.encode(d.buffer[:0])
	replaced, err := d.file.replace(d.buffer)
	if err != nil {
		d.behind = d.behind || replaced
		return err
	}
	d.capture(&d.saved)
	d.uncommitted = d.uncommitted[:0]
	d.behind = false
	return nil
}

func (d *Device) fileIsCurrent() bool {
	if d.behind || len(d.uncommitted) > 0 || !d.nodeIs(&d.saved.node) {
		return false
	}
	for n := range d.info.Ports() {
		if !d.portIs(n, &d.saved.ports[n]) {
			return false
		}
	}
	return true
}

// nodeIs reports whether the node agrees with other in all that is saved.
func (d *Device) nodeIs(other *hw.Node) bool {
	node, _ := d.Node()
	return node.NodeConfig == other.NodeConfig && node.PortStateChange == other.PortStateChange
}

// portIs reports whether port n agrees with other in all that is saved.
func (d *Device) portIs(n attrs.PortNum, other *hw.Port) bool {
	port, _ := d.Port(n)
	return port.PortConfig == other.PortConfig && port.State == other.State && port.Phys == other.Phys
}

func (d *Device) capture(s *snapshot) {
	if s.ports == nil {
		s.ports = make([]hw.Port, int(d.info.NumPorts)+1)
	}
	s.node, _ = d.Node()
	for n := range d.info.Ports() {
		s.ports[n], _ = d.Port(n)
	}
}

// CopyKeys copies a port's M_Key and the settings that go with it.
func CopyKeys(dst, src *hw.Port) {
	dst.MKey = src.MKey
	dst.MKeyProtect = src.MKeyProtect
	dst.MKeyLease = src.MKeyLease
}
