package hwtest

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// opaPowerOn checks what opa-fm would quarantine a node for, or leave it out.
func (s suite) opaPowerOn(n attrs.PortNum) {
	settings := (*stl.PortInfo)(s.read(hw.Table{Kind: hw.LinkSettings, Port: n}, 0, len(stl.PortInfo{})))
	if settings.PacketFormatsSupported() == 0 {
		s.Errorf("port %d has no packet format", n)
	}
	if n != 0 && settings.OverallBufferSpace() == 0 {
		s.Errorf("port %d has no receive buffer", n)
	}
	p := s.port(n)
	if p.MTUCap < attrs.MTU2048 {
		s.Errorf("port %d has MTUCap %v, too small for an SMP", n, p.MTUCap)
	}
	if s.info.Type != attrs.CA {
		return
	}
	const portShift = 30 // bits 31 and 30 of a GUID number an adapter's ports
	want := s.node().GUID&^(3<<portShift) | attrs.GUID(n-1)<<portShift
	if p.GUID != want {
		s.Errorf("port %d has GUID %v, want %v", n, p.GUID, want)
	}
}

func (s suite) scrambleOPA(n attrs.PortNum, p *hw.Port) {
	p.InitReason = stl.InitReason(s.bits(4))
	if n != 0 {
		p.LID = s.lid()
		p.LMC = s.bits(4)
		p.DowngradeEnabled = p.WidthSupported & attrs.Width(s.bits(8))
		p.ActiveOptimize = s.bits(1) == 1
		p.LED = s.flag(hw.LED)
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
