package madlayer

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// The sizes of the header before each MAD that a program reads or writes.
const (
	headerSize    = 64
	oldHeaderSize = 56 // without the P_Key index
)

// Offsets in struct ib_user_mad_hdr. The QP and the LID are big-endian.
const (
	agentOffset     = 0
	statusOffset    = 4
	timeoutOffset   = 8
	retriesOffset   = 12
	lengthOffset    = 16
	qpOffset        = 20
	qkeyOffset      = 24
	lidOffset       = 28
	slOffset        = 30
	pathBitsOffset  = 31
	globalOffset    = 32
	pkeyIndexOffset = 56
)

var native = binary.NativeEndian

// header is struct ib_user_mad_hdr.
type header struct {
	agent     uint32
	status    uint32
	timeoutMS uint32
	retries   uint32
	length    uint32
	qp        attrs.QP
	qkey      attrs.QKey // only handed back: a MAD leaves with its QP's own
	lid       attrs.LID
	sl        uint8
	pathBits  uint8
	global    [pkeyIndexOffset - globalOffset]byte // only handed back: no global route is carried
	pkeyIndex uint16
}

// parseHeader takes a header of either size.
func parseHeader(b []byte) header {
	h := header{
		agent:     native.Uint32(b[agentOffset:]),
		status:    native.Uint32(b[statusOffset:]),
		timeoutMS: native.Uint32(b[timeoutOffset:]),
		retries:   native.Uint32(b[retriesOffset:]),
		length:    native.Uint32(b[lengthOffset:]),
		qp:        attrs.QP(binary.BigEndian.Uint32(b[qpOffset:])),
		qkey:      attrs.QKey(binary.BigEndian.Uint32(b[qkeyOffset:])),
		lid:       attrs.LID(binary.BigEndian.Uint16(b[lidOffset:])),
		sl:        b[slOffset],
		pathBits:  b[pathBitsOffset],
	}
	copy(h.global[:], b[globalOffset:])
	if len(b) == headerSize {
		h.pkeyIndex = native.Uint16(b[pkeyIndexOffset:])
	}
	return h
}

// appendTo appends the first size bytes of the header.
func (h *header) appendTo(dst []byte, size int) []byte {
	var b [headerSize]byte
	native.PutUint32(b[agentOffset:], h.agent)
	native.PutUint32(b[statusOffset:], h.status)
	native.PutUint32(b[timeoutOffset:], h.timeoutMS)
	native.PutUint32(b[retriesOffset:], h.retries)
	native.PutUint32(b[lengthOffset:], h.length)
	binary.BigEndian.PutUint32(b[qpOffset:], uint32(h.qp))
	binary.BigEndian.PutUint32(b[qkeyOffset:], uint32(h.qkey))
	binary.BigEndian.PutUint16(b[lidOffset:], uint16(h.lid))
	b[slOffset] = h.sl
	b[pathBitsOffset] = h.pathBits
	copy(b[globalOffset:], h.global[:])
	native.PutUint16(b[pkeyIndexOffset:], h.pkeyIndex)
	return append(dst, b[:size]...)
}

// message is a MAD of any length, as a program sees it.
type message struct {
	header
	mad  attrs.MAD
	next *message // in a queue
}

// newMessage copies a MAD. One of the usual size shares the message's allocation.
func newMessage(h header, m attrs.MAD) *message {
	both := new(struct {
		message message
		room    [attrs.MADSize]byte
	})
	both.message = message{header: h, mad: append(both.room[:0], m...)}
	return &both.message
}
