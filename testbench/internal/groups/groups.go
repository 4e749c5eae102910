// Package groups joins and leaves multicast groups as a host's software does:
// through the manager's SA, and again whenever the port becomes Active or the
// manager asks its clients to register anew.
//
// Everything in it runs under the fabric's lock.
package groups

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/sa"
)

// maxGroups bounds one port's memberships. A subnet has 16,383 multicast LIDs.
const maxGroups = 1 << 14

// Registry holds the memberships of a fabric's end ports.
type Registry struct {
	clients map[*fabric.Port]*client
}

// NewRegistry returns an empty registry.
func NewRegistry(f *fabric.Fabric) *Registry {
	r := &Registry{clients: map[*fabric.Port]*client{}}
	f.OnRemove(r.forgetNode)
	return r
}

func (r *Registry) forgetNode(n *fabric.Node) {
	for _, p := range n.Ports() {
		if c := r.clients[p]; c != nil {
			c.forgetAll()
		}
		delete(r.clients, p)
	}
}

// membership is a group that a port is to be in.
type membership struct {
	mgid     attrs.GID
	settings sa.Group // as wanted, and once joined, as they are
	exact    bool     // a group with other settings will not do
	request  *Request // the last one
	retry    *fabric.Timer
}

// Defaults returns the settings for a new group: the Q_Key that IPoIB uses, and
// the partition that an IPoIB MGID names, or else the port's default.
func Defaults(p *fabric.Port, mgid attrs.GID) sa.Group {
	const (
		ipoibQKey     = 0x0b1b
		ipv4Signature = 0x401b
		ipv6Signature = 0x601b
	)
	settings := sa.Group{QKey: ipoibQKey, PKey: p.DefaultPKey() | attrs.FullMember}
	signature := binary.BigEndian.Uint16(mgid[2:])
	if signature == ipv4Signature || signature == ipv6Signature {
		settings.PKey = attrs.PKey(binary.BigEndian.Uint16(mgid[4:]))
	}
	return settings
}

// Join asks for an end port's membership of a group, which is made with these
// settings if there is none. Unless they are exact, it takes a group's own.
func (r *Registry) Join(p *fabric.Port, mgid attrs.GID, settings sa.Group, exact bool) (*Request, error) {
	if err := checkUsable(p); err != nil {
		return nil, err
	}
	if r.clients[p] == nil {
		r.clients[p] = newClient(p)
	}
	c := r.clients[p]
	if len(c.memberships) >= maxGroups {
		return nil, fmt.Errorf("%v is in %d groups already", p, maxGroups)
	}
	m := &membership{mgid: mgid, settings: settings, exact: exact}
	return c.join(m, func(err error) {
		if err == nil {
			c.forget(mgid)
			c.remember(m)
		}
	}), nil
}

// Leave ends a membership. The port gives it up even if the SA cannot be told.
func (r *Registry) Leave(p *fabric.Port, mgid attrs.GID) (*Request, error) {
	c := r.clients[p]
	if c == nil || c.memberships[mgid] == nil {
		return nil, fmt.Errorf("%v has not joined %v", p, mgid)
	}
	request := newRequest(func(error) {})
	request.Group = c.memberships[mgid].settings
	c.forget(mgid)
	c.ask(request, sa.LeaveRequest(mgid, c.gid()), func(reply attrs.MAD) { request.finish(refusal(reply)) })
	return request, nil
}

func checkUsable(p *fabric.Port) error {
	state := p.State()
	if state.State != attrs.Active || state.SMLID == 0 {
		return fmt.Errorf("%v is not Active under a subnet manager", p)
	}
	return nil
}

func (c *client) remember(m *membership) {
	c.memberships[m.mgid] = m
	c.port.NoteGroup(m.mgid, m.settings.MLID)
}

func (c *client) forget(mgid attrs.GID) {
	if m := c.memberships[mgid]; m != nil {
		m.stop()
	}
	delete(c.memberships, mgid)
	c.port.NoteGroup(mgid, 0)
}

func (c *client) forgetAll() {
	for mgid := range c.memberships {
		c.forget(mgid)
	}
}

func (m *membership) stop() {
	m.retry.Stop()
	m.request.Cancel()
}

// join first offers the settings, as IPoIB does, since a bare join of a group
// that does not exist is an error in the manager's log.
func (c *client) join(m *membership, finished func(error)) *Request {
	request := newRequest(finished)
	m.request = request
	accept := func(reply attrs.MAD) {
		settings, ok := sa.JoinedGroup(reply)
		if !ok {
			request.finish(refusal(reply))
			return
		}
		m.settings = settings
		request.Group = settings
		request.finish(nil)
	}
	c.ask(request, sa.CreateRequest(m.mgid, c.gid(), m.settings), func(first attrs.MAD) {
		if first.Status() == attrs.StatusOK || m.exact {
			accept(first)
			return
		}
		c.ask(request, sa.JoinRequest(m.mgid, c.gid()), accept)
	})
	return request
}

// A rejoin is tried again after a pause that doubles. The manager asks for it
// while it hands out LIDs, before there may be a route to the SA.
const (
	firstPause   = 20 * time.Millisecond
	longestPause = 16 * time.Second
)

func (c *client) rejoinAll() {
	for _, m := range c.memberships {
		m.stop()
		c.rejoinAfter(m, firstPause)
	}
}

func (c *client) rejoinAfter(m *membership, pause time.Duration) {
	m.retry = c.port.Node.Fabric.After(pause, func() { c.rejoin(m, min(2*pause, longestPause)) })
}

func (c *client) rejoin(m *membership, nextPause time.Duration) {
	if checkUsable(c.port) != nil {
		c.rejoinAfter(m, min(nextPause, time.Second))
		return
	}
	c.join(m, func(err error) {
		if err == nil {
			c.remember(m)
		} else if !errors.Is(err, errCancelled) {
			c.rejoinAfter(m, nextPause)
		}
	})
}
