// Package layout reads and checks a register map, and moves the structs of
// package hw in and out of a window by it. The driver and the simulated chip
// both use it. A Map is not safe for concurrent use.
package layout

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
)

// Map is a chip's registers.
type Map struct {
	Name      string
	BigEndian bool
	Size      uint32

	Chip      Block[Chip]
	ID        uint32 // what Chip.ID reads while the chip is there
	AbsentID  uint32 // and while it is not: all ones
	Interrupt struct {
		Block[struct{}]
		Enable, Acknowledge Flag
	}
	Node      Block[hw.Node]
	Latches   bool           // the chip has a PortStateChange register
	LinkState Block[hw.Port] // the external ports' State alone, for a quick look

	Command  Request[Command]
	Indirect Request[Access]
	Transmit Request[Envelope]
	Receive  Offer[Envelope]
	Event    Offer[hw.Event]

	// The packet buffers have a Size of 0 if there is no mailbox.
	TransmitMAD, ReceiveMAD Row

	ports       attrs.PortNum
	info        Block[hw.Info]
	features    Block[features]
	port, port0 Port
	tables      []*tables // by kind
	source      *source
}

// Chip is what shows that the chip is there, and has not been reset.
type Chip struct{ ID, Session uint32 }

// IsSession picks the field of a Chip that the driver writes.
func IsSession(f *schema.Field[Chip]) bool { return f.Name == "Session" }

// Port is the registers of a port.
type Port struct {
	Block[hw.Port]
	// KeyLoaded is set by a chip that has put an M_Key in the registers itself.
	KeyLoaded Flag
}

// Port returns the block that holds port n.
func (m *Map) Port(n attrs.PortNum) *Port {
	if m.port.Covers(n) {
		return &m.port
	}
	return &m.port0
}

// maxFileSize is far above the size of any real map.
const maxFileSize = 1 << 20

// Load reads the map at path, or the text of the default if path is empty.
func Load(path, otherwise string) (*Map, error) {
	if path == "" {
		return Parse("the reference map", []byte(otherwise))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: a register map has at most 1 MiB", path)
	}
	return Parse(path, data)
}

// Parse reads a map. Each line of an error starts with the name and a line number.
func Parse(name string, data []byte) (*Map, error) {
	root, err := parseTOML(name, bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	m := &Map{Name: name, source: root.source}
	if version, path := root.take("version"); version != int64(1) {
		root.failAt(path, "must be 1, the only version of register maps that this smad reads")
		return nil, root.err()
	}
	root.require("byte-order", "size", "ports", "chip", "info", "node", "port", "command")
	m.BigEndian = root.either("byte-order", "little", "big", false)
	m.Size, m.ports = root.number("size", 4, maxWindow), attrs.PortNum(root.number("ports", 1, hw.MaxPorts))
	m.readIdentity(root)
	m.readPort(root.table("port"), &m.port, true)
	m.readPort(root.table("port0"), &m.port0, false)
	m.LinkState = m.port.only("State")
	m.readHandshakes(root)
	m.readTables(root.table("tables"))
	root.finish()
	// A key that was misread would only give false overlaps.
	if root.problems == nil {
		root.checkClaims(m.Size)
	}
	root.claims = nil
	if root.problems == nil && m.info.registers == nil && m.features.registers == nil {
		_, err := m.Identify(nil) // all that it needs are constants
		return m, err
	}
	return m, root.err()
}

// need is require for a section that is there. One that is not is either
// optional, or reported already.
func (s section) need(keys ...string) {
	if s.values != nil {
		s.require(keys...)
	}
}

// features is hw.Features, one flag a bit.
type features [32]bool

func (m *Map) readIdentity(root section) {
	r := begin(m, root.table("chip"), &m.Chip, false)
	r.need("ID", "expect")
	m.ID = r.number("expect", 1, allBits)
	fields(r, &m.Chip, schema.Of[Chip](), IsSession, false)
	for _, reg := range m.Chip.registers {
		switch ones := uint32(1)<<reg.width - 1; {
		case IsSession(reg.Field) && reg.width != 32:
			r.failAt(join(r.path, reg.Name), "must have 32 bits")
		case IsSession(reg.Field):
		case m.ID == 0 || m.ID >= ones:
			r.failAt(join(r.path, "expect"), "must fit in ID, and be neither 0 nor all ones, as an absent chip reads")
		default:
			m.AbsentID = ones
		}
	}

	r = begin(m, root.table("info"), &m.info, false)
	r.need("Type", "NumPorts", "RespTimeValue")
	fields(r, &m.info, slices.DeleteFunc(slices.Clone(schema.Info), func(f schema.Field[hw.Info]) bool { return f.Name == "Features" }), none, true)

	flags := schema.Of[features]()[:len(schema.Features)]
	for i := range flags {
		flags[i].Name = schema.Features[i]
	}
	// Whether keys outlive a power cycle is for the state file to say.
	flags = slices.DeleteFunc(flags, func(f schema.Field[features]) bool { return strings.HasSuffix(f.Name, "NVRAM") })
	fields(begin(m, root.table("features"), &m.features, false), &m.features, flags, none, true)

	r = begin(m, root.table("node"), &m.Node, false)
	r.need("GUID")
	fields(r, &m.Node, schema.Node, Config, true)
	m.Latches = m.Node.Has("PortStateChange")
}

func (m *Map) readPort(s section, p *Port, external bool) {
	r := begin(m, s, &p.Block, external)
	if external {
		r.need("State", "Phys", "WidthActive", "SpeedActive")
	}
	r.need("WidthSupported", "SpeedSupported", "MTUCap", "VLCap")
	p.KeyLoaded = r.flag("KeyLoaded", true)
	fields(r, &p.Block, schema.Port, Config, true)
	if !external && s.values != nil && m.port.Covers(0) {
		s.failAt(s.path, "needs first-port = 1 in [port]")
	}
}
