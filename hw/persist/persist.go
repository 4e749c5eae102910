// Package persist keeps what managers have set on a device in a file, so that
// its program can be killed and started again without a manager noticing.
//
// The device stays the truth: every read goes to it. A write is answered once
// both the device and the file have it, and is taken back from the device if it
// cannot be saved. Open gives the device whatever it has lost, and writes nothing
// that it still has.
package persist

import (
	"cmp"
	"errors"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/mem"
)

// Options says where the state lives and how long.
type Options struct {
	// Path names the file, or a symbolic link to it. It gets mode 0600.
	Path string
	// Epoch names the hardware's present life, from one power-on to the next. A
	// file of another epoch is given up. The default changes when the host boots.
	Epoch string
	// KeepKeys carries M_Keys and P_Key tables over a new epoch or a reset, and
	// adds the NVRAM features.
	KeepKeys bool

	// InHardware lists the tables that the device keeps while the program is
	// away. They are not saved, which spares the disk a write for each Set.
	InHardware []hw.TableKind
	// SoftLinks is for a device that forgets its ports' states with the program.
	// Open then takes a port in Init back to Armed or Active. Leave it off for
	// real links, where Init means that the link was lost meanwhile.
	SoftLinks bool
	// SurviveReset gives the device all its settings again after a hw.Reset
	// event. Otherwise a reset begins a new epoch.
	SurviveReset bool
}

// Device is another device with saved state. It implements hw.Committer,
// hw.WildcardWriter and hw.EventFailer; hw.As finds the rest in the inner device.
type Device struct {
	inner   hw.Device
	info    hw.Info
	options Options
	record  *state.Device // what the inner device should hold
	buffer  [state.BlockSize]byte

	// mend is what must succeed before the inner device agrees with the record
	// again, or nil. Until then the device is not served, as it may lack its keys.
	mend     func() error
	eventErr error
}

// Open loads the file and brings dev up to date with it. It refuses a file that
// is damaged, in use, or another device's. Close leaves dev open.
func Open(dev hw.Device, options Options) (*Device, error) {
	if options.Path == "" {
		return nil, errors.New("saved state needs a file")
	}
	d := &Device{inner: dev, info: dev.Info(), options: options}
	if err := d.info.Validate(); err != nil {
		return nil, err
	}
	if err := d.openRecord(); err != nil {
		return nil, err
	}
	d.mend = d.beginEpoch
	if d.record.Restored {
		d.mend = d.resume
	}
	if err := d.ready(); err != nil {
		d.record.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) openRecord() error {
	node, err := d.inner.Node()
	if err != nil {
		return err
	}
	options := state.Options{Path: d.options.Path, Epoch: d.options.Epoch, KeepKeys: d.options.KeepKeys}
	if options.Epoch == "" {
		options.Epoch, err = state.BootID()
		if err != nil {
			return err
		}
	}
	d.record, err = state.Open(mem.New(d.info, node.GUID), options)
	return err
}

func (d *Device) ready() error {
	if d.mend == nil {
		return nil
	}
	if err := d.mend(); err != nil {
		return err
	}
	d.mend = nil
	return nil
}

// Close lets another process open the file.
func (d *Device) Close() error { return d.record.Close() }

// Unwrap returns the inner device, for hw.As.
func (d *Device) Unwrap() hw.Device { return d.inner }

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.record.Info() }

// Node implements hw.Device.
func (d *Device) Node() (hw.Node, error) {
	if err := d.ready(); err != nil {
		return hw.Node{}, err
	}
	return d.inner.Node()
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	if err := d.ready(); err != nil {
		return err
	}
	if err := d.inner.SetNode(c); err != nil {
		return d.undoIfFailed(err)
	}
	return d.undoIfFailed(d.record.SetNode(c))
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	if err := d.ready(); err != nil {
		return hw.Port{}, err
	}
	return d.inner.Port(n)
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	if err := d.ready(); err != nil {
		return err
	}
	if err := d.inner.SetPort(n, c); err != nil {
		return d.undoIfFailed(err)
	}
	return d.undoIfFailed(d.record.SetPort(n, c))
}

// Control implements hw.Device. A command cannot be taken back, so only one that
// must outlive the program is saved first, and can fail for the file's sake.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	if err := d.ready(); err != nil {
		return err
	}
	before, err := d.record.Port(n)
	if err != nil {
		return err
	}
	changesDisabled := n != 0 && c.DropsLink() && (c == hw.Disable) != (before.Phys == attrs.Disabled)
	if changesDisabled {
		if err := d.record.Control(n, c); err != nil {
			return d.undoIfFailed(err)
		}
	}
	err = d.inner.Control(n, c)
	if err != nil {
		d.noteState(n, before.State, before.Phys)
	} else if d.options.SoftLinks {
		_ = d.observeState(n) // the command has been carried out
	}
	_ = d.record.Save() // or else the next Commit does
	return err
}

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := d.ready(); err != nil {
		return err
	}
	return d.inner.ReadTable(t, offset, dst)
}

// WriteTable implements hw.Device. Commit saves the write.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := d.ready(); err != nil {
		return err
	}
	if !d.saves(t.Kind) {
		return d.inner.WriteTable(t, offset, src)
	}
	if err := d.observeBlocks(t, offset, len(src)); err != nil {
		return err
	}
	if err := d.inner.WriteTable(t, offset, src); err != nil {
		return d.undoIfFailed(err)
	}
	return d.record.WriteTable(t, offset, src)
}

// WriteTables implements hw.WildcardWriter.
func (d *Device) WriteTables(set hw.TableSet, offset int, src []byte) error {
	if err := d.ready(); err != nil {
		return err
	}
	if !d.saves(set.Kind) {
		return hw.WriteTables(d.inner, set, offset, src)
	}
	for t := range set.All() {
		if err := d.observeBlocks(t, offset, len(src)); err != nil {
			return err
		}
	}
	if err := hw.WriteTables(d.inner, set, offset, src); err != nil {
		d.mend = d.restoreSettings // even a refusal may have come after some of the tables
		return err
	}
	return hw.WriteTables(d.record, set, offset, src)
}

func (d *Device) saves(kind hw.TableKind) bool {
	if kind == hw.PKeys && d.options.KeepKeys {
		return true
	}
	return !slices.Contains(d.options.InHardware, kind)
}

// Commit implements hw.Committer.
func (d *Device) Commit() error {
	if err := d.commitInner(); err != nil {
		d.record.Undo()
		d.mend = d.restoreSettings
		return err
	}
	return d.undoIfFailed(d.record.Commit())
}

func (d *Device) commitInner() error {
	if committer, ok := hw.As[hw.Committer](d.inner); ok {
		return committer.Commit()
	}
	return nil
}

// undoIfFailed takes the inner device back to what the record holds, after an
// error. Even a write that the device failed may have landed, or may yet, unless
// it was refused. It returns err.
func (d *Device) undoIfFailed(err error) error {
	isRefusal := errors.Is(err, hw.ErrInvalid) || errors.Is(err, hw.ErrUnsupported)
	if err != nil && !isRefusal {
		d.mend = d.restoreSettings
		_ = d.ready() // the next call tries again
	}
	return err
}

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (hw.Event, bool) {
	e, ok := d.inner.NextEvent()
	if ok {
		d.eventErr = cmp.Or(d.eventErr, d.observeEvent(e))
	}
	return e, ok
}

// EventErr implements hw.EventFailer. It also reports a change that an event
// announced, and that could not be saved.
func (d *Device) EventErr() error {
	err := cmp.Or(d.eventErr, d.ready())
	d.eventErr = nil
	if failer, ok := hw.As[hw.EventFailer](d.inner); ok {
		return errors.Join(err, failer.EventErr())
	}
	return err
}
