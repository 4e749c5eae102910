package madclient

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/closers"
	"github.com/smad/smad/internal/ibsimmsg"
)

const (
	controlPatience    = 5 * time.Second
	disconnectPatience = 200 * time.Millisecond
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
	in      ibsimmsg.Data
}

// Open attaches to the simulator.
func (where IBSim) Open() (Wire, error) {
	if len(where.Node) > ibsimmsg.MaxNodeName {
		return nil, fmt.Errorf("ibsim's protocol takes a node's name of at most %d bytes", ibsimmsg.MaxNodeName)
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

// address returns a socket's abstract name or, over UDP, its port at the server.
func (where IBSim) address(name string, udpPort int) unix.Sockaddr {
	if where.UDP.IsValid() {
		return &unix.SockaddrInet4{Addr: where.UDP.Addr().As4(), Port: udpPort}
	}
	return &unix.SockaddrUnix{Name: name}
}

// bind makes a socket with this abstract name or, over UDP, with any port.
func (s *ibsim) bind(name string) (*os.File, int, error) {
	var local unix.Sockaddr = &unix.SockaddrUnix{Name: name}
	domain := unix.AF_UNIX
	if s.UDP.IsValid() {
		local = &unix.SockaddrInet4{}
		domain = unix.AF_INET
	}
	fd, err := unix.Socket(domain, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, err
	}
	file := os.NewFile(uintptr(fd), "the simulator's socket")
	s.opened.Add(file)
	return file, fd, unix.Bind(fd, local)
}

func (s *ibsim) connect() error {
	control, controlFD, err := s.bind(ibsimmsg.ClientControl(s.SocketName, os.Getpid()))
	if err != nil {
		return err
	}
	s.control = control
	server := s.address(ibsimmsg.ServerControl(s.SocketName), int(s.UDP.Port()))
	if err := unix.Connect(controlFD, server); err != nil {
		return err
	}
	data, dataFD, err := s.bind(ibsimmsg.ClientData(s.SocketName, os.Getpid()))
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
	var info ibsimmsg.ClientInfo
	info.SetID(uint32(name))
	info.SetNode(s.Node)
	reply, err := s.call(ibsimmsg.Connect, info[:], controlPatience)
	if err != nil {
		return fmt.Errorf("node %q: %w", s.Node, err)
	}
	s.slot = (*ibsimmsg.ClientInfo)(reply).ID()
	slot := int(s.slot)
	return unix.Connect(dataFD, s.address(ibsimmsg.ServerData(s.SocketName, slot), ibsimmsg.DataPort(s.UDP.Port(), slot)))
}

// call sends a control message, and returns the payload of its reply.
func (s *ibsim) call(kind ibsimmsg.Type, payload []byte, patience time.Duration) ([]byte, error) {
	message := ibsimmsg.NewControl(s.slot, kind, payload)
	if err := s.control.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	if _, err := s.control.Write(message[:]); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(s.control, message[:]); err != nil {
		return nil, err
	}
	if message.Type() != kind {
		return nil, errors.New("the simulator refused")
	}
	return message.Payload(), nil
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
	header := ibsimmsg.Header{DLID: to, Length: attrs.MADSize}
	if m.IsDirected() {
		header.SLID = attrs.PermissiveLID
	}
	if !m.Class().IsSMP() {
		header.DestQP = 1
		header.SourceQP = 1
	}
	var out ibsimmsg.Data
	out.SetHeader(header)
	copy(out.MAD(), m)
	return writeOrDrop(s.data, out[:])
}

func (s *ibsim) Receive() (Arrival, error) {
	for {
		n, err := s.data.Read(s.in[:])
		if err != nil {
			return Arrival{}, err
		}
		if n == len(s.in) {
			header := s.in.Header()
			return Arrival{MAD: s.in.MAD(), From: header.SLID, Unanswered: header.Status != 0}, nil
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
	_, err := s.call(ibsimmsg.SetIsSM, binary.NativeEndian.AppendUint32(nil, flag), controlPatience)
	return err
}

// Close says goodbye, since ibsim itself would keep the slot and IsSM for ever.
func (s *ibsim) Close() error {
	if s.isSM {
		_ = s.setIsSM(0)
	}
	_, _ = s.call(ibsimmsg.Disconnect, nil, disconnectPatience)
	return s.opened.Close()
}
