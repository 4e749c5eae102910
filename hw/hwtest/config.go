package hwtest

import (
	"bytes"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// rounds of random values make it unlikely that a stuck or shared bit hides.
const rounds = 12

func (s suite) bits(n int) uint8 { return uint8(s.random.UintN(1 << n)) }

func (s suite) flag(f hw.Features) bool { return s.info.Has(f) && s.bits(1) == 1 }

func (s suite) fill(data []byte) {
	for i := range data {
		data[i] = s.bits(8)
	}
}

func (s suite) nodeConfig() {
	for range rounds {
		want := s.node()
		want.LED = s.flag(hw.LED)
		if s.info.Has(hw.SetDescription) {
			s.fill(want.Description[:])
		}
		if s.info.LinearCap > 0 {
			want.LinearTop = attrs.LID(s.random.Uint32N(s.info.LinearCap))
		}
		if s.info.MulticastCap > 0 {
			want.MulticastTop = attrs.FirstMulticastLID + attrs.LID(s.random.Uint32N(s.info.MulticastCap))
		}
		if s.info.Type == attrs.Switch {
			want.DefaultPort = attrs.PortNum(s.bits(8))
			want.DefaultMulticastPrimaryPort = attrs.PortNum(s.bits(8))
			want.DefaultMulticastNotPrimaryPort = attrs.PortNum(s.bits(8))
			want.LifeTime = s.bits(5)
		}
		if s.info.PortGroupCap > 0 {
			want.PortGroupTop, want.AdaptiveRouting = s.bits(8)%s.info.PortGroupCap, uint16(s.random.Uint32())&0xfff0
		}
		s.must(s.Device.SetNode(want.NodeConfig))
		if got := s.node(); got != want {
			s.Fatalf("node reads back as\n%+v, want\n%+v", got, want)
		}
	}
}

// portConfig writes every port before it reads any, to catch ports that share state.
func (s suite) portConfig() {
	for range rounds {
		want := map[attrs.PortNum]hw.Port{}
		for n := range s.info.Ports() {
			p := s.port(n)
			s.scramble(n, &p)
			s.must(s.Device.SetPort(n, p.PortConfig))
			want[n] = p
		}
		for n := range s.info.Ports() {
			if got := s.port(n); got != want[n] {
				s.Fatalf("port %d reads back as\n%+v, want\n%+v", n, got, want[n])
			}
		}
	}
}

// scramble gives random values to the settings that the agent writes on port n.
func (s suite) scramble(n attrs.PortNum, p *hw.Port) {
	if n == s.info.EndPort(n) {
		p.MKey, p.Prefix = attrs.MKey(s.random.Uint64()), attrs.Prefix(s.random.Uint64())
		p.LID, p.SMLID = 1+s.lid(), 1+s.lid()
		p.MKeyLease, p.MKeyProtect = uint16(s.random.Uint32()), s.bits(2)
		p.SMSL, p.SubnetTimeout = s.bits(4), s.bits(5)
		p.InitTypeReply, p.MulticastPKeyTrapSuppression = s.bits(3), s.bits(2)
		if s.info.HasLink(n) {
			p.LMC = s.bits(3)
		}
	} else {
		p.HOQLife, p.VLStallCount = s.bits(5), s.bits(3)
		p.EnforceInbound, p.EnforceOutbound = s.flag(hw.EnforceInbound), s.flag(hw.EnforceOutbound)
		p.FilterRawInbound, p.FilterRawOutbound = s.flag(hw.FilterRawInbound), s.flag(hw.FilterRawOutbound)
	}
	if s.info.Has(hw.OmniPath) {
		s.scrambleOPA(n, p)
	}
	if !s.info.HasLink(n) {
		return
	}
	p.WidthEnabled = p.WidthSupported&attrs.Width(s.bits(8)) | p.WidthSupported&-p.WidthSupported
	p.SpeedEnabled = p.SpeedSupported&attrs.Speed(s.random.Uint32()) | p.SpeedSupported&-p.SpeedSupported
	p.DownDefault = attrs.Sleep + attrs.PhysState(s.bits(1))
	p.NeighborMTU = 1 + attrs.MTU(s.bits(8))%p.MTUCap
	p.OperationalVLs = 1 + attrs.VLs(s.bits(8))%p.VLCap
	p.VLHighLimit, p.PhyErrorLimit, p.OverrunLimit = s.bits(8), s.bits(4), s.bits(4)
}

func (s suite) lid() attrs.LID { return attrs.LID(s.random.Uint32N(uint32(attrs.MaxUnicastLID))) }

// tables writes the first and last block of every table, then reads them all
// back, with the block between untouched.
func (s suite) tables() {
	type place struct {
		hw.Table
		offset int
	}
	const block = 64
	want := map[place][]byte{}
	for t, size := range s.info.Tables() {
		if t.Kind.ReadOnly() {
			continue
		}
		if size > 2*block {
			want[place{t, block}] = s.read(t, block, block)
		}
		for _, offset := range []int{(size - 1) / block * block, 0} {
			data := make([]byte, min(block, size-offset))
			s.fill(data)
			s.keepLegal(t, data)
			s.must(s.Device.WriteTable(t, offset, data))
			want[place{t, offset}] = data
		}
	}
	for at, data := range want {
		if got := s.read(at.Table, at.offset, len(data)); !bytes.Equal(got, data) {
			s.Fatalf("%+v reads back as\n%x, want\n%x", at, got, data)
		}
		if got := s.read(at.Table, at.offset+len(data)-1, 1); got[0] != data[len(data)-1] {
			s.Fatalf("the last byte of %+v, read alone, is %x, want %x", at, got, data[len(data)-1])
		}
	}
}

// keepLegal clears the bits that the agent never sets.
func (s suite) keepLegal(t hw.Table, data []byte) {
	mask := uint16(0xffff)
	switch t.Kind {
	case hw.VLArbLow, hw.VLArbHigh, hw.VLArbPreempt:
		mask = 0x0fff
	case hw.SLtoSC, hw.SCtoSL, hw.SCtoSC, hw.SCtoSCExtended, hw.SCtoVLr, hw.SCtoVLt, hw.SCtoVLnt:
		mask = 0x1f1f
	case hw.Multicast:
		mask = 1<<(int(s.info.NumPorts)+1-16*int(t.Index)) - 1
	}
	for i := range data {
		data[i] &= byte(mask >> (8 - i%2*8))
	}
}
