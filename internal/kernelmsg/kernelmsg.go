// Package kernelmsg holds the messages of the driver in hw/kernel, as its
// messages.h declares them. `smad attach` passes them unchanged between the
// driver and the bench.
package kernelmsg

import (
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/attrs"
)

// Version is that of the messages.
const Version = 1

// The driver's limits.
const (
	MaxPorts   = 8
	MaxGUIDs   = 32
	MaxPKeys   = 128
	MaxPayload = 4096
	NameSize   = 32

	// MaxSize is that of the longest message.
	MaxSize = packetHeaderSize + MaxPayload
)

// Type is a message's first byte.
type Type uint8

// The types of messages.
const (
	TypeRegister    Type = iota + 1 // to the driver
	TypePort                        // to the driver
	TypeReregister                  // to the driver: only a Header
	TypeAnswer                      // to the driver
	TypePacket                      // both ways
	TypeDescription                 // both ways
	TypeQuestion                    // from the driver
	TypeServices                    // from the driver
)

// Header starts every message.
type Header struct {
	Type Type
	Port attrs.PortNum // 0 in a message about the whole adapter
}

const headerSize = 2

// Register makes the adapter known to the RDMA core.
type Register struct {
	Header
	Version         uint16
	Ports           attrs.PortNum
	PassUp          bool
	GUIDs           uint16
	PKeys           uint16
	DeviceID        uint16
	VendorID        uint32
	Revision        uint32
	NodeGUID        attrs.GUID
	SystemImageGUID attrs.GUID
	Name            [NameSize]byte
}

// Port is a port's state.
type Port struct {
	Header
	State          attrs.PortState
	Phys           attrs.PhysState
	MTUCap         attrs.MTU
	ActiveMTU      attrs.MTU
	VLCap          attrs.VLs
	Width          attrs.Width
	Speed          attrs.Speed
	LID            uint16
	SMLID          uint16
	LMC            uint8
	SMSL           uint8
	SubnetTimeout  uint8
	InitTypeReply  uint8
	CapMask2       attrs.CapMask2
	CapMask        attrs.CapMask
	PKeyViolations uint16
	QKeyViolations uint16
	Prefix         attrs.Prefix
	GUIDs          [MaxGUIDs]attrs.GUID
	PKeys          [MaxPKeys]attrs.PKey
}

// Verdict is what became of a Question.
type Verdict uint8

// The verdicts.
const (
	PassUp   Verdict = iota // it is for software on the port, or else unsupported
	Reply                   // the answer's MAD is the reply
	Consumed                // there is no reply
)

// LocalMAD is a MAD from the host for its own port, as a Question and then as its Answer.
type LocalMAD struct {
	Header
	Verdict Verdict
	_       uint8
	Serial  uint32
	MAD     [attrs.MADSize]byte
}

// Description is the node's.
type Description struct {
	Header
	Text attrs.NodeDescription
}

// Services is all the capability bits that the host's software has set on a port.
type Services struct {
	Header
	CapMask attrs.CapMask
}

// fixed is the messages of one size, which are all but Packet.
type fixed interface {
	Header | Register | Port | LocalMAD | Description | Services
}

// Encode returns a message's bytes.
func Encode[M fixed](message *M) []byte {
	b, _ := binary.Append(nil, binary.BigEndian, message) // it has a fixed size
	return b
}

// Decode reads what Encode writes.
func Decode[M fixed](b []byte, message *M) error {
	if want := binary.Size(message); len(b) != want {
		return fmt.Errorf("a %T has %d bytes, not %d", *message, want, len(b))
	}
	_, err := binary.Decode(b, binary.BigEndian, message)
	return err
}

// ReadHeader returns the header of any message.
func ReadHeader(b []byte) (Header, error) {
	if len(b) < headerSize {
		return Header{}, fmt.Errorf("a message has only %d bytes", len(b))
	}
	return Header{Type: Type(b[0]), Port: attrs.PortNum(b[1])}, nil
}
