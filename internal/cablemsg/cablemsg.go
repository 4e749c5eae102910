// Package cablemsg is the protocol of a cable between the bench and another
// process, which docs/cables.md describes.
package cablemsg

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/framed"
)

// Version is the protocol's.
const Version = 1

const (
	magic         = "smad-cable"
	helloSize     = 1 + len(magic) + 2
	trainingSize  = 9
	maxPayload    = 4096
	helloPatience = 10 * time.Second
)

// Type is a message's first byte.
type Type uint8

// The types of messages.
const (
	Hello  Type = iota + 1 // from both ends, before all else
	Offer                  // from the far end: any link is lost, and this is what it will train to
	Up                     // from the bench: the link has trained
	Down                   // from the bench: the link is lost
	Packet                 // from both ends
)

// Training is the body of Offer, Up and Down.
type Training struct {
	// Serial numbers the offers. Up and Down repeat that of the last one.
	Serial uint32
	Phys   attrs.PhysState
	Width  attrs.Width
	Speed  attrs.Speed
}

// Message is one message, of which only the part for its Type counts.
type Message struct {
	Type     Type
	Version  uint16
	Training Training
	Datagram attrs.Datagram
}

// ErrDamaged is for a packet that is no sound datagram. The cable outlives it.
var ErrDamaged = errors.New("the packet is damaged")

// Append appends m to b.
func (m *Message) Append(b []byte) []byte {
	b = append(b, byte(m.Type))
	switch m.Type {
	case Hello:
		b = append(b, magic...)
		return binary.BigEndian.AppendUint16(b, m.Version)
	case Packet:
		return m.Datagram.Append(b)
	}
	b = binary.BigEndian.AppendUint32(b, m.Training.Serial)
	b = append(b, byte(m.Training.Phys), byte(m.Training.Width))
	return binary.BigEndian.AppendUint16(b, uint16(m.Training.Speed))
}

// Parse reads what Append writes, and leaves a packet's payload pointing into b.
// It ignores bytes at the end, and the body of an unknown type.
func (m *Message) Parse(b []byte) error {
	if len(b) == 0 {
		return errors.New("a message is empty")
	}
	*m = Message{Type: Type(b[0])}
	body := b[1:]
	switch m.Type {
	case Hello:
		if len(b) < helloSize || string(body[:len(magic)]) != magic {
			return errNoCable
		}
		m.Version = binary.BigEndian.Uint16(body[len(magic):])
	case Offer, Up, Down:
		if len(b) < trainingSize {
			return fmt.Errorf("a message of type %d has only %d bytes", m.Type, len(b))
		}
		m.Training = Training{
			Serial: binary.BigEndian.Uint32(body),
			Phys:   attrs.PhysState(body[4]),
			Width:  attrs.Width(body[5]),
			Speed:  attrs.Speed(binary.BigEndian.Uint16(body[6:])),
		}
	case Packet:
		if m.Datagram.Parse(body) != nil || len(m.Datagram.Payload) > maxPayload {
			return ErrDamaged
		}
	}
	return nil
}

var errNoCable = errors.New("the peer does not speak the protocol of smad's cables")

// Conn is one end of a cable. One goroutine at a time may send, and one receive.
type Conn struct {
	reader *framed.Reader
	writer *framed.Writer
	buffer []byte
}

// Greet exchanges Hellos. It closes the socket if that fails.
func Greet(socket net.Conn) (*Conn, error) {
	c := &Conn{reader: framed.NewReader(socket)}
	if err := c.greet(socket); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	c.writer = framed.NewWriter(socket)
	return c, nil
}

func (c *Conn) greet(socket net.Conn) error {
	if err := socket.SetDeadline(time.Now().Add(helloPatience)); err != nil {
		return err
	}
	hello := Message{Type: Hello, Version: Version}
	if _, err := socket.Write(framed.Append(nil, hello.Append(nil))); err != nil {
		return err
	}
	if err := c.Receive(&hello); err != nil {
		return fmt.Errorf("waiting for the peer's greeting: %w", err)
	}
	if hello.Type != Hello {
		return errNoCable
	}
	if hello.Version != Version {
		return fmt.Errorf("the peer speaks version %d of the cable's protocol, and we speak %d", hello.Version, Version)
	}
	return socket.SetDeadline(time.Time{})
}

// Send never blocks. It drops a packet that finds too many waiting.
func (c *Conn) Send(m *Message) {
	class := framed.Control
	if m.Type == Packet {
		class = framed.Data
		if m.Datagram.DestQP == 0 {
			class = framed.SMP
		}
	}
	c.buffer = m.Append(c.buffer[:0])
	c.writer.Send(class, c.buffer)
}

// Receive waits for a message, which is valid until the next call.
func (c *Conn) Receive(m *Message) error {
	b, err := c.reader.Next()
	if err != nil {
		return err
	}
	return m.Parse(b)
}

// Close closes the socket.
func (c *Conn) Close() { c.writer.Close() }
