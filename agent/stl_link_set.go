package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// storeLinkSettings takes the fields of a Set(PortInfo) that only the link layer
// reads. __subn_set_opa_portinfo in hfi1 gives the rules for the number of VLs and
// VL 15's MTU. It ignores most of the others, which we hold to what the port supports.
func (a *Agent) storeLinkSettings(r *request, n attrs.PortNum, p *hw.Port, in *stl.PortInfo) error {
	held, err := a.linkSettings(n)
	if err != nil {
		return err
	}
	if formats, ok := supportedPart(r, "PortPacketFormats", in.PacketFormatsEnabled(), held.PacketFormatsSupported()); ok {
		held.SetPacketFormatsEnabled(formats)
	}
	if a.isEndPort(n) {
		held.SetIs16BTrapQueryEnabled(in.Is16BTrapQueryEnabled())
	} else {
		held.SetFlowControlMask(in.FlowControlMask())
		copy(held.XmitQ(), in.XmitQ())
	}
	if a.info.HasLink(n) {
		takeLanes(r, held, in, p)
		takeLinkLayer(r, held, in)
	}
	return r.note(a.writeAll(hw.Table{Kind: hw.LinkSettings, Port: n}, held[:]))
}

// supportedPart returns the new value of an enabled mask, if it has one. 0 asks
// for no change, and a mask with no supported bit is invalid.
func supportedPart[T uint8 | uint16](r *request, field string, asked, supported T) (T, bool) {
	if asked == 0 {
		return 0, false
	}
	return asked & supported, r.check(asked&supported != 0, field)
}

// stlVLs is the number of VLs that Omni-Path's attributes have room for.
const stlVLs = 32

func takeLanes(r *request, held, in *stl.PortInfo, p *hw.Port) {
	count := in.OperationalVL()
	if count != 0 && r.check(int(count) <= p.VLCap.Count(), "OperationalVL") {
		held.SetOperationalVL(count)
	}
	for vl := range stlVLs {
		mtu := in.NeighborMTU(vl)
		if vl == attrs.ManagementVL {
			mtu = max(mtu, attrs.MTU2048) // the largest SMP must pass
		}
		if r.check(mtu <= p.MTUCap, "NeighborMTU") {
			held.SetNeighborMTU(vl, mtu)
		}
	}
	held.SetVLHighLimit(in.VLHighLimit())
	held.SetVLPreemptingLimit(in.VLPreemptingLimit())
	held.SetVL15CreditRate(in.VL15CreditRate())
}

// pkey10BPacketBits are the bits of a P_Key that a 10B packet carries itself.
const pkey10BPacketBits = 0xf

func takeLinkLayer(r *request, held, in *stl.PortInfo) {
	if modes, ok := supportedPart(r, "PortLinkMode", in.LinkModeEnabled(), held.LinkModeSupported()); ok {
		held.SetLinkModeEnabled(modes)
	}
	if modes, ok := supportedPart(r, "PortLTPCRCMode", in.CRCModeEnabled(), held.CRCModeSupported()); ok {
		held.SetCRCModeEnabled(modes)
	}
	distance := in.DistanceEnabled()
	if distance != 0 && r.check(distance <= held.DistanceSupported(), "DistanceEnabled") {
		held.SetDistanceEnabled(distance)
	}
	held.SetMaxNestLevelTxEnabled(in.MaxNestLevelTxEnabled())
	held.SetPreemptionMinInitial(in.PreemptionMinInitial())
	held.SetPreemptionMinTail(in.PreemptionMinTail())
	held.SetLargePacketLimit(in.LargePacketLimit())
	held.SetSmallPacketLimit(in.SmallPacketLimit())
	held.SetPreemptionLimit(in.PreemptionLimit())
	held.SetPKey8B(in.PKey8B())
	held.SetPKey10B(in.PKey10B() &^ pkey10BPacketBits)
	held.SetSMTrapQP(in.SMTrapQP())
	held.SetSAQP(in.SAQP())
	held.SetPortErrorAction(in.PortErrorAction())
}
