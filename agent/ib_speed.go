package agent

import (
	"math/bits"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// speedField is one of the runs of attrs.Speed bits that has fields of its own.
type speedField attrs.Speed

const (
	baseSpeeds      = speedField(attrs.SDR | attrs.DDR | attrs.QDR)
	mellanoxSpeeds  = speedField(attrs.FDR10)
	extendedSpeeds  = speedField(attrs.FDR | attrs.EDR | attrs.HDR | attrs.NDR)
	extendedSpeeds2 = speedField(attrs.XDR)
)

func (f speedField) speeds() attrs.Speed { return attrs.Speed(f) }

// shift returns how far the field's slowest speed is from bit 0.
func (f speedField) shift() int { return bits.TrailingZeros16(uint16(f)) }

// Codes of the Enabled fields that are not masks. link_mgr_set_physp_pi in opensm
// sends the first three; the last is in NVIDIA's ib_types.h.
const (
	allBaseSpeeds      = 15
	noExtendedSpeeds   = 30
	allExtendedSpeeds  = 31
	allExtendedSpeeds2 = 7
)

func (f speedField) encode(s attrs.Speed) uint8 { return uint8(s & f.speeds() >> f.shift()) }

// encodeActive gives a faster link as this field's best, for older readers.
func (f speedField) encodeActive(s attrs.Speed) uint8 { return f.encode(min(s, f.speeds().Best())) }

// enable replaces this field's enabled speeds, if p supports all of the mask.
func (f speedField) enable(r *request, p *hw.Port, mask uint8, name string) {
	if r.check(mask&^f.encode(p.SpeedSupported) == 0, name) {
		f.disableAll(p)
		p.SpeedEnabled |= attrs.Speed(mask) << f.shift()
	}
}

func (f speedField) enableAll(p *hw.Port) { p.SpeedEnabled |= p.SpeedSupported & f.speeds() }

func (f speedField) disableAll(p *hw.Port) { p.SpeedEnabled &^= f.speeds() }

// extendedEnabled returns what LinkSpeedExtEnabled reads.
func extendedEnabled(p *hw.Port) uint8 {
	if p.SpeedEnabled&extendedSpeeds.speeds() == 0 {
		return noExtendedSpeeds
	}
	return extendedSpeeds.encode(p.SpeedEnabled)
}

func putSpeeds(out *attrs.PortInfo, p *hw.Port) {
	out.SetLinkSpeedSupported(baseSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedEnabled(baseSpeeds.encode(p.SpeedEnabled))
	out.SetLinkSpeedActive(baseSpeeds.encodeActive(p.SpeedActive))
	if p.SpeedSupported < attrs.FDR {
		return
	}
	out.SetLinkSpeedExtSupported(extendedSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedExtEnabled(extendedEnabled(p))
	out.SetLinkSpeedExtActive(extendedSpeeds.encodeActive(p.SpeedActive))
	out.SetLinkSpeedExtSupported2(extendedSpeeds2.encode(p.SpeedSupported))
	out.SetLinkSpeedExtEnabled2(extendedSpeeds2.encode(p.SpeedEnabled))
	out.SetLinkSpeedExtActive2(extendedSpeeds2.encode(p.SpeedActive))
}

// takeSpeeds applies the Enabled fields that both the sender and the node know.
// The first follows subn_set_portinfo in qib.
func (a *Agent) takeSpeeds(r *request, p *hw.Port, in *attrs.PortInfo) {
	code := in.LinkSpeedEnabled()
	switch code {
	case 0:
	case allBaseSpeeds:
		baseSpeeds.enableAll(p)
	default:
		baseSpeeds.enable(r, p, code, "LinkSpeedEnabled")
	}
	if r.modifier&extendedSpeedsBit == 0 || a.caps&attrs.CapExtendedSpeeds == 0 {
		return
	}
	if a.caps2&attrs.Cap2ExtendedSpeeds2 != 0 {
		takeExtendedSpeeds2(r, p, in)
	}
	code = in.LinkSpeedExtEnabled()
	switch code {
	case 0:
	case noExtendedSpeeds:
		extendedSpeeds.disableAll(p)
	case allExtendedSpeeds:
		extendedSpeeds.enableAll(p)
	default:
		extendedSpeeds.enable(r, p, code, "LinkSpeedExtEnabled")
	}
}

// takeExtendedSpeeds2 applies XDR's field, while p still has the old value of the
// one before it. A manager that does not know XDR echoes its field, and it has no
// code for "none". So unless it changes, it follows a new "none" or "all" there.
func takeExtendedSpeeds2(r *request, p *hw.Port, in *attrs.PortInfo) {
	code := in.LinkSpeedExtEnabled2()
	changes := code != 0 && code != extendedSpeeds2.encode(p.SpeedEnabled)
	echoesBoth := code != 0 && in.LinkSpeedExtEnabled() == extendedEnabled(p)
	switch {
	case code == allExtendedSpeeds2:
		extendedSpeeds2.enableAll(p)
	case changes:
		extendedSpeeds2.enable(r, p, code, "LinkSpeedExtEnabled2")
	case echoesBoth:
	case in.LinkSpeedExtEnabled() == noExtendedSpeeds:
		extendedSpeeds2.disableAll(p)
	case in.LinkSpeedExtEnabled() == allExtendedSpeeds:
		extendedSpeeds2.enableAll(p)
	}
}

func (a *Agent) getMellanox(r *request) error {
	_, p, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	out := (*attrs.MellanoxPortInfo)(r.data)
	out.SetStateChangeEnable(p.MellanoxStateChange)
	out.SetLinkSpeedSupported(mellanoxSpeeds.encode(p.SpeedSupported))
	out.SetLinkSpeedEnabled(mellanoxSpeeds.encode(p.SpeedEnabled))
	out.SetLinkSpeedActive(mellanoxSpeeds.encode(p.SpeedActive))
	return nil
}

// setMellanox has no "no change" value: link_mgr_set_physp_pi in opensm turns
// FDR10 off with an Enabled of 0.
func (a *Agent) setMellanox(r *request) error {
	n, p, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	if !a.info.HasLink(n) {
		return nil
	}
	in := (*attrs.MellanoxPortInfo)(r.data)
	p.MellanoxStateChange = in.StateChangeEnable()
	mellanoxSpeeds.enable(r, &p, in.LinkSpeedEnabled(), "LinkSpeedEnabled")
	return a.dev.SetPort(n, p.PortConfig)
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

// setFEC takes any subset of the supported modes. No public source gives its rules.
func (a *Agent) setFEC(r *request) error {
	n, p, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	if !a.info.HasLink(n) {
		return nil
	}
	in := (*attrs.PortInfoExtended)(r.data)
	if r.check(in.FDRFECEnabled()&^p.FECSupported.FDR == 0, "FDRFECModeEnabled") {
		p.FECEnabled.FDR = in.FDRFECEnabled()
	}
	if r.check(in.EDRFECEnabled()&^p.FECSupported.EDR == 0, "EDRFECModeEnabled") {
		p.FECEnabled.EDR = in.EDRFECEnabled()
	}
	if r.check(in.HDRFECEnabled()&^p.FECSupported.HDR == 0, "HDRFECModeEnabled") {
		p.FECEnabled.HDR = in.HDRFECEnabled()
	}
	if r.check(in.NDRFECEnabled()&^p.FECSupported.NDR == 0, "NDRFECModeEnabled") {
		p.FECEnabled.NDR = in.NDRFECEnabled()
	}
	return a.dev.SetPort(n, p.PortConfig)
}
