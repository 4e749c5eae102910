package umadsock

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/sock"
)

// Target is a node of a bench, or a daemon's.
type Target struct {
	// Bench is a bench's IBSIM_SOCKNAME. If it is empty, Control is a daemon's
	// control socket.
	Bench   string
	Control string
	Node    string
}

// BenchAddress returns the abstract socket of the bench with this IBSIM_SOCKNAME.
func BenchAddress(socketName string) string { return "@" + socketName + ":exec" }

// Server says "bench" or "daemon", for messages.
func (t Target) Server() string {
	if t.Bench != "" {
		return "bench"
	}
	return "daemon"
}

// place says where the server is expected, for messages.
func (t Target) place() string {
	if t.Bench != "" {
		return fmt.Sprintf("with IBSIM_SOCKNAME=%q", t.Bench)
	}
	return "at " + t.Control
}

// refusal is why there is no connection, with the errno for a program that asks.
type refusal struct {
	reason string
	errno  error
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.errno }

// Dial connects to a node.
func Dial(t Target, w Waiting) (*Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	c := &Conn{Waiting: w, fd: fd, files: map[uint16]bool{}}
	c.in = bufio.NewReader(connReader{c})
	if err := c.connect(t); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return c, nil
}

func (c *Conn) connect(t Target) error {
	address := t.Control
	advice := ""
	if t.Bench != "" {
		address = BenchAddress(t.Bench)
		advice = " (start one with smad sim -s)"
	}
	if err := unix.Connect(c.fd, &unix.SockaddrUnix{Name: address}); err != nil {
		return fmt.Errorf("no %s is running %s%s: %w", t.Server(), t.place(), advice, err)
	}
	owner, err := sock.PeerUser(c.fd)
	if err != nil {
		return err
	}
	if !sock.Admits(owner, os.Geteuid()) {
		return refusal{reason: fmt.Sprintf("the %s %s belongs to user %d", t.Server(), t.place(), owner), errno: unix.EACCES}
	}
	timeout := unix.NsecToTimeval(stallTime.Nanoseconds())
	if err := unix.SetsockoptTimeval(c.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	if t.Bench == "" {
		if err := c.leaveControlProtocol(); err != nil {
			return refusal{reason: fmt.Sprintf("the socket %s offers no port: %v", t.Control, err), errno: unix.ENODEV}
		}
	}
	if err := c.hello(t); err != nil {
		return err
	}
	// A lease would let the server act for the programs of another user.
	if owner != os.Geteuid() || c.Dependent {
		c.Leases = false
	}
	return nil
}

// leaveControlProtocol asks a control socket to hand the connection to a Server.
func (c *Conn) leaveControlProtocol() error {
	const granted, maxRefusal = '+', 4096
	_ = c.send([]byte("umad\n"), nil) // a refusal may be there already
	first, err := c.in.Peek(1)
	if err != nil {
		return errors.New("it hung up")
	}
	if first[0] == granted {
		_, err = c.in.Discard(1)
		return err
	}
	var reply struct{ Error string }
	if json.NewDecoder(io.LimitReader(c.in, maxRefusal)).Decode(&reply) != nil || reply.Error == "" {
		return errGarbage
	}
	return errors.New(reply.Error)
}

func (c *Conn) hello(t Target) error {
	reply, err := c.call(frame{op: opHello, arg: version, body: []byte(t.Node)})
	if c.broken {
		return refusal{reason: fmt.Sprintf("the %s hung up: it is stopping, or has %d files open", t.Server(), maxOpen), errno: err}
	}
	if err != nil {
		return refusal{reason: string(reply), errno: err}
	}
	c.Identity, err = parseIdentity(reply)
	return err
}
