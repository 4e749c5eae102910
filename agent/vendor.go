package agent

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Class is a management class of a vendor's own, or more attributes for a class
// that the agent has. The agent does the rest: directed routes, the rules of
// QP 1, the key, the status, Commit and reports.
type Class struct {
	// Class is attrs.ClassSubnRouted for attributes of both classes of SMP. In
	// a class that the agent has, its own attributes come first and its key
	// applies: Key must be nil, and the other fields but Attributes are ignored.
	// Any other class is listed once, or once for each OUI.
	Class   attrs.Class
	Version uint8
	// OUI tells vendors apart in the classes 0x30 to 0x4f.
	OUI uint32
	// Key, if set, returns the key of an end port, or 0 if it has none. A request
	// that does not carry it in the 8 bytes after its header is dropped.
	Key func(dev hw.Device, end attrs.PortNum) (attrs.MKey, error)
	// DataOffset is where attributes start. The default is after the header and
	// any key. The header has 24 bytes, or 40 with an OUI.
	DataOffset int
	Attributes []Attribute
}

// Attribute is one attribute of a vendor's. A Set runs Set and then Get, so that
// its reply is what the device holds.
//
// Either may return hw.ErrInvalid (status 0x001c), hw.ErrUnsupported (0x000c) or
// the result of Request.Refuse. Any other error is logged, and answered with Busy.
type Attribute struct {
	ID   attrs.ID
	Name string // for reports and metrics
	// Size is its length in an Omni-Path SMP, by default 64. Other MADs have a fixed length.
	Size int
	// Get fills Data, which it finds zeroed. If it is nil, a Set is echoed.
	Get func(*Request) error
	// Set applies Data. If it is nil, the attribute is read-only.
	Set func(*Request) error
}

// Request is a Get or a Set of a vendor's attribute. It is valid only during the call.
type Request struct {
	Device   hw.Device
	Now      time.Duration
	Port     attrs.PortNum // where it arrived
	EndPort  attrs.PortNum // the port that it was for
	Modifier uint32
	Data     []byte

	refused refusal
}

// Refuse returns the error that answers with a status. Reports name the field.
func (r *Request) Refuse(status attrs.Status, field string) error {
	r.refused = refusal{status: status, field: field}
	return &r.refused
}

// The vendor classes whose header names the vendor, and that header.
const (
	firstOUIClass attrs.Class = 0x30
	lastOUIClass  attrs.Class = 0x4f
	ouiWordOffset             = 36 // a reserved byte, and then the OUI
	ouiHeaderSize             = 40
	ouiMask                   = 1<<24 - 1

	keySize = 8
)

func (c *Class) hasOUI() bool { return c.Class >= firstOUIClass && c.Class <= lastOUIClass }

func (c *Class) headerSize() int {
	if c.hasOUI() {
		return ouiHeaderSize
	}
	return attrs.HeaderSize
}

// leastDataOffset returns where the header and the key end.
func (c *Class) leastDataOffset() int {
	if c.Key != nil {
		return c.headerSize() + keySize
	}
	return c.headerSize()
}

// takes reports whether m is of this class.
func (c *Class) takes(m attrs.MAD) bool {
	if c.Class != classID(m) {
		return false
	}
	if !c.hasOUI() {
		return true
	}
	return len(m) >= ouiHeaderSize && binary.BigEndian.Uint32(m[ouiWordOffset:])&ouiMask == c.OUI
}

// validateClasses also refuses a Key that would never be checked.
func (a *Agent) validateClasses() error {
	classes := a.options.Classes
	for i := range classes {
		c := &classes[i]
		isOwn := a.hasOwnClass(c.Class)
		switch {
		case isOwn && c.Key != nil:
			return fmt.Errorf("class %v is the agent's own, and takes no Key", c.Class)
		case !isOwn && slices.ContainsFunc(classes[:i], c.takesSameMADs):
			return fmt.Errorf("class %v is listed twice", c.Class)
		}
		if err := c.validate(); err != nil {
			return fmt.Errorf("class %v: %w", c.Class, err)
		}
	}
	return nil
}

func (c *Class) takesSameMADs(other Class) bool {
	return c.Class == other.Class && (!c.hasOUI() || c.OUI == other.OUI)
}

func (c *Class) validate() error {
	switch {
	case c.Class == 0:
		return errors.New("there is no such class")
	case c.Class == attrs.ClassSubnDirected:
		return errors.New("the attributes of all SMPs belong in ClassSubnRouted")
	case c.hasOUI() && (c.OUI == 0 || c.OUI > ouiMask):
		return errors.New("it needs an OUI of 24 bits")
	case c.DataOffset != 0 && (c.DataOffset < c.leastDataOffset() || c.DataOffset >= attrs.MADSize):
		return fmt.Errorf("DataOffset must be from %d to %d", c.leastDataOffset(), attrs.MADSize-1)
	}
	for i, attribute := range c.Attributes {
		sameID := func(other Attribute) bool { return other.ID == attribute.ID }
		switch {
		case attribute.Get == nil && attribute.Set == nil:
			return fmt.Errorf("attribute %#04x has neither Get nor Set", uint16(attribute.ID))
		case attribute.Size < 0 || attribute.Size > attrs.MaxMADSize:
			return fmt.Errorf("attribute %#04x does not fit in a MAD", uint16(attribute.ID))
		case slices.ContainsFunc(c.Attributes[:i], sameID):
			return fmt.Errorf("attribute %#04x is there twice", uint16(attribute.ID))
		}
	}
	return nil
}
