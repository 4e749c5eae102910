package umad

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/sysfs"
)

// port is the umad file of one port.
type port struct {
	number attrs.PortNum
	file   *os.File
	poller syscall.RawConn
	fd     int
	agents map[attrs.Class]uint32
	qp     attrs.QP
	peer   attrs.GID

	buffer message
	early  []message // arrived during the probe

	pending map[uint32]wait // by the lower half of the TID
}

// wait is the kernel's wait for a trap's repress.
type wait struct {
	writes int      // whose repress or time-out has not been read yet
	again  *message // the trap, if it has come due meanwhile: the kernel refuses it until the wait is over
}

func openPort(o Options, f deviceFile) (*port, error) {
	if f.port == 0 {
		return nil, ErrSwitch
	}
	fd, err := unix.Open(f.path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: f.path, Err: err}
	}
	p := &port{number: f.port, file: os.NewFile(uintptr(fd), f.path), fd: fd, agents: map[attrs.Class]uint32{}, pending: map[uint32]wait{}}
	p.poller, _ = p.file.SyscallConn() // the file is not nil
	if v := o.Vendor; v != nil {
		p.qp, p.peer = 1, v.Peer
		err = p.register(v.Class, v.OUI)
	} else {
		err = p.becomeAgent(sysfs.Dir(sysfs.Class + "/" + o.Device))
	}
	if err != nil {
		p.file.Close()
		return nil, err
	}
	return p, nil
}

func (p *port) register(class attrs.Class, oui uint32) (err error) {
	methods := [2]uint64{math.MaxUint64, math.MaxUint64} // unknown ones get an answer too
	if class.IsSMP() {
		methods[0] &^= 1 << attrs.MethodTrap // those are for a manager
	}
	p.agents[class], err = register(p.fd, registration{QP: p.qp, Class: class, ClassVersion: 1, Methods: methods, OUI: oui})
	if err != nil {
		return fmt.Errorf("register for class %v: %w", class, err)
	}
	return nil
}

func (p *port) becomeAgent(device sysfs.Dir) error {
	err := p.register(attrs.ClassSubnRouted, 0)
	if err == nil {
		err = p.register(attrs.ClassSubnDirected, 0)
	}
	switch {
	case err == nil:
		return p.probe()
	case errors.Is(err, unix.EPROTONOSUPPORT):
		return ErrNoQP0
	case !errors.Is(err, unix.EINVAL):
		return err
	}
	if state, err := device.Port(p.number); err == nil && state.CapMask&attrs.CapIsSM != 0 {
		return ErrManager
	}
	return ErrTaken
}

// probe sends the port's own agent a Get. A driver that passes SMPs up hands it
// straight back; any other answers it, or drops it for its M_Key.
func (p *port) probe() error {
	const tid, patience, mostEarly = 0xffffffff, time.Second, 1024 // traps count their TIDs up from 1
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct()
	get.SetTID(tid)
	if err := p.send(&hw.Packet{MAD: get, DLID: attrs.PermissiveLID, Resend: patience}); err != nil {
		return err
	}
	for {
		var err error
		if failed := p.poller.Read(func(uintptr) bool { err = p.read(); return !errors.Is(err, unix.EAGAIN) }); failed != nil || err != nil {
			return errors.Join(failed, err)
		}
		switch m := p.buffer.mad(); {
		case uint32(m.TID()) != tid || !m.IsDirected() || m.HopCount() != 0:
			if len(p.early) < mostEarly {
				p.early = append(p.early, p.buffer)
			}
		case m.Method() == attrs.MethodGet && p.buffer.status() == 0:
			return nil // its time-out will be ignored
		default:
			return ErrAnsweredBelow
		}
	}
}

// watch signals each time the file becomes readable, until it is closed.
func (p *port) watch(ready wake.Bell) {
	signal := func(uintptr) bool {
		ready.Ring()
		return false
	}
	_ = p.poller.Read(signal) // the next read reports the cause
	signal(0)
}

func (p *port) close() error {
	p.fd = -1
	return p.file.Close()
}

// read fills the buffer. It goes round the os.File, whose reads would block.
func (p *port) read() error {
	for {
		if _, err := unix.Read(p.fd, p.buffer[:]); !errors.Is(err, unix.EINTR) {
			return p.explain("read", err)
		}
	}
}

func (p *port) write(m *message) error {
	for {
		if _, err := unix.Write(p.fd, m[:]); !errors.Is(err, unix.EINTR) {
			return p.explain("write", err)
		}
	}
}

func (p *port) explain(op string, err error) error {
	switch {
	case err == nil, errors.Is(err, unix.EAGAIN):
		return err
	case errors.Is(err, unix.EIO), errors.Is(err, unix.EBADF):
		err = fmt.Errorf("the device has gone: %w", net.ErrClosed)
	}
	return &os.PathError{Op: op, Path: p.file.Name(), Err: err}
}

func (p *port) receive(packet *hw.Packet) (bool, error) {
	for {
		if len(p.early) > 0 {
			p.buffer, p.early = p.early[0], p.early[1:]
		} else if err := p.read(); errors.Is(err, unix.EAGAIN) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		in, m := &p.buffer, p.buffer.mad()
		if in.status() != 0 {
			if again := p.endWait(uint32(m.TID())); again != nil {
				if err := p.request(again); err != nil {
					return true, err // more may wait
				}
			}
			continue
		}
		if m.Method().IsResponse() {
			p.endWait(uint32(m.TID()))
		}
		*packet = hw.Packet{
			MAD:  append(packet.MAD[:0], m...),
			SLID: in.lid(), DLID: attrs.LID(in.pathBits()), SL: in.sl(), PKey: attrs.DefaultPKey,
			Port: p.number, HopsDone: true,
		}
		return true, nil
	}
}

// endWait notes a response or a time-out. It returns the request that was held back, or nil.
func (p *port) endWait(tid uint32) *message {
	w := p.pending[tid]
	if delete(p.pending, tid); w.writes > 1 {
		p.pending[tid] = wait{writes: w.writes - 1}
	}
	return w.again
}

// request writes a message whose response the kernel is to wait for.
func (p *port) request(m *message) error {
	tid := uint32(m.mad().TID())
	switch err, w := p.write(m), p.pending[tid]; {
	case err == nil:
		p.pending[tid] = wait{writes: w.writes + 1}
	case w.writes > 0 && errors.Is(err, unix.EINVAL):
		p.pending[tid] = wait{w.writes, new(*m)}
	default:
		return err
	}
	return nil
}

func (p *port) send(packet *hw.Packet) error {
	m, out := packet.MAD, &p.buffer
	if len(m) != attrs.MADSize {
		return fmt.Errorf("a MAD of %d bytes is not InfiniBand's", len(m))
	}
	agent, registered := p.agents[m.Class()]
	if !registered {
		return fmt.Errorf("class %v is not registered", m.Class())
	}
	to := address{agent: agent, qp: p.qp, lid: packet.DLID, sl: packet.SL, gid: p.peer}
	if m.Method().IsResponse() {
		to.pathBits = uint8(packet.SLID) & 0x7f
	} else {
		to.timeoutMS = uint32((packet.Resend + time.Millisecond - 1).Milliseconds())
	}
	out.set(to)
	if copy(out.mad(), m); to.timeoutMS > 0 {
		return p.request(out)
	}
	return p.write(out)
}
