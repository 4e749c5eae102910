// Package uplink is the far end of a cable to a soft switch's port or to an rxe
// device: it carries datagrams over a netdev.
package uplink

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/internal/closers"
)

// Config describes a cable. Its functions are called from other goroutines.
type Config struct {
	Netdev string
	// RoCE chooses the frames of an rxe device over those of a soft switch. The
	// netdev may then have other work, so it is never set up or down.
	RoCE bool
	// Receive gets each datagram that arrives, and must not keep it. A call for
	// an SMP may overlap one for another packet.
	Receive func(*attrs.Datagram)
	// CarrierChanged is called after each change of Carrier that SetEnabled
	// did not make at once.
	CarrierChanged func()
}

// Cable is safe for concurrent use.
type Cable struct {
	config Config
	// SMPs have a socket of their own, so that a flood of other packets neither
	// crowds them out nor keeps them waiting.
	smps    *netdev.Socket
	others  *netdev.Socket
	closers closers.List
	dropped atomic.Uint64

	mu      sync.Mutex
	watcher *netdev.Watcher
	link    netdev.Link // as last seen; zero if the netdev is gone
	carrier bool
	enabled bool
	dropDue bool // SetEnabled has not yet reached the netdev
}

// Open plugs a cable in. The netdev must exist now, but may go and return later.
func Open(config Config) (*Cable, error) {
	c := &Cable{config: config, enabled: true}
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	go c.receive(c.smps)
	go c.receive(c.others)
	return c, nil
}

func (c *Cable) open() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	link, err := encap.FindCable(c.config.Netdev)
	if err != nil {
		return err
	}
	c.smps, err = c.openSocket(true)
	if err != nil {
		return err
	}
	c.others, err = c.openSocket(false)
	if err != nil {
		return err
	}
	if err := c.closers.Keep(netdev.Claim(c.config.Netdev)); err != nil {
		return err
	}
	c.watcher, err = netdev.Watch(c.follow)
	if err != nil {
		return err
	}
	c.closers.Add(c.watcher)
	if err := c.plug(link.Index); err != nil {
		return fmt.Errorf("netdev %q: %w; this needs root, or CAP_NET_ADMIN", c.config.Netdev, err)
	}
	c.link, err = encap.FindCable(c.config.Netdev)
	c.carrier = c.link.Running
	return err
}

func (c *Cable) openSocket(forSMPs bool) (*netdev.Socket, error) {
	socket, err := netdev.OpenSocket()
	if err != nil {
		return nil, err
	}
	c.closers.Add(socket)
	if c.config.RoCE {
		return socket, socket.Filter(encap.SMPOverRoCE, forSMPs)
	}
	return socket, socket.Filter(encap.SMPOverIB, forSMPs)
}

// plug listens on a netdev, and sets a new one up. It listens again even on the
// same netdev, which may have been to another namespace and back.
func (c *Cable) plug(index int) error {
	etherType := uint16(encap.TypeIB)
	if c.config.RoCE {
		etherType = encap.TypeIPv6
	}
	if err := errors.Join(c.smps.Listen(index, etherType), c.others.Listen(index, etherType)); err != nil {
		return err
	}
	if c.config.RoCE || index == c.link.Index {
		return nil
	}
	return netdev.SetUp(index, c.enabled)
}

// Close unplugs the cable.
func (c *Cable) Close() error { return c.closers.Close() }

// follow reports a loss of carrier even if it is over.
func (c *Cable) follow() {
	for c.step() {
		c.config.CarrierChanged()
	}
}

// step moves Carrier one change towards the netdev's, if there is one to make.
func (c *Cable) step() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watcher == nil || c.finishDrop() != nil {
		return false
	}
	link, err := encap.FindCable(c.config.Netdev)
	if netdev.LookupFailed(err) {
		c.watcher.Retry()
		return false
	}
	if err == nil && c.plug(link.Index) != nil {
		c.watcher.Retry()
		link = netdev.Link{}
	}
	had := c.carrier
	c.carrier = link.Running
	if had && link.Interrupted(c.link) {
		c.carrier = false
	}
	c.link = link
	return c.carrier != had
}

// Carrier reports whether the far end is there.
func (c *Cable) Carrier() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.carrier
}

// MTU returns the largest MTU that the netdev can carry.
func (c *Cable) MTU() attrs.MTU { return encap.MTU(c.currentLink().MTU) }

func (c *Cable) currentLink() netdev.Link {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.link
}

// SetEnabled drops the link, so that a soft switch sees it, and lets it come
// back if on is set. After an error the cable goes on trying by itself. It does
// nothing on RoCE.
func (c *Cable) SetEnabled(on bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.RoCE {
		return nil
	}
	c.enabled = on
	c.carrier = false
	c.dropDue = c.link.Index != 0
	return c.finishDrop()
}

func (c *Cable) finishDrop() error {
	if !c.dropDue {
		return nil
	}
	if err := netdev.DropLink(c.link.Index, c.enabled); err != nil {
		c.watcher.Retry()
		return err
	}
	c.dropDue = false
	return nil
}

// Send never blocks.
func (c *Cable) Send(d *attrs.Datagram) error {
	link := c.currentLink()
	socket := c.others
	if d.DestQP == 0 {
		socket = c.smps
	}
	if !c.config.RoCE {
		return socket.Send(link.Index, encap.AppendIB(nil, link.MAC, d))
	}
	from := encap.LinkLocal(link.MAC, link.EUI64())
	return socket.Send(link.Index, encap.AppendRoCE(nil, from, encap.AllNodes, *d))
}

// Dropped returns how many of a soft switch's frames held no sound datagram.
// RoCE shares its netdev, so there anything but smad's MADs is simply not ours.
func (c *Cable) Dropped() uint64 { return c.dropped.Load() }

func (c *Cable) receive(socket *netdev.Socket) {
	buffer := make([]byte, 2*encap.PacketSize(attrs.MTU4096))
	for {
		frame, err := socket.Receive(buffer)
		if err != nil {
			return
		}
		var d attrs.Datagram
		if c.parse(frame, &d) {
			c.config.Receive(&d)
		}
	}
}

// parse reports whether a frame holds a datagram for this end.
func (c *Cable) parse(frame []byte, d *attrs.Datagram) bool {
	if c.config.RoCE {
		from, _, err := encap.ParseRoCE(frame, d)
		// The kernel's own QP 1 sends no LIDs.
		hasLIDs := d.DestQP == 0 || d.DLID != 0
		return err == nil && hasLIDs && from.IP.IsLinkLocalUnicast()
	}
	if encap.ParseIB(frame, d) != nil {
		c.dropped.Add(1)
		return false
	}
	return true
}
