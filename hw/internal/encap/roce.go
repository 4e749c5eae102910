package encap

import (
	"encoding/binary"
	"hash/crc32"
	"net/netip"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// TypeIPv6 is the EtherType of RoCEv2 between link-local addresses.
const TypeIPv6 = 0x86dd

const (
	typeIPv4    = 0x0800
	ipv4Size    = 20
	ipv6Size    = 40
	udpSize     = 8
	protocolUDP = 17
	rocePort    = 4791
	sourcePort  = 0xc000
	hopLimit    = 64
)

// Endpoint is one end of a RoCEv2 packet's way.
type Endpoint struct {
	MAC [6]byte
	IP  netip.Addr
}

// AllNodes is whoever is at the far end of a cable.
var AllNodes = Endpoint{[6]byte{0x33, 0x33, 0, 0, 0, 1}, netip.IPv6LinkLocalAllNodes()}

// LinkLocal returns the endpoint of a port's first GID.
func LinkLocal(mac [6]byte, eui64 uint64) Endpoint {
	return Endpoint{mac, netip.AddrFrom16(attrs.DefaultPrefix.GID(attrs.GUID(eui64)))}
}

// AppendRoCE appends a RoCEv2 frame between two addresses of one family. RoCE
// has no LRH and QP 0 checks no Q_Key, so an SMP's LIDs take the Q_Key's place.
func AppendRoCE(b []byte, from, to Endpoint, d attrs.Datagram) []byte {
	if d.DestQP == 0 {
		d.QKey = attrs.QKey(d.SLID<<16 | d.DLID&0xffff)
	}
	be, length, start := binary.BigEndian, uint16(udpSize+d.TransportSize()), len(b)+ethernetSize
	if to.IP.Is4() {
		b = be.AppendUint16(append(appendEthernet(b, to.MAC, from.MAC, typeIPv4), 0x45, 0), ipv4Size+length)
		b = append(b, 0, 0, 0x40, 0, hopLimit, protocolUDP, 0, 0) // do not fragment
		b = append(append(b, from.IP.AsSlice()...), to.IP.AsSlice()...)
		be.PutUint16(b[start+10:], ipChecksum(b[start:]))
	} else {
		b = be.AppendUint16(append(appendEthernet(b, to.MAC, from.MAC, TypeIPv6), 0x60, 0, 0, 0), length)
		b = append(append(append(b, protocolUDP, hopLimit), from.IP.AsSlice()...), to.IP.AsSlice()...)
	}
	for _, field := range []uint16{sourcePort, rocePort, length, 0} { // the ICRC replaces UDP's checksum
		b = be.AppendUint16(b, field)
	}
	return d.AppendTransport(b, routeCRC(b[start:]))
}

// ParseRoCE reads what AppendRoCE writes, and checks the ICRC.
func ParseRoCE(frame []byte, d *attrs.Datagram) (from, to Endpoint, err error) {
	from, to, route, rest := splitRoCE(frame)
	if route == nil {
		return from, to, errFrame
	}
	length := int(binary.BigEndian.Uint16(route[len(route)-4:])) - udpSize
	if length < 0 || length > len(rest) {
		return from, to, errFrame
	}
	*d = attrs.Datagram{}
	if err = d.ParseTransport(rest[:length], routeCRC(route)); err == nil && d.DestQP == 0 {
		d.VL, d.SLID, d.DLID, d.QKey = attrs.ManagementVL, attrs.LID(d.QKey>>16), attrs.LID(d.QKey&0xffff), 0
	}
	return from, to, err
}

// HeadersRoCE is HeadersIB for RoCEv2, whose GIDs are its IP addresses.
func HeadersRoCE(frame []byte) hw.BadPacket {
	from, to, _, rest := splitRoCE(frame)
	bad := hw.BadPacket{SourceGID: from.IP.As16(), DestGID: to.IP.As16()}
	readTransport(rest, &bad)
	return bad
}

// splitRoCE returns a frame's IP and UDP headers and what follows, or nil if it
// is not RoCEv2, which has no IP options, extension headers or fragments.
func splitRoCE(frame []byte) (from, to Endpoint, route, rest []byte) {
	kind, ip := etherType(frame), frame[min(len(frame), ethernetSize):]
	switch {
	case kind == TypeIPv6 && len(ip) >= ipv6Size+udpSize && ip[0]>>4 == 6 && ip[6] == protocolUDP:
		from.IP, to.IP, route = netip.AddrFrom16([16]byte(ip[8:])), netip.AddrFrom16([16]byte(ip[24:])), ip[:ipv6Size+udpSize]
	case kind == typeIPv4 && len(ip) >= ipv4Size+udpSize && ip[0] == 0x45 && ip[6]&0x3f|ip[7] == 0 && ip[9] == protocolUDP:
		from.IP, to.IP, route = netip.AddrFrom4([4]byte(ip[12:])), netip.AddrFrom4([4]byte(ip[16:])), ip[:ipv4Size+udpSize]
	}
	if route == nil || binary.BigEndian.Uint16(route[len(route)-6:]) != rocePort {
		return Endpoint{}, Endpoint{}, nil, nil
	}
	to.MAC, from.MAC = [6]byte(frame), [6]byte(frame[6:])
	return from, to, route, ip[len(route):]
}

// routeCRC starts the ICRC: ones stand for the missing LRH, and for the fields
// that routers change.
func routeCRC(route []byte) uint32 {
	const ones = "\xff\xff\xff\xff\xff\xff\xff\xff"
	masked := append([]byte(ones), route...)
	if ip := masked[len(ones):]; len(ip) == ipv4Size+udpSize {
		ip[1], ip[8], ip[10], ip[11] = 0xff, 0xff, 0xff, 0xff // type of service, time to live, checksum
	} else {
		ip[0], ip[1], ip[2], ip[3], ip[7] = ip[0]|0x0f, 0xff, 0xff, 0xff, 0xff // traffic class, flow label, hop limit
	}
	copy(masked[len(masked)-2:], ones) // UDP's checksum
	return crc32.ChecksumIEEE(masked)
}

func ipChecksum(header []byte) uint16 {
	var sum uint32
	for i := 0; i < len(header); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(header[i:]))
	}
	sum = sum>>16 + sum&0xffff
	return ^uint16(sum + sum>>16)
}
