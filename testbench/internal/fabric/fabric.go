// Package fabric is the silicon and the cables between agents: link training,
// forwarding by each switch's own tables, key checks and counters. It reads the
// devices that the agents write, and holds none of their rules.
//
// Everything in it is guarded by one lock: call it from inside [Fabric.Do], or
// from a timer, listener or watcher, which run there.
//
// A packet's way is postSend, then egress and ingress on each link that forward
// takes it over, then receive at its destination, which ends in deliverToAgent
// or deliverToSoftware. A reply is made in the same packet, and goes the same way.
package fabric

import (
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
)

// Fabric is a set of nodes and the cables between them.
type Fabric struct {
	Nodes []*Node // Add and Remove change it

	mu       sync.Mutex
	options  Options
	clock    clock
	byID     map[string]*Node
	aliases  map[string]*Port
	switches int
	ports    int // that can take a cable
	managers []*Port
	lossy    bool // some port has had an error rate
	watched  bool // the agents report
	// delayed counts the requests that wait for slow agents, by QP: a flood on
	// QP 1 must leave room for SMPs.
	delayed [2]int
	random  *rand.Rand

	onLostMemory hooks[func()]
	onSettled    hooks[func()]
	onSet        hooks[func(*Node, attrs.ID)]
	onRemove     hooks[func(*Node)]
	onTrap       hooks[func(SentTrap)]
	watchers     hooks[func(*Node, agent.Report)]
	taps         hooks[func(from *Port, p *Packet, dropped Reason)]

	// Work that waits for the packet in flight to finish.
	inFlight bool
	awake    []*Node
	retrain  []*Port
	queued   []func()

	holding bool
	held    []func() // the sends that wait for the end of that

	polled  Packet   // what an SMA gives to Poll
	scratch [64]byte // table reads escape to the heap
}

// Do runs fn under the lock, then everything that follows from it.
func (f *Fabric) Do(fn func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.onLostMemory) > 0 {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		defer f.surviveLostMemory()
	}
	f.clock.tick()
	fn()
	f.settle()
	f.clock.arm()
}

// OnLostMemory calls fn if a chip's mapped file turns out to have been
// shortened. The work in hand is abandoned, so the fabric should be closed.
func (f *Fabric) OnLostMemory(fn func()) { f.onLostMemory.add(fn) }

func (f *Fabric) surviveLostMemory() {
	cause := recover()
	if cause == nil {
		return
	}
	if _, isMemoryFault := cause.(interface{ Addr() uintptr }); !isMemoryFault {
		panic(cause)
	}
	f.inFlight = false
	runAll(f.onLostMemory)
}

// settle polls the agents that have news, and trains the links that can.
func (f *Fabric) settle() {
	if f.inFlight {
		return
	}
	f.inFlight = true
	for len(f.awake)+len(f.retrain)+len(f.queued) > 0 {
		drain(&f.awake, (*Node).poll)
		drain(&f.retrain, (*Port).train)
		drain(&f.queued, func(fn func()) { fn() })
	}
	runAll(f.onSettled)
	f.inFlight = false
}

// drain empties a list that may grow meanwhile.
func drain[T any](list *[]T, each func(T)) {
	for i := 0; i < len(*list); i++ {
		each((*list)[i])
	}
	clear(*list)
	*list = (*list)[:0]
}

// Watch calls fn with every agent's reports until stop is called.
func (f *Fabric) Watch(fn func(*Node, agent.Report)) (stop func()) {
	if !f.watched {
		f.startReports()
	}
	return f.watchers.add(fn)
}

// startReports has the agents report from now on. They do not from the start,
// since reports add 7% to the instructions of BenchmarkFourHops.
func (f *Fabric) startReports() {
	f.watched = true
	for _, n := range f.Nodes {
		n.startReports()
	}
}

// Tap calls fn with each packet as its sender emits it, and again with a reason
// where it is dropped, until stop is called.
func (f *Fabric) Tap(fn func(at *Port, p *Packet, dropped Reason)) (stop func()) {
	return f.taps.add(fn)
}

// Lookup returns the node with this id, or the node and port with this alias.
func (f *Fabric) Lookup(name string) (*Node, *Port, error) {
	if n := f.byID[name]; n != nil {
		return n, nil, nil
	}
	if p := f.aliases[name]; p != nil {
		return p.Node, p, nil
	}
	return nil, nil, fmt.Errorf("node %q not found", name)
}

// Now returns the time on the fabric's clock.
func (f *Fabric) Now() time.Duration { return f.clock.now }
