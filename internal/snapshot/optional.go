package snapshot

import (
	"errors"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/survey"
)

// fecFields are those that come from PortInfoExtended, by their names in package hw.
var fecFields = []string{
	"FECActive", "FECSupported.FDR", "FECSupported.EDR", "FECSupported.HDR", "FECSupported.NDR",
	"FECEnabled.FDR", "FECEnabled.EDR", "FECEnabled.HDR", "FECEnabled.NDR",
}

// askOptionalSettings reads the attributes that only some nodes have. Each one's
// fields are unknown until it is answered.
func (r *reader) askOptionalSettings(n *node, ask func(survey.Question)) {
	if n.copy.Info.Has(hw.LED) {
		n.markUnknown("LED")
		ask(r.question(n, r.Get(n.Route, attrs.IDLedInfo, 0), func(attribute []byte) {
			n.copy.State.LED = (*attrs.LedInfo)(attribute).On()
			n.copy.Unknown = without(n.copy.Unknown, "LED")
		}))
	}
	for number := 1; number < len(n.Ports); number++ {
		port := &n.Ports[number]
		if n.copy.Info.Has(hw.FEC) && port.SpeedSupported >= attrs.FDR {
			ask(r.fecQuestion(n, port))
		}
		if mayHaveFDR10(&n.Info) && port.SpeedSupported&attrs.QDR != 0 {
			ask(r.fdr10Question(n, port))
		}
	}
}

func without(unknown saved.Unknown, fields ...string) saved.Unknown {
	return slices.DeleteFunc(unknown, func(field string) bool { return slices.Contains(fields, field) })
}

func (r *reader) fecQuestion(n *node, port *survey.Port) survey.Question {
	copied := n.copy.Port(port.Number)
	copied.Unknown = append(copied.Unknown, fecFields...)
	return r.question(n, r.Get(port.Route, attrs.IDPortInfoExtended, uint32(port.Number)), func(attribute []byte) {
		in := (*attrs.PortInfoExtended)(attribute)
		state := &copied.State
		state.FECActive = in.FECModeActive()
		state.FECSupported = hw.FECModes{FDR: in.FDRFECSupported(), EDR: in.EDRFECSupported(), HDR: in.HDRFECSupported(), NDR: in.NDRFECSupported()}
		state.FECEnabled = hw.FECModes{FDR: in.FDRFECEnabled(), EDR: in.EDRFECEnabled(), HDR: in.HDRFECEnabled(), NDR: in.NDRFECEnabled()}
		copied.Unknown = without(copied.Unknown, fecFields...)
	})
}

// mayHaveFDR10 picks the nodes to ask for Mellanox's attribute, since another
// vendor may mean something else by its number. No capability bit announces it,
// so the tools go by such lists: see is_mlnx_ext_port_info_supported in rdma-core.
func mayHaveFDR10(info *hw.Info) bool {
	const (
		mellanox = 0x0002c9
		bull     = 0x00119f
	)
	isConnectX := info.DeviceID >= 0x1003 && info.DeviceID <= 0x101b
	isSwitchX := info.DeviceID >= 0xc738 && info.DeviceID <= 0xc73b
	return info.VendorID == mellanox || info.VendorID == bull || isConnectX || isSwitchX
}

// fdr10Question takes a refusal for a node without that speed, and not for a gap.
func (r *reader) fdr10Question(n *node, port *survey.Port) survey.Question {
	const fdr10 = 1
	state := &n.copy.Port(port.Number).State
	request := r.Get(port.Route, attrs.IDMellanoxPortInfo, uint32(port.Number))
	q := r.question(n, request, func(attribute []byte) {
		in := (*attrs.MellanoxPortInfo)(attribute)
		n.copy.Info.Features |= hw.MellanoxPortInfo
		state.MellanoxStateChange = in.StateChangeEnable()
		if in.LinkSpeedSupported()&fdr10 != 0 {
			state.SpeedSupported |= attrs.FDR10
		}
		if in.LinkSpeedEnabled()&fdr10 != 0 {
			state.SpeedEnabled |= attrs.FDR10
		}
		if in.LinkSpeedActive()&fdr10 != 0 && state.SpeedActive == attrs.QDR {
			state.SpeedActive = attrs.FDR10
		}
	})
	q.Failed = func(f *survey.Failure) {
		if errors.Is(f, madclient.ErrNoReply) {
			r.noteGap(n.Node, f)
		}
	}
	return q
}
