package layout

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// dumper prints registers by name. It writes nothing to the chip, and reads
// nothing that a read would change.
type dumper struct {
	m        *Map
	io       *IO
	out      io.Writer
	showKeys bool
}

const (
	hiddenText     = "(hidden)"
	unreadableText = "(write-only)"
	unreadText     = "(a read would clear it)"
)

// Dump prints what a chip holds. It goes on past what the map does not explain.
func (m *Map) Dump(chip *IO, out io.Writer, showKeys bool, saved map[string]uint64) error {
	d := dumper{m: m, io: chip, out: out, showKeys: showKeys}
	chip.LoadShadows(func(name string) (uint64, bool) {
		value, ok := saved[name]
		return value, ok
	}, m.ports)
	d.heading("chip")
	d.field("ID", &m.Chip.ID, Copy{})
	d.field("Session", &m.Chip.Session, Copy{})
	d.field("Running", &m.Chip.Running, Copy{})
	d.field("WasReset", &m.Chip.WasReset.Field, Copy{})
	d.block("info", &m.info.block, 0)
	d.block("features", &m.features.block, 0)
	d.block("node", &m.Node.block, 0)
	id, err := m.Identify(chip)
	if err != nil {
		return err
	}
	for n := range id.Ports() {
		d.block(fmt.Sprint("port ", uint8(n)), &m.Port(n).block, n)
		if id.Counts {
			d.counters(n)
		}
	}
	d.registers(id.NumPorts)
	d.tables(&id.Info)
	return nil
}

func (d dumper) heading(name string) { fmt.Fprintf(d.out, "[%s]\n", name) }

func (d dumper) line(name, text string) { fmt.Fprintf(d.out, "%s = %s\n", name, text) }

// load returns a field and how to print it, or else why it is not read.
func (d dumper) load(f *Field, c Copy) (raw uint64, text string, ok bool) {
	w := f.word()
	_, hasShadow := d.io.shadows[w.address(c)]
	switch {
	case w.readClears != 0:
		return 0, unreadText, false
	case w.writeOnly && !hasShadow:
		return 0, unreadableText, false
	case !d.showKeys && slices.ContainsFunc(d.m.claimsAt(w.address(c)), func(h hit) bool { return h.secret }):
		return 0, hiddenText, false
	}
	raw = f.Load(d.io, c)
	text = fmt.Sprintf("%#x", raw)
	if w.writeOnly {
		text += ", as last written"
	}
	return raw, text, true
}

func (d dumper) field(name string, f *Field, c Copy) {
	if f.Exists() {
		_, text, _ := d.load(f, c)
		d.line(name, text)
	}
}

func (d dumper) block(heading string, b *block, n attrs.PortNum) {
	if b.registers == nil {
		return
	}
	d.heading(heading)
	for i := range b.registers {
		r := &b.registers[i]
		if r.value != nil {
			d.line(r.Name, d.describe(&r.value.copies[0], typeOf(r.Member), Copy{Port: n}))
		} else {
			d.line(r.Name, d.describeBytes(r.bytes, Copy{Port: n}))
		}
	}
}

func (d dumper) describe(f *codedField, t valueType, c Copy) string {
	raw, text, ok := d.load(&f.Field, c)
	if !ok {
		return text
	}
	value, ok := f.decode(raw)
	if !ok {
		return fmt.Sprintf("? (%s, which the map does not explain)", text)
	}
	if name := nameOf(t.Type, value); name != "" && value <= ones(uint(t.bits)) {
		return fmt.Sprintf("%s (%s)", name, text)
	}
	if t.bits == 64 && value == raw {
		return text
	}
	return fmt.Sprintf("%d (%s)", value, text)
}

func (d dumper) describeBytes(pieces []piece, c Copy) string {
	var data []byte
	for _, p := range pieces {
		raw, text, ok := d.load(&Field{pieces: []piece{p}}, c)
		if !ok {
			return text
		}
		data = append(data, byte(raw))
	}
	return fmt.Sprintf("%q", bytes.TrimRight(data, "\x00"))
}

// counters prints those that are not 0.
func (d dumper) counters(n attrs.PortNum) {
	for _, info := range d.m.Counters.set {
		for index := range uint8(info.Kind.Indexes()) {
			name := "counters." + info.Kind.String()
			if info.Kind.Indexes() > 1 {
				name += fmt.Sprintf("[%d]", index)
			}
			if info.Mode == hw.ClearsOnRead {
				d.line(name, unreadText)
				break
			}
			count, _ := d.m.Counters.read(d.io, n, hw.Counter{Kind: info.Kind, Index: index})
			if count != 0 {
				d.line(name, fmt.Sprint(count))
			}
		}
	}
}

func (d dumper) registers(ports attrs.PortNum) {
	if d.m.registers != nil {
		d.heading("registers")
	}
	for _, r := range d.m.registers {
		var whole Field
		whole.extend(r.word, bitRange{width: 8 * uint(r.size)})
		for c := range r.copies(ports) {
			_, text, ok := d.load(&whole, c)
			if ok {
				text += r.describeFields()
			}
			d.line(r.copyName(c), text)
			if !ok && r.indexes > 1 {
				break
			}
		}
	}
}

func (r *declared) copyName(c Copy) string {
	name := r.name
	if r.stride != 0 {
		name += fmt.Sprintf("[port %d]", uint8(c.Port))
	}
	if r.indexes > 1 {
		name += fmt.Sprintf("[%d]", c.Index)
	}
	return name
}

// describeFields gives the register's own fields, as it was last loaded.
func (r *declared) describeFields() string {
	text := ""
	for _, f := range r.fields {
		text += fmt.Sprintf(" %s=%#x", f.name[len(r.name)+1:], f.copies[0].get())
	}
	return text
}

func (d dumper) tables(info *hw.Info) {
	d.heading("tables")
	var skipped hw.TableKind
	for t, size := range info.Tables() {
		row, inRegisters := d.m.Table(t)
		if !inRegisters || t.Kind == skipped {
			continue
		}
		kind := schema.Tables.Name(int(t.Kind))
		if reason := d.whyUnread(t.Kind, &row); reason != "" {
			d.line(kind, reason)
			skipped = t.Kind
			continue
		}
		data := make([]byte, size)
		_ = row.Read(d.io, 0, data) // the IO keeps the error
		d.table(fmt.Sprintf("%s[port %d][%d]", kind, uint8(t.Port), t.Index), data)
	}
}

func (d dumper) whyUnread(kind hw.TableKind, row *Row) string {
	switch {
	case row.WriteOnly:
		return unreadableText
	case row.Indirect:
		return "(indirect: a read takes writes)"
	case kind == hw.CongestionKey && !d.showKeys:
		return hiddenText
	}
	return ""
}

// table prints the bytes in the order of the wire, but no line that repeats the last.
func (d dumper) table(name string, data []byte) {
	const lineSize = 32
	var previous []byte
	for offset := 0; offset < len(data); offset += lineSize {
		line := data[offset:min(offset+lineSize, len(data))]
		if !bytes.Equal(line, previous) {
			d.line(fmt.Sprintf("%s+%#x", name, offset), fmt.Sprintf("%x", line))
		}
		previous = line
	}
}
