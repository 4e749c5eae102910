package layout

import (
	"fmt"
	"iter"
	"slices"

	"github.com/smad/smad/attrs"
)

// A register that cannot be read has a shadow: what was last written to it.

// maxShadows bounds the words that have one. More belong in a write-only table.
const maxShadows = 8192

// ShadowStore is where shadows outlive the process.
type ShadowStore interface {
	Value(name string) (uint64, bool)
	SetValue(name string, value uint64)
	Save() error
}

type oldShadow struct {
	word  *word
	copy  Copy
	value uint64
}

func shadowName(at uint32) string { return fmt.Sprintf("shadow.%#x", at) }

func (io *IO) shadow(w *word, c Copy) uint64 {
	if value, ok := io.shadows[w.address(c)]; ok {
		return value
	}
	return w.powerOn
}

func (io *IO) setShadow(w *word, c Copy, value uint64) {
	at := w.address(c)
	isNoted := slices.ContainsFunc(io.oldShadows, func(old oldShadow) bool { return old.word.address(old.copy) == at })
	if !isNoted {
		io.oldShadows = append(io.oldShadows, oldShadow{word: w, copy: c, value: io.shadow(w, c)})
	}
	io.shadows[at] = value
}

// ForgetShadows is for a chip that is back at its power-on values.
func (io *IO) ForgetShadows() {
	clear(io.shadows)
	io.oldShadows = nil
}

// shadowedCopies yields each copy of each register that has a shadow.
func (m *Map) shadowedCopies(ports attrs.PortNum) iter.Seq2[*word, Copy] {
	return func(yield func(*word, Copy) bool) {
		for _, r := range m.registers {
			for c := range r.copies(ports) {
				if r.shadowed && !yield(r.word, c) {
					return
				}
			}
		}
	}
}

// LoadShadows takes the shadows that lookUp has.
func (io *IO) LoadShadows(lookUp func(name string) (uint64, bool), ports attrs.PortNum) {
	io.ForgetShadows()
	for w, c := range io.m.shadowedCopies(ports) {
		if value, ok := lookUp(shadowName(w.address(c))); ok {
			io.shadows[w.address(c)] = value
		}
	}
}

// RewriteShadows writes what LoadShadows found to the chip. A process that was
// killed may have written a register and not yet its shadow.
func (io *IO) RewriteShadows(ports attrs.PortNum) {
	for w, c := range io.m.shadowedCopies(ports) {
		if value, ok := io.shadows[w.address(c)]; ok {
			io.store(w, c, w.all()&^w.writeZero, value)
		}
	}
}

// TrySaveShadows saves those that have changed. If it cannot, they stay changed,
// for the caller to undo its writes before SaveShadows.
func (io *IO) TrySaveShadows(store ShadowStore) error {
	io.oldShadows = slices.DeleteFunc(io.oldShadows, func(old oldShadow) bool {
		return io.shadow(old.word, old.copy) == old.value
	})
	if len(io.oldShadows) == 0 {
		return nil
	}
	for _, old := range io.oldShadows {
		store.SetValue(shadowName(old.word.address(old.copy)), io.shadow(old.word, old.copy))
	}
	if err := store.Save(); err != nil {
		for _, old := range io.oldShadows {
			store.SetValue(shadowName(old.word.address(old.copy)), old.value)
		}
		return err
	}
	io.oldShadows = io.oldShadows[:0]
	return nil
}

// SaveShadows saves those that have changed. If it cannot, it takes their
// registers back, since nobody would know what they hold.
func (io *IO) SaveShadows(store ShadowStore) error {
	if len(io.oldShadows) == 0 {
		return nil
	}
	err := io.TrySaveShadows(store)
	for _, old := range slices.Backward(io.oldShadows) {
		io.store(old.word, old.copy, old.word.all()&^old.word.writeZero, old.value)
	}
	io.oldShadows = io.oldShadows[:0]
	return err
}

// ListShadows gives the store a shadow for every register that has one, so that
// RewriteShadows mends them all.
func (io *IO) ListShadows(store ShadowStore, ports attrs.PortNum) {
	for w, c := range io.m.shadowedCopies(ports) {
		store.SetValue(shadowName(w.address(c)), io.shadow(w, c))
	}
	io.oldShadows = io.oldShadows[:0]
}
