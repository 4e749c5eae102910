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
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(&r))); errno != 0 {
		return 0, errno
	}
	return r.ID, nil
}

const headerSize = 64

// message is struct ib_user_mad: a header and one MAD.
type message [headerSize + attrs.MADSize]byte

func (m *message) mad() attrs.MAD { return m[headerSize:] }

func (m *message) status() unix.Errno { return unix.Errno(binary.NativeEndian.Uint32(m[4:])) }
func (m *message) lid() attrs.LID     { return attrs.LID(binary.BigEndian.Uint16(m[28:])) }
func (m *message) sl() uint8          { return m[30] }
func (m *message) pathBits() uint8    { return m[31] }

// address is where a message goes.
type address struct {
	agent     uint32
	timeoutMS uint32 // how long the kernel waits for a response
	qp        attrs.QP
	lid       attrs.LID
	sl        uint8
	pathBits  uint8
	gid       attrs.GID // zero for no global route header
}

// set fills in the header. The P_Key and the source GID are the tables' first.
func (m *message) set(a address) {
	clear(m[:headerSize])
	binary.NativeEndian.PutUint32(m[0:], a.agent)
	binary.NativeEndian.PutUint32(m[8:], a.timeoutMS)
	binary.BigEndian.PutUint32(m[20:], uint32(a.qp))
	binary.BigEndian.PutUint16(m[28:], uint16(a.lid))
	m[30], m[31] = a.sl, a.pathBits
	if a.qp != 0 {
		binary.BigEndian.PutUint32(m[24:], uint32(attrs.GeneralQKey))
	}
	if a.gid != (attrs.GID{}) {
		const present, hopLimit = 1, 64
		m[32], m[34] = present, hopLimit
		copy(m[36:], a.gid[:])
	}
}
