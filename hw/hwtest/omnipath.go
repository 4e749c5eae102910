package hwtest

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// opaPowerOn checks what opa-fm would quarantine a node for, or leave it out.
func (s suite) opaPowerOn() {
	for t, size := range s.info.Tables() {
		if t.Kind != hw.LinkSettings {
			continue
		}
		settings, p := (*stl.PortInfo)(s.read(t, 0, size)), s.port(t.Port)
		if settings.PacketFormatsSupported() == 0 || t.Port != 0 && settings.OverallBufferSpace() == 0 {
			s.Errorf("port %d has no packet format or no receive buffer", t.Port)
		}
		if p.MTUCap < attrs.MTU2048 {
			s.Errorf("port %d has MTUCap %v, too small for an SMP", t.Port, p.MTUCap)
		}
		if want := s.node().GUID&^(3<<30) | attrs.GUID(t.Port-1)<<30; s.info.Type == attrs.CA && p.GUID != want {
			s.Errorf("port %d has GUID %v, want %v", t.Port, p.GUID, want)
		}
	}
}

func (s suite) scrambleOPA(n attrs.PortNum, p *hw.Port) {
	p.InitReason = stl.InitReason(s.bits(4))
	if n != 0 {
		p.LID, p.LMC = s.lid(), s.bits(4)
		p.DowngradeEnabled = p.WidthSupported & attrs.Width(s.bits(8))
		p.ActiveOptimize, p.LED = s.bits(1) == 1, s.flag(hw.LED)
	}
}

// opaLink checks what the last port knows of its link, before and after a bounce.
func (s suite) opaLink() {
	if !s.info.Has(hw.OmniPath) {
		return
	}
	n := s.info.NumPorts
	s.SetLink(n, true)
	s.linkChanges(n, attrs.Init)
	s.command(n, hw.StartConfiguration, attrs.Init)
	if p := s.port(n); p.NeighborGUID == 0 || !p.ConfigurationStarted {
		s.Errorf("after StartConfiguration the link is %+v", p.OPALink)
	}
	s.command(n, hw.Disable, attrs.Down)
	if p := s.port(n); p.NeighborGUID != 0 || p.ConfigurationStarted || p.DownReason == 0 {
		s.Errorf("after Disable the link is %+v", p.OPALink)
	}
	s.command(n, hw.ClearDownReason, attrs.Down)
	s.command(n, hw.ClearNeighborDownReason, attrs.Down)
	if p := s.port(n); p.DownReason != 0 || p.NeighborDownReason != 0 {
		s.Errorf("the cleared reasons are %v and %v", p.DownReason, p.NeighborDownReason)
	}
}
