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
	attached bool        // this process has put its program on it
	dropDue  bool        // a command has dropped the link, and the netdev has not shown it yet
}

// noteLinks has the next NextEvent look at the netdevs. Any goroutine may call it.
func (s *Switch) noteLinks() {
	s.linksChanged.Store(true)
	s.ready.Notify()
}

// keepFollowingLinks is followLinks for a switch in service. It tries again
// after an error, which it logs once.
func (s *Switch) keepFollowingLinks() {
	err := s.followLinks()
	if err == nil {
		s.lastLinkError = ""
		return
	}
	s.watcher.Retry()
	if err.Error() != s.lastLinkError {
		s.lastLinkError = err.Error()
		s.log.Error("a port cannot follow its netdev; trying again", "err", err)
	}
}

func (s *Switch) followLinks() error {
	var all error
	for n := attrs.PortNum(1); n <= s.info.NumPorts; n++ {
		if err := s.follow(n); err != nil {
			all = errors.Join(all, fmt.Errorf("port %d: %w", n, err))
		}
	}
	return all
}

// follow brings port n in line with its netdev.
func (s *Switch) follow(n attrs.PortNum) error {
	if err := s.finishDrop(n); err != nil {
		return err
	}
	link, err := encap.FindCable(s.cables[n].name)
	if netdev.LookupFailed(err) {
		return err // the kernel goes on forwarding, so the port stays as it is
	}
	if errors.Is(err, netdev.ErrMissing) {
		err = nil // a cable that was pulled
	}
	if err := s.checkFilter(n, link.Index); err != nil {
		return err
	}
	if plugError := s.plug(n, link.Index); plugError != nil {
		link = netdev.Link{}
		err = fmt.Errorf("netdev %q: %w", s.cables[n].name, plugError)
	}
	return errors.Join(err, s.train(n, link))
}

// checkFilter notices that port n's program has gone from its netdev.
func (s *Switch) checkFilter(n attrs.PortNum, index int) error {
	cable := &s.cables[n]
	if !cable.attached || index != cable.link.Index {
		return nil
	}
	held, err := tc.Switch.Holds(index, s.filter)
	if err != nil {
		return err
	}
	if !held {
		s.log.Warn("a port's tc filter was removed; putting it back", "port", n, "netdev", cable.name)
		cable.attached = false
	}
	return nil
}

// plug puts the program on the netdev that now has port n's name, unless it is
// there. The index is 0 if no netdev has that name.
func (s *Switch) plug(n attrs.PortNum, index int) error {
	cable := &s.cables[n]
	isNew := index != cable.link.Index
	if cable.attached && !isNew {
		return nil
	}
	cable.attached = false
	if isNew {
		if err := s.unplug(n); err != nil {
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
	cable.attached = true
	if !isNew {
		return nil
	}
	return netdev.SetUp(index, s.isEnabled(n))
}

// unplug takes the program off port n's former netdev, unless a rename has given
// that to another port.
func (s *Switch) unplug(n attrs.PortNum) error {
	index := s.cables[n].link.Index
	var owner uint32
	err := s.objects.PortOfIfindex.Lookup(uint32(index), &owner)
	if err != nil || owner != uint32(n) {
		return nil
	}
	return errors.Join(s.objects.PortOfIfindex.Delete(uint32(index)), tc.Switch.Detach(index))
}

// train takes port n down or up, as a new look at its netdev calls for.
func (s *Switch) train(n attrs.PortNum, link netdev.Link) error {
	cable := &s.cables[n]
	p, _ := s.base.Port(n)
	wasUp := p.Phys == attrs.LinkUp
	if link == cable.link && wasUp == link.Running {
		return nil
	}
	mtu := encap.MTU(link.MTU)
	lost := wasUp && (!link.Running || link.Interrupted(cable.link) || mtu != p.MTUCap)
	if lost {
		p.State = attrs.Down
		p.Phys = p.DownDefault
		s.own[n].linkDowned++
	}
	// Carrier stands for a partner that polls, so it wakes a sleeping port too.
	trained := link.Running && p.Phys != attrs.LinkUp && p.Phys != attrs.Disabled
	if trained {
		p.State = attrs.Init
		p.Phys = attrs.LinkUp
		p.MTUCap = mtu
		p.NeighborMTU = min(p.NeighborMTU, mtu)
	}
	cable.link = link
	s.base.UpdatePort(n, func(now *hw.Port) { *now = p })
	if !lost && !trained {
		return s.storePort(n)
	}
	s.base.UpdateNode(func(node *hw.Node) { node.PortStateChange = true })
	s.base.Raise(hw.Event{Kind: hw.LinkChanged, Port: n})
	return errors.Join(s.storeNode(), s.storePort(n))
}

// finishDrop shows port n's partner a drop of the link that is due.
func (s *Switch) finishDrop(n attrs.PortNum) error {
	cable := &s.cables[n]
	if !cable.dropDue {
		return nil
	}
	if cable.link.Index != 0 {
		if err := netdev.DropLink(cable.link.Index, s.isEnabled(n)); err != nil {
			return fmt.Errorf("netdev %q: %w", cable.name, err)
		}
	}
	cable.dropDue = false
	return s.storePort(n)
}

func (s *Switch) isEnabled(n attrs.PortNum) bool {
	p, _ := s.base.Port(n)
	return p.Phys != attrs.Disabled
}
