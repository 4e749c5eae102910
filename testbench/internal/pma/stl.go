package pma

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Omni-Path's performance attributes.
const (
	idPortStatus attrs.ID = 0x40 + iota
	idClearPortStatus
	idDataPortCounters
	idErrorPortCounters
	idErrorInfo
)

// The statuses of this class.
const (
	statusTooLarge     attrs.Status = 0x0100
	statusInconsistent attrs.Status = 0x0200 // the modifier's count is not that of the ports selected
)

// stlCounters are those of PortStatus, at their offsets there, in the order of
// the bits that clear them. The other attributes carry parts of the same run.
var stlCounters = []counter{
	{"PortXmitData", 64, 64, of(fabric.XmitWords), nil},
	{"PortRcvData", 128, 64, of(fabric.RcvWords), nil},
	{"PortXmitPkts", 192, 64, of(fabric.XmitPackets), nil},
	{"PortRcvPkts", 256, 64, of(fabric.RcvPackets), nil},
	{"PortMulticastXmitPkts", 320, 64, of(fabric.MulticastXmitPackets), nil},
	{"PortMulticastRcvPkts", 384, 64, of(fabric.MulticastRcvPackets), nil},
	{"PortXmitWait", 448, 64, nil, nil},
	{"SwPortCongestion", 512, 64, nil, nil},
	{"PortRcvFECN", 576, 64, nil, nil},
	{"PortRcvBECN", 640, 64, nil, nil},
	{"PortXmitTimeCong", 704, 64, nil, nil},
	{"PortXmitWastedBW", 768, 64, nil, nil},
	{"PortXmitWaitData", 832, 64, nil, nil},
	{"PortRcvBubble", 896, 64, nil, nil},
	{"PortMarkFECN", 960, 64, nil, nil},
	{"PortRcvConstraintErrors", 1024, 64, of(fabric.RcvConstraintErrors), nil},
	{"PortRcvSwitchRelayErrors", 1088, 64, of(fabric.Unroutable, fabric.Unmapped, fabric.Looped), nil},
	{"PortXmitDiscards", 1152, 64, of(fabric.InactiveDiscards), nil},
	{"PortXmitConstraintErrors", 1216, 64, of(fabric.XmitConstraintErrors), nil},
	{"PortRcvRemotePhysicalErrors", 1280, 64, nil, nil},
	{linkIntegrityErrors, 1344, 64, of(fabric.LinkIntegrityErrors), nil},
	{"PortRcvErrors", 1408, 64, of(fabric.DamagedPackets, fabric.Misaddressed), nil},
	{"ExcessiveBufferOverruns", 1472, 64, of(fabric.BufferOverruns), nil},
	{"FMConfigErrors", 1536, 64, nil, nil},
	{linkErrorRecovery, 1600, 32, nil, nil},
	{"LinkDowned", 1632, 32, of(fabric.LinkDowned), nil},
	{"UncorrectableErrors", 1664, 8, nil, nil},
}

const linkErrorRecovery = "LinkErrorRecovery"

// Places in PortStatus, in bytes.
const (
	firstCounter = 8
	firstError   = 128
	linkQuality  = 209
	statusSize   = 216
)

// selectorSize is the start of the other attributes: a port mask, a mask of
// VLs or of counters, and a word of options.
const selectorSize = 40

func findSTL(name string) *counter {
	i := slices.IndexFunc(stlCounters, func(c counter) bool { return strings.EqualFold(name, "PortStatus."+c.name) })
	if i < 0 {
		return nil
	}
	return &stlCounters[i]
}

// answerSTL turns an Omni-Path Get or Set into its reply. Traffic is not
// counted by VL and errors are not recorded one by one, so those parts are zero.
func (a *Agent) answerSTL(end *fabric.Port, p *fabric.Packet) {
	m := p.MAD
	in := make([]byte, selectorSize)
	copy(in, m[attrs.HeaderSize:])
	var out []byte
	status, isSet := attrs.StatusUnsupportedAttribute, m.Method() == attrs.MethodSet
	switch id := m.AttributeID(); {
	case m.ClassVersion() != attrs.VersionSTL:
		status = attrs.StatusBadVersion
	case id == idClassPortInfo && !isSet:
		out, status = make([]byte, 80), attrs.StatusOK
		out[0], out[1], out[7] = attrs.VersionSTL, attrs.VersionSTL, responseTime
	case id == idPortStatus && !isSet:
		out, status = a.onePort(end, in)
	case id == idClearPortStatus && isSet:
		out, status = in, a.clearPorts(end, in)
	case id == idErrorInfo, (id == idDataPortCounters || id == idErrorPortCounters) && !isSet:
		out, status = a.manyPorts(end, id, int(m.Modifier()>>24), in)
	}
	if attrs.HeaderSize+len(out) > attrs.MaxMADSize {
		out, status = nil, statusTooLarge
	}
	p.MAD = append(m[:attrs.HeaderSize], out...)
	p.MAD.Answer(status)
}

// selected returns the ports of a request's mask, or nil if one does not exist.
func selected(end *fabric.Port, in []byte) (ports []*fabric.Port) {
	for number := range 256 {
		if (*stl.PortMask)(in).Has(attrs.PortNum(number)) {
			ports = append(ports, named(end, attrs.PortNum(number)))
		}
	}
	if slices.Contains(ports, nil) {
		return nil
	}
	return ports
}

// lanes returns the room for each VL of a mask.
func lanes(mask []byte, each int) []byte {
	return make([]byte, each*bits.OnesCount32(binary.BigEndian.Uint32(mask)))
}

func (a *Agent) portStatus(p *fabric.Port) []byte {
	const excellent = 5
	status := make([]byte, statusSize)
	if status[0] = byte(p.Num); p.State().State != attrs.Down {
		status[linkQuality] = excellent
	}
	for i := range stlCounters {
		stlCounters[i].put(status, a.read(place{p, &stlCounters[i]}))
	}
	return status
}

func (a *Agent) onePort(end *fabric.Port, in []byte) ([]byte, attrs.Status) {
	p := named(end, attrs.PortNum(in[0]))
	if p == nil {
		return nil, attrs.StatusInvalidField
	}
	status := a.portStatus(p)
	copy(status[4:firstCounter], in[4:])
	return append(status, lanes(in[4:], 14*8)...), attrs.StatusOK
}

func (a *Agent) clearPorts(end *fabric.Port, in []byte) attrs.Status {
	ports, mask := selected(end, in), binary.BigEndian.Uint32(in[32:])
	if ports == nil {
		return attrs.StatusInvalidField
	}
	for _, p := range ports {
		for i := range stlCounters {
			if mask<<i>>31 != 0 {
				a.write(place{p, &stlCounters[i]}, 0)
			}
		}
	}
	return attrs.StatusOK
}

func (a *Agent) manyPorts(end *fabric.Port, id attrs.ID, count int, in []byte) ([]byte, attrs.Status) {
	ports := selected(end, in)
	switch {
	case ports == nil:
		return nil, attrs.StatusInvalidField
	case len(ports) != count:
		return nil, statusInconsistent
	}
	out := in
	for _, p := range ports {
		status := a.portStatus(p)
		switch header := status[:firstCounter]; id {
		case idDataPortCounters:
			header[7] = status[linkQuality]
			out = binary.BigEndian.AppendUint64(append(out, status[:firstError]...), a.errorSummary(p, in[39]))
			out = append(out, lanes(in[32:], 13*8)...)
		case idErrorPortCounters:
			status[linkQuality] = 0
			out = slices.Concat(out, header, status[firstError:], lanes(in[32:], 8))
		default:
			out = slices.Concat(out, header, make([]byte, 64))
		}
	}
	return out, attrs.StatusOK
}

// errorSummary adds up a port's errors, so that a manager need only ask for
// them when it changes. Two of them count in coarser steps if resolutions says so.
func (a *Agent) errorSummary(p *fabric.Port, resolutions byte) (sum uint64) {
	for i := range stlCounters {
		c := &stlCounters[i]
		switch value := a.read(place{p, c}); {
		case c.offset < 8*firstError:
		case c.name == linkIntegrityErrors && resolutions>>4 != 0:
			sum += value >> (8 + resolutions>>4)
		case c.name == linkErrorRecovery && resolutions&15 != 0:
			sum += value >> (2 + resolutions&15)
		default:
			sum += value
		}
	}
	return sum
}
