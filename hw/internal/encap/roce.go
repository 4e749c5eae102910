package encap

import (
	"encoding/binary"
	"hash/crc32"
	"net/netip"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/netdev"
)

// The UDP ports of a RoCEv2 packet.
const (
	rocePort   = 4791
	sourcePort = 0xc000
)

// Endpoint is one end of a RoCEv2 packet's way.
type Endpoint struct {
	MAC netdev.MAC
	IP  netip.Addr
}

// AllNodes is whoever is at the far end of a cable.
var AllNodes = Endpoint{MAC: netdev.MAC{0x33, 0x33, 0, 0, 0, 1}, IP: netip.IPv6LinkLocalAllNodes()}

// LinkLocal returns the endpoint of a port's first GID.
func LinkLocal(mac netdev.MAC, eui64 uint64) Endpoint {
	gid := attrs.DefaultPrefix.GID(attrs.GUID(eui64))
	return Endpoint{MAC: mac, IP: netip.AddrFrom16(gid)}
}

// ForSmad reports whether d is for smad at the far end of a RoCE cable, not for
// the kernel: an SMP, or a performance MAD whose keys the kernel would pass.
func ForSmad(d *attrs.Datagram) bool {
	if d.DestQP == 0 {
		return true
	}
	keysPass := d.QKey == attrs.GeneralQKey && d.PKey|attrs.FullMember == attrs.DefaultPKey
	return d.SourceQP == 1 && d.DestQP == 1 && keysPass && isPerformanceMAD(d.Payload)
}

func isPerformanceMAD(m attrs.MAD) bool {
	return len(m) == attrs.MADSize && m.Class() == attrs.ClassPerformance
}

// AppendRoCE appends a RoCEv2 frame between two addresses of one family. What is
// ForSmad goes to QP 0, which rxe ignores. RoCE has no LRH and QP 0 checks no
// Q_Key, so the LIDs take the Q_Key's place.
func AppendRoCE(b []byte, from, to Endpoint, d attrs.Datagram) []byte {
	if ForSmad(&d) {
		d.DestQP = 0
		d.QKey = attrs.QKey(d.SLID<<16 | d.DLID&0xffff)
	}
	udpLength := uint16(udpSize + d.TransportSize())
	ipStart := len(b) + ethernetSize
	if to.IP.Is4() {
		b = appendEthernet(b, to.MAC, from.MAC, TypeIPv4)
		b = appendIPv4(b, from.IP, to.IP, udpLength)
	} else {
		b = appendEthernet(b, to.MAC, from.MAC, TypeIPv6)
		b = appendIPv6(b, from.IP, to.IP, udpLength)
	}
	b = binary.BigEndian.AppendUint16(b, sourcePort)
	b = binary.BigEndian.AppendUint16(b, rocePort)
	b = binary.BigEndian.AppendUint16(b, udpLength)
	b = binary.BigEndian.AppendUint16(b, 0) // the ICRC replaces UDP's checksum
	return d.AppendTransport(b, routeCRC(b[ipStart:]))
}

// ParseRoCE reads what AppendRoCE writes, and checks the ICRC.
func ParseRoCE(frame []byte, d *attrs.Datagram) (from, to Endpoint, err error) {
	parts, ok := splitRoCE(frame)
	if !ok {
		return from, to, errFrame
	}
	length := int(binary.BigEndian.Uint16(parts.udp()[udpLengthOffset:])) - udpSize
	if length < 0 || length > len(parts.transport) {
		return from, to, errFrame
	}
	*d = attrs.Datagram{}
	if err := d.ParseTransport(parts.transport[:length], routeCRC(parts.route)); err != nil {
		return from, to, err
	}
	if d.DestQP == 0 {
		unpackForSmad(d)
	}
	return parts.from, parts.to, nil
}

// unpackForSmad undoes what AppendRoCE does to a datagram for smad.
func unpackForSmad(d *attrs.Datagram) {
	d.SLID = attrs.LID(d.QKey >> 16)
	d.DLID = attrs.LID(d.QKey & 0xffff)
	if isPerformanceMAD(d.Payload) {
		d.DestQP = 1
		d.QKey = attrs.GeneralQKey
		return
	}
	d.VL = attrs.ManagementVL
	d.QKey = 0
}

// HeadersRoCE is HeadersIB for RoCEv2, whose GIDs are its IP addresses.
func HeadersRoCE(frame []byte) hw.BadPacket {
	parts, ok := splitRoCE(frame)
	if !ok {
		return hw.BadPacket{}
	}
	bad := hw.BadPacket{SourceGID: parts.from.IP.As16(), DestGID: parts.to.IP.As16()}
	readTransport(parts.transport, &bad)
	return bad
}

// roceParts is a RoCEv2 frame, taken apart.
type roceParts struct {
	from, to  Endpoint
	route     []byte // the IP and UDP headers
	transport []byte // all that follows them
}

func (p *roceParts) udp() []byte { return p.route[len(p.route)-udpSize:] }

// splitRoCE reports false for a frame that is not RoCEv2.
func splitRoCE(frame []byte) (roceParts, bool) {
	if len(frame) < ethernetSize {
		return roceParts{}, false
	}
	var parts roceParts
	parts.to.MAC = netdev.MAC(frame)
	parts.from.MAC = netdev.MAC(frame[sourceMACOffset:])
	ip := frame[ethernetSize:]
	switch {
	case etherType(frame) == TypeIPv6 && isUDPOverIPv6(ip):
		parts.from.IP = netip.AddrFrom16([16]byte(ip[ipv6SourceOffset:]))
		parts.to.IP = netip.AddrFrom16([16]byte(ip[ipv6DestOffset:]))
		parts.route = ip[:ipv6Size+udpSize]
	case etherType(frame) == TypeIPv4 && isUDPOverIPv4(ip):
		parts.from.IP = netip.AddrFrom4([4]byte(ip[ipv4SourceOffset:]))
		parts.to.IP = netip.AddrFrom4([4]byte(ip[ipv4DestOffset:]))
		parts.route = ip[:ipv4Size+udpSize]
	default:
		return roceParts{}, false
	}
	parts.transport = ip[len(parts.route):]
	return parts, binary.BigEndian.Uint16(parts.udp()[udpDestOffset:]) == rocePort
}

// routeCRC starts the ICRC: ones stand for the missing LRH, and for the fields
// that routers change. See rxe_icrc_hdr in Linux.
func routeCRC(route []byte) uint32 {
	const maskedLRH = "\xff\xff\xff\xff\xff\xff\xff\xff"
	masked := append([]byte(maskedLRH), route...)
	ip := masked[len(maskedLRH):]
	if len(route) == ipv4Size+udpSize {
		ip[ipv4ServiceOffset] = 0xff
		ip[ipv4TTLOffset] = 0xff
		binary.BigEndian.PutUint16(ip[ipv4ChecksumOffset:], 0xffff)
	} else {
		const classAndLabel = 0x0fffffff
		binary.BigEndian.PutUint32(ip, ipv6Version|classAndLabel)
		ip[ipv6HopLimitOffset] = 0xff
	}
	udp := ip[len(ip)-udpSize:]
	binary.BigEndian.PutUint16(udp[udpChecksumOffset:], 0xffff)
	return crc32.ChecksumIEEE(masked)
}
