package hwtest

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// rounds of random values make it unlikely that a stuck or shared bit hides.
const rounds = 12

// bits returns n random bits.
func (s suite) bits(n int) uint8 { return uint8(s.random.UintN(1 << n)) }

// flag returns a random value for a setting that needs feature f.
func (s suite) flag(f hw.Features) bool { return s.info.Has(f) && s.bits(1) == 1 }

func (s suite) fill(data []byte) {
	for i := range data {
		data[i] = s.bits(8)
	}
}

// lid returns a random LID below the last unicast one.
func (s suite) lid() attrs.LID { return attrs.LID(s.random.Uint32N(uint32(attrs.MaxUnicastLID))) }

func (s suite) nodeConfig() {
	for range rounds {
		want := s.node()
		s.scrambleNode(&want.NodeConfig)
		want.NodeConfig = s.nodeSettings().store(want.NodeConfig)
		if got := s.node(); got != want {
			s.Fatalf("node reads back as\n%+v, want\n%+v", got, want)
		}
	}
}

// scrambleNode gives random values to the settings that the agent writes.
func (s suite) scrambleNode(c *hw.NodeConfig) {
	c.LED = s.flag(hw.LED)
	if s.info.Has(hw.SetDescription) {
		s.fill(c.Description[:])
	}
	if s.info.LinearCap > 0 {
		c.LinearTop = attrs.LID(s.random.Uint32N(s.info.LinearCap))
	}
	if s.info.MulticastCap > 0 {
		c.MulticastTop = attrs.FirstMulticastLID + attrs.LID(s.random.Uint32N(s.info.MulticastCap))
	}
	if s.info.Type == attrs.Switch {
		c.DefaultPort = attrs.PortNum(s.bits(8))
		c.DefaultMulticastPrimaryPort = attrs.PortNum(s.bits(8))
		c.DefaultMulticastNotPrimaryPort = attrs.PortNum(s.bits(8))
		c.LifeTime = s.bits(5)
	}
	if s.info.PortGroupCap > 0 {
		const reservedBits = 0x000f
		c.PortGroupTop = s.bits(8) % s.info.PortGroupCap
		c.AdaptiveRouting = uint16(s.random.Uint32()) &^ reservedBits
	}
}

// portConfig writes every port before it reads any, to catch ports that share state.
func (s suite) portConfig() {
	for range rounds {
		want := map[attrs.PortNum]hw.Port{}
		for n := range s.info.Ports() {
			p := s.port(n)
			s.scramblePort(n, &p)
			p.PortConfig = s.portSettings(n).store(p.PortConfig)
			want[n] = p
		}
		for n := range s.info.Ports() {
			if got := s.port(n); got != want[n] {
				s.Fatalf("port %d reads back as\n%+v, want\n%+v", n, got, want[n])
			}
		}
	}
}

// scramblePort gives random values to the settings that the agent writes on port n.
func (s suite) scramblePort(n attrs.PortNum, p *hw.Port) {
	if n == s.info.EndPort(n) {
		s.scrambleEndPort(n, p)
	} else {
		s.scrambleExternalPort(p)
	}
	if s.info.Has(hw.OmniPath) {
		s.scrambleOPA(n, p)
	}
	if s.info.HasLink(n) {
		s.scrambleLink(p)
	}
}

func (s suite) scrambleEndPort(n attrs.PortNum, p *hw.Port) {
	p.MKey = attrs.MKey(s.random.Uint64())
	p.Prefix = attrs.Prefix(s.random.Uint64())
	p.LID = 1 + s.lid()
	p.SMLID = 1 + s.lid()
	p.MKeyLease = uint16(s.random.Uint32())
	p.MKeyProtect = s.bits(2)
	p.SMSL = s.bits(4)
	p.SubnetTimeout = s.bits(5)
	p.InitTypeReply = s.bits(3)
	p.MulticastPKeyTrapSuppression = s.bits(2)
	if s.info.HasLink(n) {
		p.LMC = s.bits(3)
	}
}

func (s suite) scrambleExternalPort(p *hw.Port) {
	p.HOQLife = s.bits(5)
	p.VLStallCount = s.bits(3)
	p.EnforceInbound = s.flag(hw.EnforceInbound)
	p.EnforceOutbound = s.flag(hw.EnforceOutbound)
	p.FilterRawInbound = s.flag(hw.FilterRawInbound)
	p.FilterRawOutbound = s.flag(hw.FilterRawOutbound)
}

func (s suite) scrambleLink(p *hw.Port) {
	// The lowest supported bit stays enabled, since 0 would mean "no change".
	p.WidthEnabled = p.WidthSupported & (attrs.Width(s.bits(8)) | -p.WidthSupported&p.WidthSupported)
	p.SpeedEnabled = p.SpeedSupported & (attrs.Speed(s.random.Uint32()) | -p.SpeedSupported&p.SpeedSupported)
	p.DownDefault = attrs.Sleep + attrs.PhysState(s.bits(1))
	p.NeighborMTU = 1 + attrs.MTU(s.bits(8))%p.MTUCap
	p.OperationalVLs = 1 + attrs.VLs(s.bits(8))%p.VLCap
	p.VLHighLimit = s.bits(8)
	p.PhyErrorLimit = s.bits(4)
	p.OverrunLimit = s.bits(4)
}
