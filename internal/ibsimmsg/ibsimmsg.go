// Package ibsimmsg is the messages and socket names of ibsim's protocol, for the
// bench that serves it and the client that speaks it. See ibsim.h in ibsim.
package ibsimmsg

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/attrs"
)

// ServerControl is the abstract name of the server's control socket. ibsim counts
// the NUL at the end of each name as part of it.
func ServerControl(base string) string { return fmt.Sprintf("@%s:ctl\x00", base) }

// ServerData names the server's data socket for a slot.
func ServerData(base string, slot int) string { return fmt.Sprintf("@%s:out%d\x00", base, slot) }

// ClientControl names a client's control socket.
func ClientControl(base string, pid int) string { return fmt.Sprintf("@%s:ctl%d\x00", base, pid) }

// ClientData names a client's data socket.
func ClientData(base string, pid int) string { return fmt.Sprintf("@%s:in%d\x00", base, pid) }

// DataPort returns the server's UDP port for a slot.
func DataPort(controlPort uint16, slot int) int { return int(controlPort) + 1 + slot }

// Type says what a control message asks for.
type Type uint32

// The types. A reply has its request's, or Error.
const (
	Error Type = iota
	Connect
	Disconnect
	GetPort
	GetVendor
	GetGID
	GetGUID
	GetNodeInfo
	GetPortInfo
	SetIsSM
	GetPKeys
)

// Control is a control message, in the host's byte order.
type Control [80]byte

const (
	magic = 0xdeadbeef

	slotAt          = 4
	typeAt          = 8
	payloadLengthAt = 12
	payloadAt       = 16
)

var host = binary.NativeEndian

// NewControl returns a request.
func NewControl(slot uint32, kind Type, payload []byte) *Control {
	c := new(Control)
	host.PutUint32(c[:], magic)
	host.PutUint32(c[slotAt:], slot)
	c.SetType(kind)
	host.PutUint32(c[payloadLengthAt:], uint32(len(payload)))
	copy(c.Payload(), payload)
	return c
}

func (c *Control) HasMagic() bool    { return host.Uint32(c[:]) == magic }
func (c *Control) Slot() uint32      { return host.Uint32(c[slotAt:]) }
func (c *Control) Type() Type        { return Type(host.Uint32(c[typeAt:])) }
func (c *Control) SetType(kind Type) { host.PutUint32(c[typeAt:], uint32(kind)) }
func (c *Control) Payload() []byte   { return c[payloadAt:] }

// ClientInfo is the payload of Connect.
type ClientInfo [nodeAt + MaxNodeName + 1]byte

// MaxNodeName is the most bytes of a node's name in a ClientInfo.
const MaxNodeName = 31

const (
	isSMAt = 8
	nodeAt = 12
)

// ID is the client's pid or UDP port in a request, and its slot in a reply.
func (c *ClientInfo) ID() uint32      { return host.Uint32(c[:]) }
func (c *ClientInfo) SetID(id uint32) { host.PutUint32(c[:], id) }
func (c *ClientInfo) IsSM() bool      { return host.Uint32(c[isSMAt:]) != 0 }

func (c *ClientInfo) Node() string {
	name, _, _ := bytes.Cut(c[nodeAt:], []byte{0})
	return string(name)
}

// SetNode cuts a name that is too long.
func (c *ClientInfo) SetNode(name string) {
	clear(c[nodeAt:])
	copy(c[nodeAt:][:MaxNodeName], name)
}

// Data is a data message: a big-endian header, then a MAD.
type Data [madAt + attrs.MADSize]byte

const (
	dlidAt     = 0
	slidAt     = 4
	destQPAt   = 8
	sourceQPAt = 12
	statusAt   = 16
	lengthAt   = 24
	madAt      = 32
)

// Header is what precedes the MAD in a data message.
type Header struct {
	DLID, SLID       attrs.LID
	DestQP, SourceQP attrs.QP
	Status           uint32 // TimedOut on a request that has come back
	Length           uint64 // of the MAD, before it was padded
}

// TimedOut is ETIMEDOUT, as ibsim sends it.
const TimedOut = 110

var wire = binary.BigEndian

func (d *Data) MAD() attrs.MAD { return d[madAt:] }

func (d *Data) Header() Header {
	return Header{
		DLID:     attrs.LID(wire.Uint16(d[dlidAt:])),
		SLID:     attrs.LID(wire.Uint16(d[slidAt:])),
		DestQP:   attrs.QP(wire.Uint32(d[destQPAt:])),
		SourceQP: attrs.QP(wire.Uint32(d[sourceQPAt:])),
		Status:   wire.Uint32(d[statusAt:]),
		Length:   wire.Uint64(d[lengthAt:]),
	}
}

func (d *Data) SetHeader(h Header) {
	clear(d[:madAt])
	wire.PutUint16(d[dlidAt:], uint16(h.DLID))
	wire.PutUint16(d[slidAt:], uint16(h.SLID))
	wire.PutUint32(d[destQPAt:], uint32(h.DestQP))
	wire.PutUint32(d[sourceQPAt:], uint32(h.SourceQP))
	wire.PutUint32(d[statusAt:], h.Status)
	wire.PutUint64(d[lengthAt:], h.Length)
}
