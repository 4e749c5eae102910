package softswitch

import (
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
)

// cable is a port's netdev.
type cable struct {
	name     string
	link     netdev.Link // as last seen; zero if there is none
	attached bool        // this process's program is on it
}

// noteLinks has the next NextEvent look at the netdevs. Any goroutine may call it.
func (s *Switch) noteLinks() {
	s.linksChanged.Store(true)
	s.bell.Ring()
}

func (s *Switch) followLinks() (err error) {
	for n := attrs.PortNum(1); n <= s.info.NumPorts; n++ {
		err = errors.Join(err, s.follow(n))
	}
	return err
}

// follow brings port n in line with its netdev.
func (s *Switch) follow(n attrs.PortNum) error {
	c := &s.cables[n]
	before, _ := s.base.Port(n)
	link, err := encap.FindCable(c.name)
	if errors.Is(err, netdev.ErrMissing) {
		err = nil // a cable that was pulled
	}
	if !c.attached || link.Index != c.link.Index {
		if failed := s.plug(n, link.Index, before.Phys != attrs.Disabled); failed != nil {
			link, err = netdev.Link{}, fmt.Errorf("netdev %q: %w", c.name, failed)
		}
	}
	if link == c.link && (before.Phys == attrs.LinkUp) == link.Running {
		return err
	}
	p := before
	lost := p.Phys == attrs.LinkUp && (!link.Running || link.Index != c.link.Index ||
		link.CarrierChanges != c.link.CarrierChanges || encap.MTU(link.MTU) != p.MTUCap)
	if lost {
		p.State, p.Phys = attrs.Down, p.DownDefault
	}
	// Carrier stands for a partner that polls, so it wakes a sleeping port too.
	trained := link.Running && p.Phys != attrs.LinkUp && p.Phys != attrs.Disabled
	if trained {
		p.State, p.Phys, p.MTUCap = attrs.Init, attrs.LinkUp, encap.MTU(link.MTU)
		p.NeighborMTU = min(p.NeighborMTU, p.MTUCap)
	}
	c.link = link
	s.base.UpdatePort(n, func(now *hw.Port) { *now = p })
	if lost || trained {
		s.base.UpdateNode(func(node *hw.Node) { node.PortStateChange = true })
		s.base.Raise(hw.Event{Kind: hw.LinkChanged, Port: n})
		err = errors.Join(err, s.storeNode())
	}
	return errors.Join(err, s.storePort(n))
}

// plug moves the program to the netdev that now has port n's name, if any does.
func (s *Switch) plug(n attrs.PortNum, index int, enabled bool) error {
	c := &s.cables[n]
	c.attached = false
	isNew := index != c.link.Index
	var owner uint32
	if old := uint32(c.link.Index); isNew && s.objects.PortOfIfindex.Lookup(old, &owner) == nil && owner == uint32(n) {
		if err := errors.Join(s.objects.PortOfIfindex.Delete(old), tc.Switch.Detach(int(old))); err != nil {
			return err
		}
	}
	if index == 0 {
		return nil
	}
	if err := s.objects.PortOfIfindex.Put(uint32(index), uint32(n)); err != nil {
		return err
	}
	if err := tc.Switch.Attach(index, s.objects.Forward, s.filter); err != nil {
		return err
	}
	if c.attached = true; isNew {
		return netdev.SetUp(index, enabled)
	}
	return nil
}

// dropLink sets port n's netdev down, which is how its partner learns of it.
func (s *Switch) dropLink(n attrs.PortNum, trainAgain bool) error {
	index := s.cables[n].link.Index
	if index == 0 {
		return nil
	}
	defer s.noteLinks()
	if err := netdev.SetUp(index, false); err != nil || !trainAgain {
		return err
	}
	return netdev.SetUp(index, true)
}
