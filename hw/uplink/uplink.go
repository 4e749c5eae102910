// Package uplink is the far end of a cable to a soft switch's port or to an rxe
// device: it carries datagrams over a netdev.
package uplink

import (
	"errors"
	"fmt"
	"sync"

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
	// Receive gets each datagram that arrives, and must not keep it.
	Receive func(*attrs.Datagram)
	// CarrierChanged is called after each change of Carrier that SetEnabled
	// did not make at once.
	CarrierChanged func()
}

// Cable is safe for concurrent use.
type Cable struct {
	config  Config
	socket  *netdev.Socket
	closers closers.List

	mu      sync.Mutex
	link    netdev.Link // as last seen; zero if the netdev is gone
	carrier bool
	dropped uint64
}

// Open plugs a cable in. The netdev must exist now, but may go and return later.
func Open(config Config) (*Cable, error) {
	c := &Cable{config: config}
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	go c.receive()
	return c, nil
}

func (c *Cable) open() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	link, err := encap.FindCable(c.config.Netdev)
	if err != nil {
		return err
	}
	if c.socket, err = netdev.OpenSocket(); c.closers.Keep(c.socket, err) != nil {
		return err
	}
	if err := c.closers.Keep(netdev.Claim(c.config.Netdev)); err != nil {
		return err
	}
	if err := c.closers.Keep(netdev.Watch(c.follow)); err != nil {
		return err
	}
	if err := c.plug(link.Index); err != nil {
		return fmt.Errorf("netdev %q: %w; this needs root, or CAP_NET_ADMIN", c.config.Netdev, err)
	}
	c.link, err = encap.FindCable(c.config.Netdev)
	c.carrier = c.link.Running
	return err
}

func (c *Cable) plug(index int) error {
	if c.config.RoCE {
		return c.socket.Listen(index, encap.TypeIPv6)
	}
	return errors.Join(c.socket.Listen(index, encap.TypeIB), netdev.SetUp(index, true))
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
	link, err := encap.FindCable(c.config.Netdev)
	if err == nil && link.Index != c.link.Index && c.plug(link.Index) != nil {
		link = netdev.Link{}
	}
	had, interrupted := c.carrier, link.Index != c.link.Index || link.CarrierChanges != c.link.CarrierChanges
	c.link, c.carrier = link, link.Running && (!had || !interrupted)
	return c.carrier != had
}

// Carrier reports whether the far end is there.
func (c *Cable) Carrier() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.carrier
}

// MTU returns the largest MTU that the netdev can carry.
func (c *Cable) MTU() attrs.MTU {
	c.mu.Lock()
	defer c.mu.Unlock()
	return encap.MTU(c.link.MTU)
}

// SetEnabled drops the link, so that a soft switch sees it, and lets it come
// back if on is set. It does nothing on RoCE.
func (c *Cable) SetEnabled(on bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.RoCE || c.link.Index == 0 {
		return nil
	}
	if err := netdev.SetUp(c.link.Index, false); err != nil {
		return err
	}
	if c.carrier = false; !on {
		return nil
	}
	return netdev.SetUp(c.link.Index, true)
}

// Send never blocks.
func (c *Cable) Send(d *attrs.Datagram) error {
	c.mu.Lock()
	link := c.link
	c.mu.Unlock()
	if c.config.RoCE {
		return c.socket.Send(link.Index, encap.AppendRoCE(nil, encap.LinkLocal(link.MAC, link.EUI64()), encap.AllNodes, *d))
	}
	return c.socket.Send(link.Index, encap.AppendIB(nil, link.MAC, d))
}

// Dropped returns how many of a soft switch's frames held no sound datagram.
// RoCE shares its netdev, so there anything but an SMP is simply not ours.
func (c *Cable) Dropped() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dropped
}

func (c *Cable) receive() {
	buffer := make([]byte, 2*encap.PacketSize(attrs.MTU4096))
	for {
		frame, err := c.socket.Receive(buffer)
		if err != nil {
			return
		}
		var d attrs.Datagram
		switch {
		case c.config.RoCE:
			if from, _, err := encap.ParseRoCE(frame, &d); err == nil && d.DestQP == 0 && from.IP.IsLinkLocalUnicast() {
				c.config.Receive(&d)
			}
		case encap.ParseIB(frame, &d) == nil:
			c.config.Receive(&d)
		default:
			c.mu.Lock()
			c.dropped++
			c.mu.Unlock()
		}
	}
}
