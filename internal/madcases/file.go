package madcases

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

var native = binary.NativeEndian

const (
	headerSize = 64
	packetSize = headerSize + attrs.MADSize
	// forever is a time-out in milliseconds that no case waits for.
	forever = 60_000
	// briefly is one that the cases do wait for.
	briefly = 20
)

// The ioctls of ib_user_mad.h.
const (
	registerAgent  = 0xc01c1b01
	registerAgent2 = 0xc0281b04
)

// oneWayRequests returns the other two, whose direction bits depend on the CPU.
func oneWayRequests() (unregisterAgent, enablePKey uintptr) {
	if strings.HasPrefix(runtime.GOARCH, "ppc64") {
		return 0x80041b02, 0x20001b03
	}
	return 0x40041b02, 0x1b03
}

// agent is the argument of REGISTER_AGENT2.
type agent struct {
	qp      uint32
	class   attrs.Class
	version uint8
	flags   uint32
	methods uint64
	oui     uint32
	rmpp    uint8
}

const (
	vendorClass attrs.Class = 0x37 // one with an OUI and RMPP
	vendorOUI               = 0x001405
	userRMPP                = 1
	takesGet                = 1 << attrs.MethodGet
	takesSet                = 1 << attrs.MethodSet
)

var (
	smpClient     = agent{}
	smpServer     = agent{class: attrs.ClassSubnDirected, version: 1, methods: takesGet}
	generalClient = agent{qp: 1}
	vendorServer  = agent{qp: 1, class: vendorClass, version: 1, methods: takesGet, oui: vendorOUI}
	rmppClient    = agent{qp: 1, rmpp: 1}
	rmppServer    = agent{qp: 1, class: vendorClass, version: 1, methods: takesGet, oui: vendorOUI, rmpp: 1}
)

func (a agent) bytes() []byte {
	b := make([]byte, 40)
	native.PutUint32(b[4:], a.qp)
	b[8] = byte(a.class)
	b[9] = a.version
	native.PutUint32(b[12:], a.flags)
	native.PutUint64(b[16:], a.methods)
	native.PutUint32(b[32:], a.oui)
	b[36] = a.rmpp
	return b
}

// header is the part of struct ib_user_mad_hdr that the cases use.
type header struct {
	agent     uint32
	status    uint32
	timeoutMS uint32
	retries   uint32
	length    uint32
	qp        uint32
	lid       uint16
}

// directedFor returns the header of a directed-route SMP.
func directedFor(timeoutMS uint32) header { return header{lid: 0xffff, timeoutMS: timeoutMS} }

// toSelf returns the header of a MAD for the port's own QP 1.
func (p *port) toSelf(timeoutMS uint32) header {
	return header{qp: 1, lid: p.lid, timeoutMS: timeoutMS}
}

func (h header) before(m attrs.MAD) []byte {
	b := make([]byte, headerSize)
	native.PutUint32(b[0:], h.agent)
	native.PutUint32(b[8:], h.timeoutMS)
	native.PutUint32(b[12:], h.retries)
	binary.BigEndian.PutUint32(b[20:], h.qp)
	binary.BigEndian.PutUint16(b[28:], h.lid)
	return append(b, m...)
}

func parseHeader(b []byte) header {
	return header{
		agent:     native.Uint32(b[0:]),
		status:    native.Uint32(b[4:]),
		timeoutMS: native.Uint32(b[8:]),
		retries:   native.Uint32(b[12:]),
		length:    native.Uint32(b[16:]),
		qp:        binary.BigEndian.Uint32(b[20:]),
		lid:       binary.BigEndian.Uint16(b[28:]),
	}
}

// directedGet returns a Get(NodeInfo) along a path.
func directedGet(tid uint64, path ...attrs.PortNum) attrs.MAD {
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(path...)
	m.SetTID(tid)
	return m
}

// lostGet returns a Get for a port that the neighbour lacks.
func lostGet(tid uint64) attrs.MAD { return directedGet(tid, 1, 200) }

// generalGet returns a Get of another class than an SMP's.
func generalGet(class attrs.Class, tid uint64) attrs.MAD {
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDClassPortInfo, 0)
	m.SetClass(class)
	m.SetTID(tid)
	return m
}

func vendorGet(tid uint64) attrs.MAD {
	m := generalGet(vendorClass, tid)
	binary.BigEndian.PutUint32(m[36:], vendorOUI)
	return m
}

// file is an open device file that does not block.
type file struct {
	*port
	fd int
}

func (p *port) tryOpen(name string) (*file, error) {
	fd, err := unix.Open("/dev/infiniband/"+name+p.index, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	f := &file{port: p, fd: fd}
	p.Cleanup(f.close)
	return f, nil
}

// open opens the umad file, and registers agents 0, 1 and so on.
func (p *port) open(agents ...agent) *file {
	p.Helper()
	f, err := p.tryOpen("umad")
	p.must(err)
	for _, a := range agents {
		p.must(f.ioctl(registerAgent2, a.bytes()))
	}
	return f
}

func (f *file) close() {
	_ = unix.Close(f.fd) // it may have been closed already
	f.fd = -1
}

func (f *file) ioctl(request uintptr, arg []byte) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(f.fd), request, uintptr(unsafe.Pointer(unsafe.SliceData(arg))))
	if errno != 0 {
		return errno
	}
	return nil
}

func (f *file) write(h header, m attrs.MAD) error {
	_, err := unix.Write(f.fd, h.before(m))
	return err
}

func (f *file) send(h header, m attrs.MAD) {
	f.Helper()
	f.must(f.write(h, m))
}

// poll returns the events that are ready, or come within a time.
func (f *file) poll(events int16, patience time.Duration) int16 {
	fds := []unix.PollFd{{Fd: int32(f.fd), Events: events}}
	for {
		if _, err := unix.Poll(fds, int(patience.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return fds[0].Revents
		}
	}
}

func (f *file) awaitReadable() {
	f.Helper()
	if f.poll(unix.POLLIN, time.Minute) != unix.POLLIN {
		f.Fatal("nothing came")
	}
}

func (f *file) receive() (header, attrs.MAD) {
	f.Helper()
	f.awaitReadable()
	b := make([]byte, 4096)
	n, err := unix.Read(f.fd, b)
	f.must(err)
	return parseHeader(b), b[headerSize:n]
}

// wantResponse wants the next message to answer the request with this TID.
func (f *file) wantResponse(tid uint32) (header, attrs.MAD) {
	f.Helper()
	h, m := f.receive()
	if h.status != 0 || m.Method() != attrs.MethodGetResp || uint32(m.TID()) != tid {
		f.Fatalf("read %v of TID %#x with status %d, want the response to %#x", m.Method(), m.TID(), h.status, tid)
	}
	return h, m
}

// wantTimeout wants the next message to be the time-out of the request with this TID.
func (f *file) wantTimeout(tid uint32) (header, attrs.MAD) {
	f.Helper()
	h, m := f.receive()
	if unix.Errno(h.status) != unix.ETIMEDOUT || uint32(m.TID()) != tid {
		f.Fatalf("read %v of TID %#x with status %d, want the time-out of %#x", m.Method(), m.TID(), h.status, tid)
	}
	return h, m
}

// wantNothing wants no message to come while many brief time-outs pass.
func (f *file) wantNothing() {
	f.Helper()
	if f.poll(unix.POLLIN, 10*briefly*time.Millisecond) != 0 {
		h, m := f.receive()
		f.Fatalf("read %v of TID %#x with status %d and %v, want nothing", m.Method(), m.TID(), h.status, m.Status())
	}
}

func (p *port) wantError(what string, got, want error) {
	p.Helper()
	if !errors.Is(got, want) {
		p.Errorf("%s: error %v, want %v", what, got, want)
	}
}

// changed returns a copy of m with other bytes at an offset.
func changed(m attrs.MAD, offset int, b ...byte) attrs.MAD {
	m = bytes.Clone(m)
	copy(m[offset:], b)
	return m
}
