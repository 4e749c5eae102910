package supervisor

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

type messageKind uint8

// What the launcher says.
const (
	startCommand messageKind = iota + 1
	signalled                // number is a signal that the launcher got
	caughtUp                 // answers commandStopped and commandContinued; number is the deaf thread
	endAll
)

// What the supervisor says.
const (
	ready messageKind = iota + endAll + 1
	warning
	commandStopped // number is the signal
	commandContinued
	exited     // number is the status
	killed     // number is the signal
	notStarted // number is an errno
	failed     // text is the reason
)

func (k messageKind) isLast() bool { return k >= exited }

// message travels as one packet: kind, number and text.
type message struct {
	kind   messageKind
	number int
	text   string
}

const (
	textOffset = 5
	maxMessage = 8192
)

// channel is one end of the socket between the launcher and the supervisor.
type channel struct {
	fd int
	// incoming is closed when the other process has gone.
	incoming chan message
	// opened is closed once incoming can be read for the first time.
	opened chan struct{}
}

func newChannel(fd int) *channel {
	c := &channel{fd: fd, incoming: make(chan message), opened: make(chan struct{})}
	go c.receiveAll()
	return c
}

func (c *channel) receiveAll() {
	defer close(c.incoming)
	m, ok := c.receive()
	close(c.opened)
	for ok {
		c.incoming <- m
		m, ok = c.receive()
	}
}

func (c *channel) receive() (message, bool) {
	b := make([]byte, maxMessage)
	for {
		n, err := unix.Read(c.fd, b)
		// A peer that leaves messages unread gives ECONNRESET once, ahead of its own.
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNRESET) {
			continue
		}
		if n < textOffset {
			return message{}, false
		}
		return message{kind: messageKind(b[0]), number: int(binary.NativeEndian.Uint32(b[1:])), text: string(b[textOffset:n])}, true
	}
}

// send drops a warning or a signal rather than wait for a process that is stopped.
func (c *channel) send(m message) {
	b := binary.NativeEndian.AppendUint32([]byte{byte(m.kind)}, uint32(m.number))
	b = append(b, m.text...)
	flags := unix.MSG_NOSIGNAL
	if m.kind == warning || m.kind == signalled {
		flags |= unix.MSG_DONTWAIT
	}
	_ = unix.Send(c.fd, b[:min(len(b), maxMessage)], flags) // incoming tells of a peer that has gone
}

// close drops the messages that nobody has taken.
func (c *channel) close() {
	_ = unix.Shutdown(c.fd, unix.SHUT_RDWR)
	for range c.incoming {
		continue
	}
	_ = unix.Close(c.fd)
}
