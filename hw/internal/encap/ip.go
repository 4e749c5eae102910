package encap

import (
	"encoding/binary"
	"net/netip"
)

// The EtherTypes of RoCEv2.
const (
	TypeIPv4 = 0x0800
	TypeIPv6 = 0x86dd
)

const (
	protocolUDP = 17
	hopLimit    = 64
)

// The IPv4 header, as RoCEv2 has it: with no options, and never a fragment.
const (
	ipv4NoOptions    = 0x45 // the version and the header's length
	ipv4DontFragment = 0x4000
	ipv4FragmentMask = 0x3fff

	ipv4ServiceOffset  = 1
	ipv4FragmentOffset = 6
	ipv4TTLOffset      = 8
	ipv4ProtocolOffset = 9
	ipv4ChecksumOffset = 10
	ipv4SourceOffset   = 12
	ipv4DestOffset     = 16
	ipv4Size           = 20
)

// The IPv6 header. RoCEv2 has no extension headers.
const (
	ipv6Version = 6 << 28 // in the first word, whose rest is the traffic class and flow label

	ipv6NextOffset     = 6
	ipv6HopLimitOffset = 7
	ipv6SourceOffset   = 8
	ipv6DestOffset     = 24
	ipv6Size           = 40
)

// The UDP header.
const (
	udpDestOffset     = 2
	udpLengthOffset   = 4
	udpChecksumOffset = 6
	udpSize           = 8
)

func appendIPv4(b []byte, from, to netip.Addr, udpLength uint16) []byte {
	start := len(b)
	b = append(b, ipv4NoOptions, 0)
	b = binary.BigEndian.AppendUint16(b, ipv4Size+udpLength)
	b = binary.BigEndian.AppendUint16(b, 0) // the identification
	b = binary.BigEndian.AppendUint16(b, ipv4DontFragment)
	b = append(b, hopLimit, protocolUDP)
	b = binary.BigEndian.AppendUint16(b, 0) // the checksum, for now
	b = append(b, from.AsSlice()...)
	b = append(b, to.AsSlice()...)
	header := b[start:]
	binary.BigEndian.PutUint16(header[ipv4ChecksumOffset:], ipChecksum(header))
	return b
}

func appendIPv6(b []byte, from, to netip.Addr, udpLength uint16) []byte {
	b = binary.BigEndian.AppendUint32(b, ipv6Version)
	b = binary.BigEndian.AppendUint16(b, udpLength)
	b = append(b, protocolUDP, hopLimit)
	b = append(b, from.AsSlice()...)
	return append(b, to.AsSlice()...)
}

func isUDPOverIPv4(ip []byte) bool {
	if len(ip) < ipv4Size+udpSize {
		return false
	}
	isFragment := binary.BigEndian.Uint16(ip[ipv4FragmentOffset:])&ipv4FragmentMask != 0
	return ip[0] == ipv4NoOptions && !isFragment && ip[ipv4ProtocolOffset] == protocolUDP
}

func isUDPOverIPv6(ip []byte) bool {
	if len(ip) < ipv6Size+udpSize {
		return false
	}
	return ip[0]>>4 == 6 && ip[ipv6NextOffset] == protocolUDP
}

func ipChecksum(header []byte) uint16 {
	var sum uint32
	for i := 0; i < len(header); i += 2 {
		sum += uint32(binary.BigEndian.Uint16(header[i:]))
	}
	sum = sum>>16 + sum&0xffff
	sum += sum >> 16
	return ^uint16(sum)
}
