package umad

import (
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/umadfile"
)

// pathBitsMask is the part of a LID that the largest LMC leaves to the port.
const pathBitsMask = 0x7f

// message is struct ib_user_mad: a header and one MAD.
type message [umadfile.HeaderSize + attrs.MADSize]byte

func (m *message) header() *umadfile.Header { return (*umadfile.Header)(m[:]) }
func (m *message) mad() attrs.MAD           { return m[umadfile.HeaderSize:] }
func (m *message) timedOut() bool           { return m.header().Status() != 0 }

// tid returns the half of the TID that the kernel leaves alone.
func (m *message) tid() uint32 { return uint32(m.mad().TID()) }

// file is an open umad file: one queue of one port, for agents on one QP.
type file struct {
	port   attrs.PortNum
	handle *os.File
	poller syscall.RawConn
	fd     int
	agents map[attrs.Class]uint32
	vendor *Vendor // if the file carries that in place of SMPs

	buffer message
	asker  umadfile.Header // of the last MAD that came
	early  []message       // arrived during the probe

	pending map[uint32]wait // by the lower half of the TID
}

// wait is the kernel's wait for a trap's repress.
type wait struct {
	writes int      // whose repress or time-out has not been read yet
	again  *message // the trap, if it has come due meanwhile: the kernel refuses it until the wait is over
}

func openFile(node umadfile.File) (*file, error) {
	fd, err := unix.Open(node.Path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: node.Path, Err: err}
	}
	f := &file{
		port:    node.Port,
		handle:  os.NewFile(uintptr(fd), node.Path),
		fd:      fd,
		agents:  map[attrs.Class]uint32{},
		pending: map[uint32]wait{},
	}
	f.poller, _ = f.handle.SyscallConn() // the handle is not nil
	return f, nil
}

func (f *file) register(r umadfile.Registration) error {
	if !r.Class.IsSMP() {
		r.QP = 1
	}
	agent, err := umadfile.Register(f.fd, r)
	if err != nil {
		return fmt.Errorf("register for class %v: %w", r.Class, err)
	}
	f.agents[r.Class] = agent
	return nil
}

// watch calls ready each time the file becomes readable, until it is closed.
func (f *file) watch(ready func()) {
	_ = f.poller.Read(func(uintptr) bool { // the next read reports the cause
		ready()
		return false
	})
	ready()
}

func (f *file) close() error {
	f.fd = -1
	return f.handle.Close()
}

// read fills the buffer. It goes round the os.File, whose reads would block.
func (f *file) read() error {
	for {
		_, err := unix.Read(f.fd, f.buffer[:])
		if !errors.Is(err, unix.EINTR) {
			return f.explain("read", err)
		}
	}
}

func (f *file) write(m *message) error {
	for {
		_, err := unix.Write(f.fd, m[:])
		if !errors.Is(err, unix.EINTR) {
			return f.explain("write", err)
		}
	}
}

func (f *file) explain(op string, err error) error {
	switch {
	case err == nil, errors.Is(err, unix.EAGAIN):
		return err
	case errors.Is(err, unix.EIO), errors.Is(err, unix.EBADF):
		err = fmt.Errorf("the device has gone: %w", net.ErrClosed)
	}
	return &os.PathError{Op: op, Path: f.handle.Name(), Err: err}
}

// next fills the buffer with the oldest message.
func (f *file) next() error {
	if len(f.early) == 0 {
		return f.read()
	}
	f.buffer = f.early[0]
	f.early = f.early[1:]
	return nil
}

func (f *file) receive(p *hw.Packet) (bool, error) {
	for {
		err := f.next()
		if errors.Is(err, unix.EAGAIN) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if !f.buffer.timedOut() {
			f.unpack(p)
			return true, nil
		}
		if again := f.endWait(f.buffer.tid()); again != nil {
			if err := f.request(again); err != nil {
				return true, err // more may wait
			}
		}
	}
}

// unpack copies the MAD in the buffer to p. The kernel has checked its keys, and
// does not tell the P_Key.
func (f *file) unpack(p *hw.Packet) {
	in := &f.buffer
	if in.mad().Method().IsResponse() {
		f.endWait(in.tid())
	}
	f.asker = *in.header()
	*p = hw.Packet{
		MAD:      append(p.MAD[:0], in.mad()...),
		SLID:     f.asker.LID(),
		DLID:     attrs.LID(f.asker.PathBits()),
		SL:       f.asker.SL(),
		PKey:     attrs.DefaultPKey,
		Port:     f.port,
		HopsDone: true,
	}
	if !p.MAD.Class().IsSMP() {
		p.QP = f.asker.QP()
		p.QKey = attrs.GeneralQKey
	}
}

// endWait notes a response or a time-out. It returns the request that was held back, or nil.
func (f *file) endWait(tid uint32) *message {
	w := f.pending[tid]
	if w.writes > 1 {
		f.pending[tid] = wait{writes: w.writes - 1}
	} else {
		delete(f.pending, tid)
	}
	return w.again
}

// request writes a message whose response the kernel is to wait for.
func (f *file) request(m *message) error {
	err := f.write(m)
	w := f.pending[m.tid()]
	switch {
	case err == nil:
		f.pending[m.tid()] = wait{writes: w.writes + 1}
	case w.writes > 0 && errors.Is(err, unix.EINVAL):
		f.pending[m.tid()] = wait{writes: w.writes, again: new(*m)}
	default:
		return err
	}
	return nil
}

func (f *file) carries(class attrs.Class) bool {
	_, registered := f.agents[class]
	return registered
}

// send takes a whole MAD of a class that the file carries.
func (f *file) send(p *hw.Packet) error {
	to := f.addressOf(p)
	out := &f.buffer
	out.header().Set(to)
	if to.QP != 0 && f.vendor == nil && p.MAD.Method().IsResponse() {
		out.header().FollowRoute(&f.asker)
	}
	copy(out.mad(), p.MAD)
	if to.TimeoutMS > 0 {
		return f.request(out)
	}
	return f.write(out)
}

func (f *file) addressOf(p *hw.Packet) umadfile.Address {
	to := umadfile.Address{Agent: f.agents[p.MAD.Class()], LID: p.DLID, SL: p.SL}
	if p.MAD.Method().IsResponse() {
		to.PathBits = uint8(p.SLID) & pathBitsMask
	} else {
		roundedUp := p.Resend + time.Millisecond - 1
		to.TimeoutMS = uint32(roundedUp.Milliseconds())
	}
	if f.vendor != nil {
		to.QP = 1
		to.GID = f.vendor.Peer
	} else if !p.MAD.Class().IsSMP() {
		to.QP = p.QP
	}
	return to
}
