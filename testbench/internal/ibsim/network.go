package ibsim

import (
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/ibsimmsg"
)

// network is how sockets are named: by abstract Unix names, or by UDP ports.
type network interface {
	fmt.Stringer
	// listen returns the non-blocking control socket.
	listen() (fd int, err error)
	// dataAddress returns a client's data socket, from the address of its
	// control socket and the number in its CONNECT.
	dataAddress(control unix.Sockaddr, name uint32) unix.Sockaddr
	// dial returns a slot's blocking data socket, which hears only the client.
	dial(slot int, client unix.Sockaddr) (fd int, err error)
	// domain returns the address family.
	domain() int
	// gone reports whether a client's data socket is known to be closed. It asks
	// through probe, an unbound socket that it may spoil if it returns true.
	gone(probe int, client unix.Sockaddr) bool
}

// socket returns a datagram socket once every step has succeeded on it.
func socket(domain, flags int, steps func(fd int) error) (int, error) {
	fd, err := unix.Socket(domain, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|flags, 0)
	if err != nil {
		return -1, err
	}
	if err := steps(fd); err != nil {
		_ = unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// prober finds the clients that were killed. It keeps a socket for that, so that
// it works, and frees descriptors, when the process has no more to give.
type prober struct {
	network network
	fd      int // or -1
}

func newProber(n network) *prober {
	p := &prober{network: n}
	p.open()
	return p
}

func (p *prober) open() {
	fd, err := unix.Socket(p.network.domain(), unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	p.fd = fd
}

func (p *prober) close() {
	if p.fd >= 0 {
		_ = unix.Close(p.fd)
	}
	p.fd = -1
}

func (p *prober) gone(client unix.Sockaddr) bool {
	if p.fd < 0 {
		p.open()
	}
	if p.fd < 0 || !p.network.gone(p.fd, client) {
		return false
	}
	// If another goroutine takes the descriptor in between, the client's own comes free.
	p.close()
	p.open()
	return true
}

// abstract is the base name of local sockets.
type abstract string

func (a abstract) String() string { return fmt.Sprintf("the socket name %q", string(a)) }

func (a abstract) listen() (int, error) {
	return socket(unix.AF_UNIX, unix.SOCK_NONBLOCK, func(fd int) error {
		address := &unix.SockaddrUnix{Name: ibsimmsg.ServerControl(string(a))}
		return errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PASSCRED, 1), unix.Bind(fd, address))
	})
}

func (a abstract) dataAddress(_ unix.Sockaddr, pid uint32) unix.Sockaddr {
	return &unix.SockaddrUnix{Name: ibsimmsg.ClientData(string(a), int(int32(pid)))}
}

func (a abstract) dial(slot int, client unix.Sockaddr) (int, error) {
	return socket(unix.AF_UNIX, 0, func(fd int) error {
		address := &unix.SockaddrUnix{Name: ibsimmsg.ServerData(string(a), slot)}
		// Connected first, so that it never hears a stranger.
		return errors.Join(unix.Connect(fd, client), unix.Bind(fd, address))
	})
}

// gone relies on connect(2): a socket that is connected elsewhere gives EPERM.
func (abstract) gone(probe int, client unix.Sockaddr) bool {
	return errors.Is(unix.Connect(probe, client), unix.ECONNREFUSED)
}

func (abstract) domain() int { return unix.AF_UNIX }

// internet is the address of the control socket.
type internet struct{ netip.AddrPort }

func (i internet) address(port int) unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: i.Addr().As4(), Port: port}
}

func (i internet) listen() (int, error) {
	return socket(unix.AF_INET, unix.SOCK_NONBLOCK, func(fd int) error { return unix.Bind(fd, i.address(int(i.Port()))) })
}

func (internet) dataAddress(control unix.Sockaddr, port uint32) unix.Sockaddr {
	return &unix.SockaddrInet4{Addr: control.(*unix.SockaddrInet4).Addr, Port: int(uint16(port))}
}

func (i internet) dial(slot int, client unix.Sockaddr) (int, error) {
	return socket(unix.AF_INET, 0, func(fd int) error {
		address := i.address(ibsimmsg.DataPort(i.Port(), slot))
		return errors.Join(unix.Bind(fd, address), unix.Connect(fd, client))
	})
}

// gone can tell only for a client on this host, whose port can be bound again.
// Another is dropped when a send to it is refused.
func (internet) gone(probe int, client unix.Sockaddr) bool { return unix.Bind(probe, client) == nil }

func (internet) domain() int { return unix.AF_INET }

func isRemote(address unix.Sockaddr) bool {
	ip, ok := address.(*unix.SockaddrInet4)
	return ok && !netip.AddrFrom4(ip.Addr).IsLoopback()
}
