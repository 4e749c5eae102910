package regs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// Hooks is Go on top of a map. Any may be nil. All run on the agent's goroutine,
// and all but Open inside [Device.Do]. After an error in Identify, Reset or
// Attach, the chip is not served, and they are tried again.
type Hooks struct {
	// Open runs once, before any register is touched. It looks up the fields that
	// the other hooks use. It returns byMap, or a struct that embeds byMap and
	// replaces some of its methods.
	Open func(d *Device, byMap Operations) (Operations, error)

	// Identify gives the device, as it is at power-on, what no register holds,
	// such as a GUID from an EEPROM. It runs at the start and after a reset, on
	// a chip that may be running, and before there is any state or shadow.
	Identify func(powerOn *mem.Device) error

	// Reset initialises a chip that is at power-on. It runs again if the process
	// is killed before Attach has returned. The map must be able to tell a reset.
	Reset func() error

	// Attach runs each time that the chip is picked up: at the start, after
	// Reset, and when it answers again. It must not disturb a running chip.
	Attach func() error

	// Interrupt runs for each of the map's causes that was set, once it is
	// cleared. bits are those of the status register, and port is 0 unless each
	// port has its own. Without causes it runs with an empty name, at each
	// interrupt or every 10 ms of polling.
	Interrupt func(cause string, port attrs.PortNum, bits uint64) error
}

// Operations is what a map does for a device. The methods mean what they do in
// hw.Device and hw.Counting.
//
// Replace one through [Hooks.Open], not by wrapping the Device. Then smad still
// checks the chip around it, waits for a command's state, takes no link that a
// command dropped for an event, and passes each write of a wildcard through it.
type Operations interface {
	Node() (hw.Node, error)
	SetNode(hw.NodeConfig) error
	Port(attrs.PortNum) (hw.Port, error)
	SetPort(attrs.PortNum, hw.PortConfig) error
	Control(attrs.PortNum, hw.Command) error
	ReadTable(t hw.Table, offset int, dst []byte) error
	WriteTable(t hw.Table, offset int, src []byte) error
	hw.Counting

	// Every implementation must embed the map's, so that methods can be added.
	embedsMap()
}

// byMap is the Operations of the map alone.
type byMap struct{ *Device }

func (byMap) embedsMap() {}

func (d *Device) openHooks() error {
	d.ops = byMap{d}
	if d.hooks.Reset != nil && d.m.Chip.Indicators() == nil {
		return errors.New("a Reset hook needs Session, Running or WasReset in the map's [chip]")
	}
	if d.hooks.Open == nil {
		return nil
	}
	ops, err := d.hooks.Open(d, d.ops)
	if ops != nil {
		d.ops = ops
	}
	return cmp.Or(d.io.TakeErr(), err)
}

// isOverridden reports whether Go has replaced some operation.
func (d *Device) isOverridden() bool {
	_, isByMap := d.ops.(byMap)
	return !isByMap
}

// Field is something that the map names. Use it inside [Device.Do] or a hook,
// which returns its errors. After the first, reads give all ones and writes are dropped.
type Field struct {
	io    *layout.IO
	value *layout.Value
	copy  layout.Copy
}

// Field returns a declared register ("IBCCtrlA"), one of its fields
// ("IBCCtrlA.IBLinkEn"), or a number of [node], [port] or [port0] ("port.LID").
// The last kind holds the agent's values, which the map's codes translate.
//
// An unknown name is an error of the hook or of Do.
func (d *Device) Field(name string) Field {
	value := d.m.Named(name)
	if value == nil {
		d.io.Fail(fmt.Errorf("%s has no register or field %q", d.m.Name, name))
	}
	return Field{io: d.io, value: value}
}

// Port returns port n's copy of a field that each port has.
func (f Field) Port(n attrs.PortNum) Field {
	f.copy.Port = n
	return f
}

// Index returns one copy of a register that has indexes.
func (f Field) Index(i int) Field {
	f.copy.Index = uint32(i)
	return f
}

var errUnknownField = errors.New("a field is used that the map lacks")

// Get reads the field, or its shadow if it is write-only.
func (f Field) Get() uint64 {
	if f.value == nil {
		f.io.Fail(errUnknownField)
		return 0
	}
	return f.value.Get(f.io, f.copy)
}

// Set writes the field as the map says: it keeps the other bits of the register,
// writes back no command, and makes the separating access. It writes even a value
// that does not change. One that does not fit is hw.ErrInvalid.
func (f Field) Set(value uint64) {
	if f.value == nil {
		f.io.Fail(errUnknownField)
		return
	}
	f.value.Put(f.io, f.copy, value)
}

// Load reads a word of 4 or 8 bytes at a byte offset, whatever the map says of
// it. Its errors are as those of a Field.
func (d *Device) Load(at uint32, size int) uint64 { return d.io.Load(at, uint32(size)) }

// Store writes a word as Load reads one. It is for buffers whose place the chip reports.
func (d *Device) Store(at uint32, size int, value uint64) { d.io.Store(at, uint32(size), value) }

// Fence keeps the accesses before it, to registers and to memory, ahead of those after it.
func (d *Device) Fence() { d.io.Fence() }

// Raise queues an event that Go has found. Leave link changes to smad, which
// finds them by itself. If the port has no register for the count, a BadPKey or
// BadQKey at an end port adds to it.
func (d *Device) Raise(e hw.Event) {
	d.raise(e)
	d.signal.ready.Notify()
}
