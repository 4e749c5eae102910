package check

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

var stateChecks = []check{
	{
		name:   "state.refuses-init",
		rule:   "only training leads to Init, so a Set of it is refused",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkSetToInit,
	},
	{
		name:   "state.refuses-link-up",
		rule:   "a Set of the physical state LinkUp is refused; ibsim takes it",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkSetToLinkUp,
	},
	{
		name:   "state.cycle",
		rule:   "Down leads through training to Init, and only Armed leads on to Active",
		source: "qib_set_linkstate in Linux's qib; osm_link_mgr.c in opensm",
		run:    checkStateCycle,
	},
	{
		name:   "state.disable",
		rule:   "Disabled keeps a link down until Polling is set",
		source: "subn_set_portinfo in Linux's qib; ibportstate.c in rdma-core",
		run:    checkDisable,
	},
}

// findSpareLink picks a link of a switch that the way to it does not use: one to
// an adapter if it can, since that carries the least.
func findSpareLink(s *subject) *survey.Port {
	if !s.node.IsSwitch() {
		return nil
	}
	var spare *survey.Port
	for _, port := range s.ports() {
		far := port.Neighbor
		if far == nil || !port.Known || !far.Known || port.Number == s.node.Arrival {
			continue
		}
		if far.Node == s.node || len(s.route) == attrs.MaxHops {
			continue
		}
		if !far.Node.IsSwitch() {
			return port
		}
		spare = port
	}
	return spare
}

func (s *subject) needSpareLink() error {
	if s.writer.spare == nil {
		return skip("the target has no link but the one that leads to it")
	}
	if s.writer.manager != nil {
		return skip("a running subnet manager would bring the link up meanwhile")
	}
	return nil
}

// claimSpareLink writes both ends of the spare link into the journal.
func (s *subject) claimSpareLink() (*survey.Port, error) {
	if err := s.needSpareLink(); err != nil {
		return nil, err
	}
	port := s.writer.spare
	if err := s.tryWriting(port.Neighbor); err != nil {
		return nil, skip("the spare link's other end takes no Set, so it could not be brought back")
	}
	for _, end := range []*survey.Port{port, port.Neighbor} {
		if _, err := s.prepare(portEdit(end, "")); err != nil {
			return nil, err
		}
	}
	return port, nil
}

func checkSetToInit(s *subject) error {
	change := func(p *attrs.PortInfo) { p.SetPortState(attrs.Init) }
	return checkRefusedField(s, s.linkPort(), "with PortState Init", change, (*attrs.PortInfo).PortState)
}

func checkSetToLinkUp(s *subject) error {
	port := s.linkPort()
	if port.Phys != attrs.LinkUp {
		return skip("the port has no link")
	}
	change := func(p *attrs.PortInfo) { p.SetPhysState(attrs.LinkUp) }
	err := checkRefusedField(s, port, "with PortPhysicalState LinkUp", change, (*attrs.PortInfo).PhysState)
	s.writer.takesAnyPhysState = err != nil
	return err
}

// moveTo sets a state, and waits until the port shows the one that should follow.
func (s *subject) moveTo(port *survey.Port, state attrs.PortState, phys attrs.PhysState, want attrs.PortState) error {
	remark := fmt.Sprintf("with PortState %v and PortPhysicalState %v", state, phys)
	set, err := s.mustSetPort(port, remark, func(p *attrs.PortInfo) {
		p.SetPortState(state)
		p.SetPhysState(phys)
	})
	if err != nil {
		return err
	}
	patience := s.client.Options().Timeout
	if want == attrs.Init {
		patience = trainingPatience
	}
	return s.awaitState(set, want, patience)
}

func (s *subject) awaitState(set portSet, want attrs.PortState, patience time.Duration) error {
	var now *attrs.PortInfo
	arrived, err := poll(s.ctx, patience, func() (bool, error) {
		var err error
		now, err = s.readPort(set.port)
		return err == nil && now.PortState() == want, err
	})
	if err == nil && !arrived {
		return fail(set.request, fmt.Sprint("the port to be ", want), "%v/%v after %v", now.PortState(), now.PhysState(), patience)
	}
	return err
}

func checkStateCycle(s *subject) error {
	port, err := s.claimSpareLink()
	if err != nil {
		return err
	}
	if err := s.moveTo(port, attrs.Down, 0, attrs.Init); err != nil {
		return err
	}
	change := func(p *attrs.PortInfo) { p.SetPortState(attrs.Active) }
	shortcut := checkRefusedField(s, port, "with PortState Active, in Init", change, (*attrs.PortInfo).PortState)
	if shortcut != nil && !isWarning(shortcut) {
		return shortcut
	}
	for _, end := range []*survey.Port{port, port.Neighbor} {
		if err := s.moveTo(end, attrs.Armed, 0, attrs.Armed); err != nil {
			return err
		}
	}
	if err := s.moveTo(port, attrs.Active, 0, attrs.Active); err != nil {
		return err
	}
	return shortcut
}

func checkDisable(s *subject) error {
	// Long enough for a link that wrongly goes on polling to show it.
	const staysDown = 200 * time.Millisecond
	if s.writer.takesAnyPhysState {
		return skip("the agent does not check physical states, so the link might not come back")
	}
	port, err := s.claimSpareLink()
	if err != nil {
		return err
	}
	set, err := s.mustSetPort(port, "with PortPhysicalState Disabled", func(p *attrs.PortInfo) { p.SetPhysState(attrs.Disabled) })
	if err != nil {
		return err
	}
	if err := s.awaitState(set, attrs.Down, s.client.Options().Timeout); err != nil {
		return err
	}
	if err := pause(s.ctx, staysDown); err != nil {
		return err
	}
	now, err := s.readPort(port)
	if err != nil {
		return err
	}
	if now.PhysState() != attrs.Disabled {
		return fail(set.request, "the port to stay Disabled", "%v", now.PhysState())
	}
	return s.moveTo(port, 0, attrs.Polling, attrs.Init)
}
