// Package layout reads and checks a register map, and moves the structs of
// package hw in and out of a chip's registers by it. The driver and the simulated
// chip both use it. A Map is not safe for concurrent use.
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
	"github.com/smad/smad/internal/schema"
)

// maxFileSize is far above the size of any real map.
const maxFileSize = 1 << 20

// Map is a chip's registers.
type Map struct {
	Name      string
	Version   int
	BigEndian bool
	Size      uint32
	// LeastSize is Size, or less for a chip that may lack the counters at its end.
	LeastSize uint32

	Chip      Presence
	Interrupt Interrupt
	Node      Block[hw.Node]
	Latches   bool           // the chip has a PortStateChange register
	LinkState Block[hw.Port] // the external ports' State alone, for a quick look
	Counters  Counters

	Command  Request[Command]
	Indirect Request[Access]
	Event    Offer[hw.Event]

	Transmit         Outbox
	Receive, General Inbox // General is QP 1's own queue

	ports       attrs.PortNum
	wordSize    uint32
	info        Block[hw.Info]
	features    Block[features]
	port, port0 Port
	tables      []*tables // by kind
	labels      map[attrs.PortNum]attrs.HierarchyInfo

	registers       []*declared
	registersByName map[string]*declared
	shadows         int
	named           map[string]*Value
	goCommands      []hw.Command
	forGo           []string // the keys that are left to a program

	source            *source
	words             map[location]*word
	claims            []*claim
	hasIndirectSecret bool
}

// Port is the registers of a port.
type Port struct {
	Block[hw.Port]
	// KeyLoaded is set by a chip that has put an M_Key in the registers itself.
	KeyLoaded Field
	// Violations are those of P_Keys, and those of Q_Keys.
	Violations [2]Violations
}

// Port returns the block that holds port n.
func (m *Map) Port(n attrs.PortNum) *Port {
	if m.port.Covers(n) {
		return &m.port
	}
	return &m.port0
}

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
	return Parse(path, data)
}

// Parse reads a map. Each line of an error starts with the name and a line number.
func Parse(name string, data []byte) (*Map, error) {
	if len(data) > maxFileSize {
		line := 1 + bytes.Count(data[:maxFileSize], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: a register map has at most 1 MiB", name, line)
	}
	root, err := parseTOML(name, bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	version, path := root.take("version")
	if version != int64(1) && version != int64(2) {
		root.failAt(path, "must be 1 or 2, the versions of register maps that this smad reads")
		return nil, root.takeProblems()
	}
	root.version = version.(int64)
	m := &Map{
		Name: name, Version: int(root.version), source: root.source,
		words: map[location]*word{}, registersByName: map[string]*declared{}, named: map[string]*Value{},
	}
	m.read(root)
	m.checkClaims()
	m.words = nil
	if err := root.takeProblems(); err != nil {
		return nil, err
	}
	m.LeastSize = m.leastSize()
	return m, m.checkConstantInfo()
}

func (m *Map) read(root section) {
	root.require("byte-order", "size", "ports", "chip", "info", "node", "port", "command")
	m.BigEndian = root.choice("byte-order", 0, "little", "big") == 1
	m.wordSize = root.wordSize(4)
	m.Size = root.number("size", 4, maxWindow)
	m.ports = attrs.PortNum(root.number("ports", 1, hw.MaxPorts))

	m.readRegisters(root)
	m.readPresence(root.table("chip"))
	m.readInfo(root)
	m.readNode(root.table("node"))
	m.readPorts(root)
	m.readInterrupt(root.table("interrupt"))
	m.readHandshakes(root)
	m.readMailbox(root)
	m.readTables(root.table("tables"))
	m.readCounters(root.table("counters"))
	m.readLabels(root.table("labels"))
	root.finish()
	m.hideIndirectSecrets()
}

// features is hw.Features, one flag a bit, and in the last place whether the
// chip has the map's counters.
type features [33]bool

const countersFeature = 32

func (f *features) bits() hw.Features {
	var all hw.Features
	for bit, on := range f[:countersFeature] {
		if on {
			all |= 1 << bit
		}
	}
	return all
}

func (m *Map) readInfo(root section) {
	r := m.reader(root.table("info"))
	r.require("Type", "NumPorts", "RespTimeValue")
	fields := slices.DeleteFunc(schema.MembersOf[hw.Info](), func(f schema.Member) bool { return f.Name == "Features" })
	blockReader{reader: r, block: &m.info.block, fields: fields, hasConstants: true}.read()

	var flags schema.Members
	for bit, f := range schema.MembersOf[features]() {
		f.Name = schema.Features.Name(bit + 1)
		if bit == countersFeature {
			f.Name = "Counters"
		}
		// Whether keys outlive a power cycle is for the state file to say.
		if bit == countersFeature || bit < len(schema.Features) && !strings.HasSuffix(f.Name, "NVRAM") {
			flags = append(flags, f)
		}
	}
	r = m.reader(root.table("features"))
	blockReader{reader: r, block: &m.features.block, fields: flags, hasConstants: true}.read()
}

func (m *Map) readNode(s section) {
	r := m.reader(s)
	r.require("GUID")
	blockReader{reader: r, block: &m.Node.block, fields: schema.NodeMembers, hasConstants: true, isState: true}.read()
	m.Latches = m.Node.Has("PortStateChange")
}

func (m *Map) readPorts(root section) {
	external := m.portReader(root.table("port"))
	external.require("State", "Phys", "WidthActive", "SpeedActive")
	m.port.parse(external)
	m.LinkState.block = m.port.only("State")

	management := m.reader(root.table("port0"))
	m.port0.parse(management)
	if management.exists() && m.port.Covers(0) {
		management.fail("needs first-port = 1 in [port]")
	}
}

func (p *Port) parse(r reader) {
	r.require("WidthSupported", "SpeedSupported", "MTUCap", "VLCap")
	p.KeyLoaded = r.flag("KeyLoaded", use{role: setting, chipWrites: true})
	blockReader{reader: r, block: &p.block, fields: schema.PortMembers, hasConstants: true, isState: true}.read()
	p.findViolations()
}

// NeedsGo returns an error that names the keys which the map leaves to a program, if any.
func (m *Map) NeedsGo() error {
	for _, path := range m.forGo {
		m.source.failAt(path, "is left to Go, but this program has none for the chip")
	}
	return m.source.takeProblems()
}

// NeedsWideAccess reports whether some word has 64 bits.
func (m *Map) NeedsWideAccess() bool {
	return slices.ContainsFunc(m.claims, func(c *claim) bool { return c.wordSize == 8 })
}

// Extents calls visit with each range of the window that holds registers of the
// ports up to last. It leaves out the tables.
func (m *Map) Extents(last attrs.PortNum, visit func(start, end uint32)) {
	for _, c := range m.claims {
		if c.isTable {
			continue
		}
		used := *c.place
		used.last = min(used.last, max(last, used.first))
		visit(uint32(c.start), uint32(used.shape(c.size).end()))
	}
}

// errorAt returns an error in the form of those of Parse.
func (m *Map) errorAt(path, format string, args ...any) error {
	m.source.failAt(path, format, args...)
	return m.source.takeProblems()
}
