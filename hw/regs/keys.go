package regs

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/internal/schema"
)

// An M_Key lives in the state file even if it has registers, which are then a
// copy. It takes two words, and a kill between them would leave a key that
// nobody knows.

// savedPort returns the saved part of a port, after taking over a key that the
// chip has loaded.
func (d *Device) savedPort(n attrs.PortNum) (hw.Port, error) {
	saved, err := d.saved.Port(n)
	block := d.m.Port(n)
	if err != nil || !block.KeyLoaded.IsSet(d.io, n) {
		return saved, err
	}
	loaded := saved
	_ = block.Read(d.io, n, &loaded) // a key has no codes to be unexplained
	if err := d.checkID(); err != nil {
		return saved, err
	}
	before := saved
	state.CopyKeys(&saved, &loaded)
	d.saved.UpdatePort(n, func(p *hw.Port) { *p = saved })
	if saved != before && !d.m.HasEvent(hw.MKeyChanged) {
		d.saved.Raise(hw.Event{Kind: hw.MKeyChanged, Port: n})
	}
	// Until the key is saved, the flag keeps it for the next process.
	if d.saved.Save() == nil {
		block.KeyLoaded.Set(d.io, n, false)
	}
	return saved, nil
}

// alignSettings mends what a kill between two writes has left: it makes the
// registers agree with the state on the M_Keys, and each copy of a field with the first.
func (d *Device) alignSettings() error {
	d.m.Node.AlignCopies(d.io, 0)
	for n := range d.chip.Ports() {
		d.m.Port(n).AlignCopies(d.io, n)
		p, err := d.savedPort(n)
		if err != nil {
			return err
		}
		if err := d.m.Port(n).Write(d.io, n, &p, (*schema.Member).IsKey); err != nil {
			return err
		}
	}
	return nil
}

// hasKey reports whether the state in hand has an M_Key.
func (d *Device) hasKey() bool {
	if d.saved == nil {
		return false
	}
	for n := range d.chip.Ports() {
		if p, _ := d.saved.Port(n); p.MKey != 0 {
			return true
		}
	}
	return false
}
