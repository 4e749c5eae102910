// Package testbench runs a fabric of smad agents: inside a Go test, on a manual
// clock, or behind sockets for unmodified subnet managers and tools.
//
// The bench owns the cables and the forwarding. Every SMP is answered by the
// same agent that runs on a device.
package testbench

import (
	"io"
	"log/slog"
	"net/netip"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
)

// The most nodes and ports that a topology may have. A subnet has 49,151 LIDs.
const (
	MaxNodes = topology.MaxNodes
	MaxPorts = topology.MaxPorts
)

// Options adjusts a bench. The zero value suits a test.
type Options struct {
	// OmniPath builds the topology from Omni-Path adapters and switches.
	OmniPath bool
	// RealTime runs the clock by itself. Otherwise only Advance moves it.
	RealTime bool
	// GIDTraps sends traps 64 to 67 to the manager.
	GIDTraps bool
	// Seed fixes which packets the Error command loses.
	Seed uint64
	// LinearCap and MulticastCap are each switch's table sizes. The defaults
	// are 49152 and 8192.
	LinearCap, MulticastCap uint32
	// AllowDuplicateGUIDs accepts a topology in which nodes share a GUID.
	AllowDuplicateGUIDs bool

	// SocketName is the base name of the sockets that the Start command opens,
	// as in IBSIM_SOCKNAME. The default is "sim". Start needs RealTime.
	SocketName string
	// UDP, if valid, is the IPv4 address at which Start serves ibsim's protocol
	// instead.
	UDP netip.AddrPort

	// Output gets what the topology's "do" commands print.
	Output io.Writer
	// Trace gets every packet, decoded. M_Keys are hidden unless ShowKeys is set.
	Trace    io.Writer
	ShowKeys bool
	// Capture gets every packet in pcap format, keys included. The bench stands
	// still while it writes to Trace, Capture or Log.
	Capture io.Writer
	// Log gets warnings, and what the Verbose command asks for. The default is
	// slog.Default().
	Log *slog.Logger
}

// Bench is a fabric of agents. It is safe for concurrent use.
type Bench struct {
	fabric  *fabric.Fabric
	service *service
}

// Advance lets time pass: it moves a manual clock, and sleeps on a real one.
func (b *Bench) Advance(d time.Duration) { b.fabric.Wait(d) }

// Nodes returns the nodes' ids, in the topology's order.
func (b *Bench) Nodes() (ids []string) {
	b.fabric.Do(func() {
		for _, n := range b.fabric.Nodes {
			ids = append(ids, n.ID)
		}
	})
	return ids
}

// Inspect lets fn read a node's device while the bench stands still. The node
// is named by id, description or GUID. fn must not call the bench.
func (b *Bench) Inspect(node string, fn func(hw.Device)) (err error) {
	b.fabric.Do(func() {
		var n *fabric.Node
		n, _, err = b.fabric.Find(node)
		if err == nil {
			fn(n.Chip)
		}
	})
	return err
}

// Watch calls fn with what each agent does, until stop is called. fn must not
// block or call the bench.
func (b *Bench) Watch(fn func(node string, r agent.Report)) (stop func()) {
	watcher := func(n *fabric.Node, r agent.Report) { fn(n.ID, r) }
	var remove func()
	b.fabric.Do(func() { remove = b.fabric.Watch(watcher) })
	return func() { b.fabric.Do(remove) }
}

// Started returns a channel that is closed once the Start command has succeeded.
func (b *Bench) Started() <-chan struct{} { return b.service.started }

// Done returns a channel that the Quit command, Close and a failure close.
func (b *Bench) Done() <-chan struct{} { return b.service.done }

// Err returns the failure that closed Done, if one did.
func (b *Bench) Err() (err error) {
	b.fabric.Do(func() { err = b.service.err })
	return err
}

// Close closes the bench's sockets and stops its clock.
func (b *Bench) Close() { b.service.close() }
