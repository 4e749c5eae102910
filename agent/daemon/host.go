package daemon

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/umadsock"
)

// host offers the node's end ports to programs under smad exec --socket, as the
// kernel of a managed switch offers port 0 to its own subnet manager. It
// implements umadsock.Provider, and stands between the agent and the transport.
//
// All of it but Do runs on the agent's goroutine.
type host struct {
	hw.Transport
	daemon *Daemon
	info   hw.Info
	ports  []*hostPort // the end ports, in order

	// toAgent holds what programs have sent to this node, or along a directed route.
	toAgent []hw.Packet
}

// maxToAgent is far above the SMPs that a manager keeps in flight.
const maxToAgent = 1024

func newHost(d *Daemon) *host {
	h := &host{Transport: d.setup.Transport, daemon: d, info: d.setup.Device.Info()}
	for n := range h.info.Ports() {
		if n == h.info.EndPort(n) {
			h.ports = append(h.ports, &hostPort{host: h, number: n})
		}
	}
	return h
}

// endPort returns the end port that speaks for port n.
func (h *host) endPort(n attrs.PortNum) *hostPort {
	return h.ports[h.info.EndPort(n)-h.info.FirstPort()]
}

// Unwrap is for hw.As.
func (h *host) Unwrap() hw.Transport { return h.Transport }

// Receive implements hw.Transport.
func (h *host) Receive(p *hw.Packet) (bool, error) {
	received, err := h.receive(p)
	if received && h.info.HasPort(p.Port) {
		h.endPort(p.Port).noteRequest(p.MAD)
	}
	return received, err
}

// receive takes the programs' packets first. They add to the queue only between
// two bursts of the agent, so they cannot starve the cables.
func (h *host) receive(p *hw.Packet) (bool, error) {
	if len(h.toAgent) > 0 {
		buffer := p.MAD[:0]
		*p = h.toAgent[0]
		p.MAD = append(buffer, p.MAD...)
		h.toAgent = h.toAgent[1:]
		return true, nil
	}
	return h.Transport.Receive(p)
}

// Send implements hw.Transport. What no program wants goes to the transport, in
// case the device has software of its own.
func (h *host) Send(p *hw.Packet) error {
	if h.endPort(p.Port).deliver(p) {
		return nil
	}
	return h.Transport.Send(p)
}

// noteReport tells the programs of a change. A Set may name another port than it came in by.
func (h *host) noteReport(r *agent.Report) {
	for _, port := range h.ports {
		port.noteReport(r)
	}
}

// Do implements umadsock.Provider.
func (h *host) Do(fn func()) error { return h.daemon.loop.run(fn) }

// After implements umadsock.Provider.
func (h *host) After(delay time.Duration, fn func()) (stop func()) {
	stopped := false
	timer := time.AfterFunc(delay, func() {
		_ = h.Do(func() { // if the daemon is stopping, nothing is left to time
			if !stopped {
				fn()
			}
		})
	})
	return func() {
		stopped = true
		timer.Stop()
	}
}

// Find implements umadsock.Provider.
func (h *host) Find(name string) (umadsock.Node, error) {
	if name != "" && name != nodeName {
		return umadsock.Node{}, fmt.Errorf("a daemon has one node, %q", nodeName)
	}
	node := umadsock.Node{ID: nodeName}
	for _, port := range h.ports {
		if port.number <= umadsock.LastPort {
			node.Ports = append(node.Ports, port)
		}
	}
	return node, nil
}

// ServeUmad implements ctl.UmadHost.
func (t controlTarget) ServeUmad(conn *net.UnixConn, accept func() error) error {
	var server *umadsock.Server
	err := t.inspect(func() { server = t.umad })
	if err != nil {
		return err
	}
	if server == nil {
		return errors.New("the kernel offers this daemon's port already: run the program without smad exec")
	}
	if err := accept(); err != nil {
		return err
	}
	server.ServeConn(conn)
	return nil
}
