package madclient

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/closers"
)

// A control message of ibsim is in the host's byte order.
type controlMessage struct {
	Magic   uint32
	Slot    uint32
	Type    uint32
	Length  uint32
	Payload [64]byte
}

const (
	controlMagic = 0xdeadbeef

	typeConnect    = 1
	typeDisconnect = 2
	typeSetIsSM    = 9

	connectNodeAt = 12 // in the payload, after the client's name, QP and IsSM
	maxNodeName   = 31

	controlPatience    = 5 * time.Second
	disconnectPatience = 200 * time.Millisecond
)

// Offsets in a data message, which is big-endian.
const (
	dlidAt     = 0
	slidAt     = 4
	destQPAt   = 8
	sourceQPAt = 12
	statusAt   = 16
	lengthAt   = 24
	madAt      = 32
	dataSize   = madAt + attrs.MADSize
)

// IBSim says where a simulator is, and at which node to attach.
type IBSim struct {
	SocketName string
	// UDP, if valid, is used instead of the socket name.
	UDP  netip.AddrPort
	Node string // "" is the topology's first
}

// ibsim is a Wire to a simulator that speaks ibsim's protocol.
type ibsim struct {
	IBSim
	control *os.File
	data    *os.File
	opened  closers.List
	slot    uint32
	isSM    bool
	in      [dataSize]byte
}

// Open attaches to the simulator.
func (where IBSim) Open() (Wire, error) {
	if len(where.Node) > maxNodeName {
		return nil, fmt.Errorf("ibsim's protocol takes a node's name of at most %d bytes", maxNodeName)
	}
	s := &ibsim{IBSim: where}
	if err := s.connect(); err != nil {
		_ = s.opened.Close()
		return nil, fmt.Errorf("attach to the simulator at %v: %w", where, err)
	}
	return s, nil
}

func (where IBSim) String() string {
	if where.UDP.IsValid() {
		return where.UDP.String()
	}
	return fmt.Sprintf("socket name %q", where.SocketName)
}

// local returns the address of a socket of ours, and server that of the simulator's.
// ibsim counts the NUL at the end of an abstract name as part of it.
func (where IBSim) local(name string) unix.Sockaddr {
	if where.UDP.IsValid() {
		return &unix.SockaddrInet4{}
	}
	return &unix.SockaddrUnix{Name: fmt.Sprintf("@%s:%s%d\x00", where.SocketName, name, os.Getpid())}
}

func (where IBSim) server(name string, udpOffset int) unix.Sockaddr {
	if where.UDP.IsValid() {
		return &unix.SockaddrInet4{Addr: where.UDP.Addr().As4(), Port: int(where.UDP.Port()) + udpOffset}
	}
	return &unix.SockaddrUnix{Name: fmt.Sprintf("@%s:%s\x00", where.SocketName, name)}
}

func (s *ibsim) bind(name string) (*os.File, int, error) {
	domain := unix.AF_UNIX
	if s.UDP.IsValid() {
		domain = unix.AF_INET
	}
	fd, err := unix.Socket(domain, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	file := os.NewFile(uintptr(fd), "the simulator's socket")
	s.opened.Add(file)
	return file, fd, unix.Bind(fd, s.local(name))
}

func (s *ibsim) connect() error {
	control, controlFD, err := s.bind("ctl")
	if err != nil {
		return err
	}
	s.control = control
	if err := unix.Connect(controlFD, s.server("ctl", 0)); err != nil {
		return err
	}
	data, dataFD, err := s.bind("in")
	if err != nil {
		return err
	}
	s.data = data

	// The server finds our data socket by this number.
	name := os.Getpid()
	bound, err := unix.Getsockname(dataFD)
	if err != nil {
		return err
	}
	if udp, isUDP := bound.(*unix.SockaddrInet4); isUDP {
		name = udp.Port
	}
	payload := make([]byte, connectNodeAt+maxNodeName+1)
	binary.NativeEndian.PutUint32(payload, uint32(name))
	copy(payload[connectNodeAt:], s.Node)
	reply, err := s.call(typeConnect, payload, controlPatience)
	if err != nil {
		return fmt.Errorf("node %q: %w", s.Node, err)
	}
	s.slot = binary.NativeEndian.Uint32(reply)
	return unix.Connect(dataFD, s.server(fmt.Sprint("out", s.slot), 1+int(s.slot)))
}

// call sends a control message, and returns the payload of its reply.
func (s *ibsim) call(kind uint32, payload []byte, patience time.Duration) ([]byte, error) {
	message := controlMessage{Magic: controlMagic, Slot: s.slot, Type: kind, Length: uint32(len(payload))}
	copy(message.Payload[:], payload)
	if err := s.control.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if err := binary.Write(s.control, binary.NativeEndian, &message); err != nil {
		return nil, err
	}
	if err := binary.Read(s.control, binary.NativeEndian, &message); err != nil {
		return nil, err
	}
	if message.Type != kind {
		return nil, errors.New("the simulator refused")
	}
	return message.Payload[:], nil
}

func (s *ibsim) Send(departures []Departure) error {
	for _, d := range departures {
		if err := s.send(d.To, d.MAD); err != nil {
			return err
		}
	}
	return nil
}

func (s *ibsim) send(to attrs.LID, m attrs.MAD) error {
	if m.BaseVersion() != attrs.VersionIB {
		return errors.New("ibsim's protocol cannot carry Omni-Path: use smad exec")
	}
	var out [dataSize]byte
	binary.BigEndian.PutUint16(out[dlidAt:], uint16(to))
	if m.IsDirected() {
		binary.BigEndian.PutUint16(out[slidAt:], uint16(attrs.PermissiveLID))
	}
	if !m.Class().IsSMP() {
		binary.BigEndian.PutUint32(out[destQPAt:], 1)
		binary.BigEndian.PutUint32(out[sourceQPAt:], 1)
	}
	binary.BigEndian.PutUint64(out[lengthAt:], attrs.MADSize)
	copy(out[madAt:], m)
	return writeOrDrop(s.data, out[:])
}

func (s *ibsim) Receive() (Arrival, error) {
	for {
		n, err := s.data.Read(s.in[:])
		if err != nil {
			return Arrival{}, err
		}
		if n == dataSize {
			return Arrival{
				MAD:        s.in[madAt:],
				From:       attrs.LID(binary.BigEndian.Uint16(s.in[slidAt:])),
				Unanswered: binary.BigEndian.Uint32(s.in[statusAt:]) != 0,
			}, nil
		}
	}
}

// TakeTraps claims to be a manager, since a simulator gives traps to no one else.
func (s *ibsim) TakeTraps() error {
	if s.isSM {
		return nil
	}
	if err := s.setIsSM(1); err != nil {
		return fmt.Errorf("another program takes this port's traps: %w", err)
	}
	s.isSM = true
	return nil
}

func (s *ibsim) setIsSM(flag uint32) error {
	_, err := s.call(typeSetIsSM, binary.NativeEndian.AppendUint32(nil, flag), controlPatience)
	return err
}

// Close says goodbye, since ibsim itself would keep the slot and IsSM for ever.
func (s *ibsim) Close() error {
	if s.isSM {
		_ = s.setIsSM(0)
	}
	_, _ = s.call(typeDisconnect, nil, disconnectPatience)
	return s.opened.Close()
}
