// Package wait watches a fabric until something holds, while all else goes on.
// Everything in it runs under the fabric's lock.
package wait

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/closers"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Waiter makes the waits of one fabric.
type Waiter struct {
	fabric *fabric.Fabric
	// A command's traps leave before the wait for them can start, so these are kept.
	recentTraps map[fabric.SentTrap]bool
	probes      uint64 // sent so far
}

// NewWaiter starts to note the fabric's traps.
func NewWaiter(f *fabric.Fabric) *Waiter {
	waiter := &Waiter{fabric: f, recentTraps: map[fabric.SentTrap]bool{}}
	f.OnTrap(func(sent fabric.SentTrap) { waiter.recentTraps[sent] = true })
	f.OnRemove(func(n *fabric.Node) {
		maps.DeleteFunc(waiter.recentTraps, func(sent fabric.SentTrap, _ bool) bool { return sent.Node == n })
	})
	return waiter
}

// Outcome is how a wait ended.
type Outcome struct {
	Met     bool
	Elapsed time.Duration
	SMPs    uint64 // Gets and Sets that software sent meanwhile
	// Node and Port are what met the condition or, if it was not met, what still
	// fails it. Either may be nil.
	Node *fabric.Node
	Port *fabric.Port
}

// Wait is one wait. Give it its condition by calling one of its For methods.
type Wait struct {
	waiter  *Waiter
	fabric  *fabric.Fabric
	began   time.Duration
	outcome Outcome
	done    chan struct{}
	ended   bool
	hooks   closers.List

	afterSMP  func() // may be nil
	keepTraps bool
}

// Start begins a wait that fails after a time-out.
func (waiter *Waiter) Start(timeout time.Duration) *Wait {
	f := waiter.fabric
	w := &Wait{waiter: waiter, fabric: f, began: f.Now(), done: make(chan struct{})}
	w.hooks.AddFunc(f.After(timeout, w.Cancel).Stop)
	w.hooks.AddFunc(f.Tap(w.countSMP))
	return w
}

func (w *Wait) countSMP(_ *fabric.Port, p *fabric.Packet, dropped fabric.Reason) {
	m := p.MAD
	if w.ended || dropped != "" || !m.Valid() || !m.Class().IsSMP() {
		return
	}
	if m.Method() != attrs.MethodGet && m.Method() != attrs.MethodSet {
		return
	}
	w.outcome.SMPs++
	if w.afterSMP != nil {
		w.afterSMP()
	}
}

// Done returns a channel that is closed when the wait ends. It needs no lock.
func (w *Wait) Done() <-chan struct{} { return w.done }

// Outcome returns how the wait has ended.
func (w *Wait) Outcome() Outcome { return w.outcome }

// Cancel fails the wait, unless it has ended.
func (w *Wait) Cancel() { w.end(false) }

func (w *Wait) end(met bool) {
	if w.ended {
		return
	}
	w.ended = true
	w.outcome.Met = met
	w.outcome.Elapsed = w.elapsed()
	_ = w.hooks.Close() // none can fail
	if !w.keepTraps {
		clear(w.waiter.recentTraps)
	}
	close(w.done)
}

func (w *Wait) elapsed() time.Duration { return w.fabric.Now() - w.began }

// endAt ends the wait as met by a node.
func (w *Wait) endAt(n *fabric.Node) {
	if !w.ended {
		w.outcome.Node = n
		w.end(true)
	}
}

// holdTime is how long the sweep stands still after a wait for one of its SMPs.
// It is half of opensm's time-out.
const holdTime = 100 * time.Millisecond

// ForSMP waits until software has sent count SMPs.
func (w *Wait) ForSMP(count uint64) {
	w.afterSMP = func() {
		if w.outcome.SMPs == count {
			w.fabric.HoldSMPs(holdTime)
			w.end(true)
		}
	}
}

// ForSet waits for a Set of an attribute at a node, or at any if at is nil.
func (w *Wait) ForSet(at *fabric.Node, attribute attrs.ID) {
	w.hooks.AddFunc(w.fabric.OnSet(func(n *fabric.Node, id attrs.ID) {
		if id == attribute && (at == nil || at == n) {
			w.fabric.HoldSMPs(holdTime)
			w.endAt(n)
		}
	}))
}

// ForTrap waits until a node, or any if from is nil, sends a trap. One that has
// left since the last wait of another kind counts too, once.
func (w *Wait) ForTrap(from *fabric.Node, trap attrs.Trap) {
	w.keepTraps = true
	if sender := w.waiter.takeTraps(from, trap); sender != nil {
		w.endAt(sender)
		return
	}
	w.hooks.AddFunc(w.fabric.OnTrap(func(sent fabric.SentTrap) {
		if sent.Trap == trap && (from == nil || from == sent.Node) {
			delete(w.waiter.recentTraps, sent)
			w.endAt(sent.Node)
		}
	}))
}

// takeTraps forgets the recent traps that match, and returns one of their senders, or nil.
func (waiter *Waiter) takeTraps(from *fabric.Node, trap attrs.Trap) *fabric.Node {
	var senders []*fabric.Node
	for sent := range waiter.recentTraps {
		if sent.Trap == trap && (from == nil || from == sent.Node) {
			senders = append(senders, sent.Node)
			delete(waiter.recentTraps, sent)
		}
	}
	if len(senders) == 0 {
		return nil
	}
	return slices.MinFunc(senders, func(a, b *fabric.Node) int { return strings.Compare(a.ID, b.ID) })
}
