package madlayer

import (
	"encoding/binary"
	"slices"

	"github.com/smad/smad/attrs"
)

// RMPP, the reliable multi-packet protocol, puts its header after the common one.
const (
	rmppHeaderEnd = 36
	rmppVersion   = 1

	// receiveWindow is how many segments a receiver invites at a time.
	receiveWindow = 64
)

// The offsets of the RMPP header's fields in a MAD.
const (
	rmppVersionOffset = 24
	rmppTypeOffset    = 25
	rmppFlagsOffset   = 26
	rmppStatusOffset  = 27
	rmppSegmentOffset = 28
	rmppLengthOffset  = 32
)

// The types of RMPP packets.
const (
	typeData = iota + 1
	typeAck
	typeStop
	typeAbort
)

// The flags of an RMPP packet.
const (
	flagActive = 1 << iota
	flagFirst
	flagLast

	allFlags = flagActive | flagFirst | flagLast // the rest of their byte is a response time
)

// The reasons to end a transfer.
const (
	statusNoResources    = 1
	statusTooLong        = 118 // in time; the first reason that an abort may give
	statusBadSegment     = 120
	statusBadType        = 121
	statusWindowTooSmall = 122
	statusSegmentTooBig  = 123
	statusBadStatus      = 124
	statusBadVersion     = 125
	lastAbortStatus      = 127
)

// rmppHeader is the header of one RMPP packet.
type rmppHeader struct {
	version uint8
	kind    uint8
	flags   uint8
	status  uint8
	segment uint32
	// length is the payload length in a first or last segment, and the last
	// segment of the new window in an acknowledgement.
	length uint32
}

func rmppOf(m attrs.MAD) rmppHeader {
	return rmppHeader{
		version: m[rmppVersionOffset],
		kind:    m[rmppTypeOffset],
		flags:   m[rmppFlagsOffset] & allFlags,
		status:  m[rmppStatusOffset],
		segment: binary.BigEndian.Uint32(m[rmppSegmentOffset:]),
		length:  binary.BigEndian.Uint32(m[rmppLengthOffset:]),
	}
}

// store writes r into m as an active packet of our version.
func (r rmppHeader) store(m attrs.MAD) {
	m[rmppVersionOffset] = rmppVersion
	m[rmppTypeOffset] = r.kind
	m[rmppFlagsOffset] &^= allFlags
	m[rmppFlagsOffset] |= r.flags | flagActive
	m[rmppStatusOffset] = r.status
	binary.BigEndian.PutUint32(m[rmppSegmentOffset:], r.segment)
	binary.BigEndian.PutUint32(m[rmppLengthOffset:], r.length)
}

// isSegment reports whether m takes part in an RMPP transfer.
func isSegment(m attrs.MAD) bool { return hasRMPP(m.Class()) && rmppOf(m).flags&flagActive != 0 }

// receiveSegment takes an RMPP packet for a program that sees whole messages.
func (a *agent) receiveSegment(in *message) {
	in.mad = padded(in.mad, a.file.port.madSize(in.mad))
	r := rmppOf(in.mad)
	switch {
	case r.version != rmppVersion:
		a.abort(in, statusBadVersion)
	case r.kind == typeData:
		a.receiveData(in, r)
	case r.kind == typeAck:
		a.receiveAck(in, r)
	case r.kind == typeStop && r.status == statusNoResources:
		a.abandon(in)
	case r.kind == typeAbort && r.status >= statusTooLong && r.status <= lastAbortStatus:
		a.abandon(in)
	case r.kind == typeStop, r.kind == typeAbort:
		a.abort(in, statusBadStatus)
	default:
		a.abort(in, statusBadType)
	}
}

// abandon ends the unfinished transfer that in answers. As in the kernel, the
// program is not told.
func (a *agent) abandon(in *message) {
	if s := a.sendAnsweredBy(in); s != nil && s.acknowledged < s.segments {
		s.finish()
	}
}

// abort gives up on a peer that has broken the protocol, and tells it why.
func (a *agent) abort(in *message, status uint8) {
	a.abandon(in)
	a.reply(in, rmppHeader{kind: typeAbort, status: status})
}

// reply sends the peer a packet that has in's headers and no data.
func (a *agent) reply(in *message, r rmppHeader) {
	m := slices.Clone(in.mad[:dataOffset(in.mad.Class())])
	if a.file.port.madSize(m) == attrs.MADSize {
		m = padded(m, attrs.MADSize)
	}
	m.SetMethod(m.Method() ^ responseBit)
	r.store(m)
	a.transmit(&in.header, m)
}
