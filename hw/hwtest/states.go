package hwtest

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// portStates walks the last port through its life.
func (s suite) portStates() {
	n := s.info.NumPorts
	s.SetLink(n, true)
	s.linkChanges(n, attrs.Init)
	p := s.port(n)
	if p.Phys != attrs.LinkUp || p.WidthActive&p.WidthEnabled == 0 || p.SpeedActive&p.SpeedEnabled == 0 {
		s.Errorf("trained port is %v at %v %v", p.Phys, p.WidthActive, p.SpeedActive)
	}
	s.command(n, hw.Arm, attrs.Armed)
	s.command(n, hw.Activate, attrs.Active)
	s.must(s.Device.SetPort(n, p.PortConfig))
	if got := s.port(n).State; got != attrs.Active {
		s.Errorf("SetPort moved an Active port to %v", got)
	}
	if !s.lacks(n, hw.Disable) {
		s.disableAndEnable(n)
	}
	s.SetLink(n, false)
	s.linkChanges(n, attrs.Down)
}

func (s suite) disableAndEnable(n attrs.PortNum) {
	s.command(n, hw.Disable, attrs.Down)
	if got := s.port(n).Phys; got != attrs.Disabled {
		s.Errorf("disabled port is %v", got)
	}
	if s.node().PortStateChange {
		s.Error("a command latched PortStateChange")
	}
	s.must(s.Device.Control(n, hw.Poll))
	s.SetLink(n, true)
	s.linkChanges(n, attrs.Init)
}

func (s suite) command(n attrs.PortNum, c hw.Command, want attrs.PortState) {
	s.Helper()
	s.must(s.Device.Control(n, c))
	if got := s.port(n).State; got != want {
		s.Fatalf("after command %d the port is %v, want %v", c, got, want)
	}
}

// linkChanges waits for a state and its event, and clears the switch's latch.
func (s suite) linkChanges(n attrs.PortNum, want attrs.PortState) {
	s.Helper()
	seen := false
	eventually(s.T, "LinkChanged and state "+want.String(), func() bool {
		e, more := s.Device.NextEvent()
		if more && e.Kind == hw.LinkChanged && e.Port == n {
			seen = true
		}
		return seen && !more && s.port(n).State == want
	})
	if failer, ok := hw.As[hw.EventFailer](s.Device); ok {
		s.must(failer.EventErr())
	}
	if s.info.Type != attrs.Switch {
		return
	}
	if !s.node().PortStateChange {
		s.Error("a link change did not latch PortStateChange")
	}
	s.must(s.Device.Control(0, hw.ClearPortStateChange))
	if s.node().PortStateChange {
		s.Error("PortStateChange did not clear")
	}
}
