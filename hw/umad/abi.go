package umad

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

// registration is struct ib_user_mad_reg_req2.
type registration struct {
	ID           uint32
	QP           attrs.QP
	Class        attrs.Class
	ClassVersion uint8
	_            uint16
	Flags        uint32
	Methods      [2]uint64
	OUI          uint32
	_            [4]uint8 // the RMPP version and padding
}

// register adds an agent to a umad file, and returns its ID. As the file's first
// registration, it also selects the 64-byte header.
func register(fd int, r registration) (uint32, error) {
	// _IOWR(0x1b, 4, r). The two direction bits differ between CPUs, but
	// together they are the top two everywhere.
	const request = 0xc0000000 | unsafe.Sizeof(r)<<16 | 0x1b04
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(&r)))
	if errno != 0 {
		return 0, errno
	}
	return r.ID, nil
}

// The layout of struct ib_user_mad_hdr. The QP, Q_Key and LID are big-endian.
const (
	agentOffset      = 0
	statusOffset     = 4
	timeoutOffset    = 8
	qpOffset         = 20
	qkeyOffset       = 24
	lidOffset        = 28
	slOffset         = 30
	pathBitsOffset   = 31
	grhPresentOffset = 32 // from here on, a request's header suits its reply
	hopLimitOffset   = 34
	gidOffset        = 36
	headerSize       = 64
)

const hopLimit = 64

// message is struct ib_user_mad: a header and one MAD.
type message [headerSize + attrs.MADSize]byte

func (m *message) mad() attrs.MAD { return m[headerSize:] }

// tid returns the half of the TID that the kernel leaves alone.
func (m *message) tid() uint32 { return uint32(m.mad().TID()) }

func (m *message) status() unix.Errno {
	return unix.Errno(binary.NativeEndian.Uint32(m[statusOffset:]))
}

func (m *message) qp() attrs.QP    { return attrs.QP(binary.BigEndian.Uint32(m[qpOffset:])) }
func (m *message) lid() attrs.LID  { return attrs.LID(binary.BigEndian.Uint16(m[lidOffset:])) }
func (m *message) sl() uint8       { return m[slOffset] }
func (m *message) pathBits() uint8 { return m[pathBitsOffset] }

// route is the end of a header: the global route, if any, and the P_Key's index.
// The zero value has no global route, and the table's first P_Key.
type route [headerSize - grhPresentOffset]byte

func (m *message) route() route { return route(m[grhPresentOffset:]) }

// routeTo returns the route to a GID, from the table's first.
func routeTo(gid attrs.GID) route {
	if gid == (attrs.GID{}) {
		return route{}
	}
	var m message
	m[grhPresentOffset] = 1
	m[hopLimitOffset] = hopLimit
	copy(m[gidOffset:], gid[:])
	return m.route()
}

// address is where a message goes.
type address struct {
	agent     uint32
	timeoutMS uint32 // how long the kernel waits for a response
	qp        attrs.QP
	lid       attrs.LID
	sl        uint8
	pathBits  uint8
	route     route
}

// set fills in the header.
func (m *message) set(a address) {
	clear(m[:headerSize])
	binary.NativeEndian.PutUint32(m[agentOffset:], a.agent)
	binary.NativeEndian.PutUint32(m[timeoutOffset:], a.timeoutMS)
	binary.BigEndian.PutUint32(m[qpOffset:], uint32(a.qp))
	if a.qp != 0 {
		binary.BigEndian.PutUint32(m[qkeyOffset:], uint32(attrs.GeneralQKey))
	}
	binary.BigEndian.PutUint16(m[lidOffset:], uint16(a.lid))
	m[slOffset] = a.sl
	m[pathBitsOffset] = a.pathBits
	copy(m[grhPresentOffset:], a.route[:])
}
