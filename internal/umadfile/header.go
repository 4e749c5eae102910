package umadfile

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

// HeaderSize is the size of what precedes the MAD in each read and write.
const HeaderSize = 64

// Header is struct ib_user_mad_hdr.
type Header [HeaderSize]byte

const (
	agentAt      = 0
	statusAt     = 4
	timeoutAt    = 8
	qpAt         = 20
	qkeyAt       = 24
	lidAt        = 28
	slAt         = 30
	pathBitsAt   = 31
	grhPresentAt = 32
	hopLimitAt   = 34
	gidAt        = 36
	pkeyIndexAt  = 56

	hopLimit = 64
)

// Status is ETIMEDOUT on a request that has come back unanswered, and otherwise 0.
func (h *Header) Status() unix.Errno { return unix.Errno(binary.NativeEndian.Uint32(h[statusAt:])) }

// LID returns the sender's LID.
func (h *Header) LID() attrs.LID { return attrs.LID(binary.BigEndian.Uint16(h[lidAt:])) }

// SL returns the service level.
func (h *Header) SL() uint8 { return h[slAt] }

// PathBits returns which of the port's LIDs the MAD was sent to.
func (h *Header) PathBits() uint8 { return h[pathBitsAt] }

// Address is where a MAD goes.
type Address struct {
	Agent     uint32
	TimeoutMS uint32 // how long the kernel waits for a response
	QP        attrs.QP
	LID       attrs.LID
	SL        uint8
	PathBits  uint8
	PKeyIndex uint16
	GID       attrs.GID // zero for no global route header
}

// Set fills in the header of a MAD to send. The source GID is the table's first.
func (h *Header) Set(a Address) {
	*h = Header{}
	binary.NativeEndian.PutUint32(h[agentAt:], a.Agent)
	binary.NativeEndian.PutUint32(h[timeoutAt:], a.TimeoutMS)
	binary.BigEndian.PutUint32(h[qpAt:], uint32(a.QP))
	binary.BigEndian.PutUint16(h[lidAt:], uint16(a.LID))
	h[slAt] = a.SL
	h[pathBitsAt] = a.PathBits
	binary.NativeEndian.PutUint16(h[pkeyIndexAt:], a.PKeyIndex)
	if a.QP != 0 {
		binary.BigEndian.PutUint32(h[qkeyAt:], uint32(attrs.GeneralQKey))
	}
	if a.GID != (attrs.GID{}) {
		h[grhPresentAt] = 1
		h[hopLimitAt] = hopLimit
		copy(h[gidAt:], a.GID[:])
	}
}

// QP returns the sender's QP.
func (h *Header) QP() attrs.QP { return attrs.QP(binary.BigEndian.Uint32(h[qpAt:])) }

// FollowRoute gives a reply its request's global route, if any, and its P_Key.
func (h *Header) FollowRoute(request *Header) { copy(h[grhPresentAt:], request[grhPresentAt:]) }
