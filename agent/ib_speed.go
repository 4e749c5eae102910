package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// speedField is one of the runs of attrs.Speed bits that has fields of its own.
type speedField struct {
	speeds attrs.Speed
	shift  uint8
}

var (
	baseSpeeds      = speedField{attrs.SDR | attrs.DDR | attrs.QDR, 0}
	mellanoxSpeeds  = speedField{attrs.FDR10, 3}
	extendedSpeeds  = speedField{attrs.FDR | attrs.EDR | attrs.HDR | attrs.NDR, 4}
	extendedSpeeds2 = speedField{attrs.XDR, 8}
)

// Codes of the Enabled fields that are not masks.
const (
	allBaseSpeeds     = 15
	noExtendedSpeeds  = 30
	allExtendedSpeeds = 31
)

func (f speedField) encode(s attrs.Speed) uint8 { return uint8(s & f.speeds >> f.shift) }

// encodeActive gives a faster link as this field's best, for older readers.
func (f speedField) encodeActive(s attrs.Speed) uint8 { return f.encode(min(s, f.speeds.Best())) }

// enable replaces this field's enabled speeds, if p supports all of the mask.
func (f speedField) enable(v *verdict, p *hw.Port, mask uint8, name string) {
	if v.check(mask&^f.encode(p.SpeedSupported) == 0, name) {
		p.SpeedEnabled = p.SpeedEnabled&^f.speeds | attrs.Speed(mask)<<f.shift
	}
}

func putSpeeds(out *attrs.PortInfo, p *hw.Port) {
	out.SetLinkSpeedSupported(baseSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedEnabled(baseSpeeds.encode(p.SpeedEnabled))
	out.SetLinkSpeedActive(baseSpeeds.encodeActive(p.SpeedActive))
	if p.SpeedSupported < attrs.FDR {
		return
	}
	out.SetLinkSpeedExtSupported(extendedSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedExtEnabled(extendedSpeeds.encode(p.SpeedEnabled))
	if p.SpeedEnabled < attrs.FDR {
		out.SetLinkSpeedExtEnabled(noExtendedSpeeds)
	}
	out.SetLinkSpeedExtActive(extendedSpeeds.encodeActive(p.SpeedActive))
	out.SetLinkSpeedExtSupported2(extendedSpeeds2.encode(p.SpeedSupported))
	out.SetLinkSpeedExtEnabled2(extendedSpeeds2.encode(p.SpeedEnabled))
	out.SetLinkSpeedExtActive2(extendedSpeeds2.encode(p.SpeedActive))
}

// takeSpeeds applies the Enabled fields that both sides know, as caps says.
func takeSpeeds(v *verdict, p *hw.Port, in *attrs.PortInfo, caps attrs.CapMask, caps2 attrs.CapMask2) {
	switch code := in.LinkSpeedEnabled(); code {
	case 0:
	case allBaseSpeeds:
		p.SpeedEnabled |= p.SpeedSupported & baseSpeeds.speeds
	default:
		baseSpeeds.enable(v, p, code, "LinkSpeedEnabled")
	}
	if caps&attrs.CapExtendedSpeeds == 0 {
		return
	}
	if code := in.LinkSpeedExtEnabled2(); code != 0 && caps2&attrs.Cap2ExtendedSpeeds2 != 0 {
		extendedSpeeds2.enable(v, p, code, "LinkSpeedExtEnabled2")
	}
	// XDR has no known code for "none" or "all", so it follows these two.
	switch code, all := in.LinkSpeedExtEnabled(), extendedSpeeds.speeds|extendedSpeeds2.speeds; code {
	case 0:
	case noExtendedSpeeds:
		p.SpeedEnabled &^= all
	case allExtendedSpeeds:
		p.SpeedEnabled |= p.SpeedSupported & all
	default:
		extendedSpeeds.enable(v, p, code, "LinkSpeedExtEnabled")
	}
}

func (a *Agent) getMellanox(r *request) error {
	_, p, err := a.addressedPort(r)
	out := (*attrs.MellanoxPortInfo)(r.data)
	out.SetStateChangeEnable(p.MellanoxStateChange)
	out.SetLinkSpeedSupported(mellanoxSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedEnabled(mellanoxSpeeds.encode(p.SpeedEnabled))
	out.SetLinkSpeedActive(mellanoxSpeeds.encode(p.SpeedActive))
	return err
}

// setMellanox has no "no change" value: an Enabled of 0 turns FDR10 off.
func (a *Agent) setMellanox(r *request) error {
	n, p, err := a.addressedPort(r)
	if err != nil || !a.info.HasLink(n) {
		return err
	}
	var v verdict
	in := (*attrs.MellanoxPortInfo)(r.data)
	p.MellanoxStateChange = in.StateChangeEnable()
	mellanoxSpeeds.enable(&v, &p, in.LinkSpeedEnabled(), "LinkSpeedEnabled")
	return v.or(a.dev.SetPort(n, p.PortConfig))
}

// fecFieldsValid is bit 0 of PortInfoExtended's capability mask.
const fecFieldsValid = 1

func (a *Agent) getFEC(r *request) error {
	_, p, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	out := (*attrs.PortInfoExtended)(r.data)
	out.SetCapabilityMask(fecFieldsValid)
	out.SetFECModeActive(p.FECActive)
	out.SetFDRFECSupported(p.FECSupported.FDR)
	out.SetFDRFECEnabled(p.FECEnabled.FDR)
	out.SetEDRFECSupported(p.FECSupported.EDR)
	out.SetEDRFECEnabled(p.FECEnabled.EDR)
	out.SetHDRFECSupported(p.FECSupported.HDR)
	out.SetHDRFECEnabled(p.FECEnabled.HDR)
	out.SetNDRFECSupported(p.FECSupported.NDR)
	out.SetNDRFECEnabled(p.FECEnabled.NDR)
	return nil
}

func (a *Agent) setFEC(r *request) error {
	n, p, err := a.addressedPort(r)
	if err != nil || !a.info.HasLink(n) {
		return err
	}
	var v verdict
	enable := func(enabled *uint16, supported, wanted uint16, name string) {
		if v.check(wanted&^supported == 0, name) {
			*enabled = wanted
		}
	}
	in := (*attrs.PortInfoExtended)(r.data)
	enable(&p.FECEnabled.FDR, p.FECSupported.FDR, in.FDRFECEnabled(), "FDRFECModeEnabled")
	enable(&p.FECEnabled.EDR, p.FECSupported.EDR, in.EDRFECEnabled(), "EDRFECModeEnabled")
	enable(&p.FECEnabled.HDR, p.FECSupported.HDR, in.HDRFECEnabled(), "HDRFECModeEnabled")
	enable(&p.FECEnabled.NDR, p.FECSupported.NDR, in.NDRFECEnabled(), "NDRFECModeEnabled")
	return v.or(a.dev.SetPort(n, p.PortConfig))
}
