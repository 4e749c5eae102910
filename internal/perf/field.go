package perf

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// field is a counter as one attribute shows it.
type field struct {
	name    string // without the index, if the kind has several
	counter hw.Counter
	view    view
	offset  int // in bits
	width   int
	bit     int // of the mask that selects it for clearing
}

// view tells apart the fields that show one counter but are cleared on their own.
type view uint8

const (
	// mainView is shared by the 16-bit and 64-bit forms of an error counter, so
	// that perfquery -R clears what ibqueryerrors reads.
	mainView    view = iota
	narrowView       // the 32-bit traffic counters, which a manager clears as they fill
	opcodeView       // PortOpRcvCounters
	unicastView      // packets less multicast packets
)

type portField struct {
	port    attrs.PortNum
	counter hw.Counter
	view    view
}

// mark is the value that a field was last given, and its total at that time.
type mark struct {
	value uint64
	total uint64
}

// largest returns the value at which the field stops.
func (f *field) largest() uint64 { return 1<<f.width - 1 }

// put writes a value, or the largest that fits, into zeroed data.
func (f *field) put(data []byte, value uint64) {
	value = min(value, f.largest())
	end := f.offset + f.width
	if f.width < 8 {
		data[f.offset/8] |= byte(value << (-end & 7))
		return
	}
	for i := end/8 - 1; i >= f.offset/8; i-- {
		data[i] = byte(value)
		value >>= 8
	}
}

// multicast returns the counter that a unicast field leaves out.
func (f *field) multicast() hw.Counter {
	if f.counter.Kind == hw.XmitPkts {
		return hw.Counter{Kind: hw.MulticastXmitPkts}
	}
	return hw.Counter{Kind: hw.MulticastRcvPkts}
}

// total returns what the field would show if it had never been cleared.
func (f *field) total(b *batch) uint64 {
	if f.view == unicastView {
		return subtract(b.total(f.counter), b.total(f.multicast()))
	}
	return b.total(f.counter)
}

// batchOf returns the batch of the counters behind some fields. It is empty if
// the device has none of them.
func (a *Agent) batchOf(fields []field) *batch {
	b := a.newBatch()
	for i := range fields {
		f := &fields[i]
		b.add(f.counter, a.describe(f.counter))
		if f.view == unicastView {
			b.add(f.multicast(), a.describe(f.multicast()))
		}
	}
	return b
}

// value returns what a field of a port shows, from a batch that was just read.
func (a *Agent) value(port attrs.PortNum, f *field, b *batch) uint64 {
	total := f.total(b)
	if total == stuck {
		return f.largest()
	}
	m := a.marks[portField{port: port, counter: f.counter, view: f.view}]
	return min(add(m.value, subtract(total, m.total)), f.largest())
}

// setValue makes a field count on from value. The hardware is left alone.
func (a *Agent) setValue(port attrs.PortNum, f *field, b *batch, value uint64) {
	at := portField{port: port, counter: f.counter, view: f.view}
	m := mark{value: value, total: f.total(b)}
	if m == (mark{}) {
		delete(a.marks, at)
		return
	}
	if a.marks == nil {
		a.marks = map[portField]mark{}
	}
	a.marks[at] = m
}

// readAndClear reads a port's fields into their batch, and clears those whose
// bits are in selected.
func (a *Agent) readAndClear(port attrs.PortNum, fields []field, b *batch, selected uint64) error {
	if err := a.read(port, b); err != nil {
		return err
	}
	if selected == 0 {
		return nil
	}
	a.followAll(port, b)
	for i := range fields {
		if selected>>fields[i].bit&1 != 0 {
			a.setValue(port, &fields[i], b, 0)
		}
	}
	return nil
}

// ReadCounters gives counters as the 64-bit fields show them.
func (a *Agent) ReadCounters(port attrs.PortNum, which []hw.Counter, values []uint64) error {
	if !a.info.HasPort(port) {
		return fmt.Errorf("no port %d", port)
	}
	for some := range slices.Chunk(which, maxBatch) {
		b := a.batchOfCounters(some)
		if err := a.read(port, b); err != nil {
			return err
		}
		for i, c := range some {
			values[i] = a.value(port, &field{counter: c, width: 64}, b)
		}
		values = values[len(some):]
	}
	return nil
}

// SetCounter makes the field named Attribute.Field count on from a value, and
// returns what it showed before.
func (a *Agent) SetCounter(port attrs.PortNum, name string, value uint64) (uint64, error) {
	f, err := findField(name, a.info.Has(hw.OmniPath))
	if err != nil {
		return 0, err
	}
	if !a.info.HasPort(port) || a.describe(f.counter) == nil {
		return 0, fmt.Errorf("port %d has no counter %s", port, name)
	}
	b := a.batchOf([]field{f})
	if err := a.read(port, b); err != nil {
		return 0, err
	}
	a.followAll(port, b)
	old := a.value(port, &f, b)
	a.setValue(port, &f, b, min(value, f.largest()))
	return old, nil
}

// Find returns the device's counter behind the field named Attribute.Field, in
// any letter case.
func Find(name string, omniPath bool) (hw.Counter, error) {
	f, err := findField(name, omniPath)
	return f.counter, err
}

// ibsimNames has the fields that ibsim's console spells otherwise than perfquery.
var ibsimNames = map[string]string{
	"PortMalformedPktErrors": "PortMalformedPacketErrors",
	"PortVLXmitWait":         "PortVLXmitWaitCounters",
}

// isNamed reports whether name is stem, followed by the field's index if it has one.
func (f *field) isNamed(name, stem string) bool {
	if f.counter.Kind.Indexes() > 1 {
		stem += strconv.Itoa(int(f.counter.Index))
	}
	return strings.EqualFold(name, stem)
}

func findField(name string, omniPath bool) (field, error) {
	attributes := ibAttributes
	nameOf := attrs.ClassPerformance.AttributeName
	example := "PortCounters.SymbolErrorCounter"
	if omniPath {
		attributes = portStatusParts()
		nameOf = attrs.ClassPerformance.STLAttributeName
		example = "PortStatus.PortRcvErrors"
	}
	for _, attribute := range attributes {
		for _, f := range attribute.fields {
			prefix := nameOf(attribute.id) + "."
			if f.isNamed(name, prefix+f.name) || ibsimNames[f.name] != "" && f.isNamed(name, prefix+ibsimNames[f.name]) {
				return f, nil
			}
		}
	}
	return field{}, fmt.Errorf("no counter is named %q; an example is %s", name, example)
}

// attribute is a list of counters with one ID.
type attribute struct {
	id     attrs.ID
	fields []field
}

// layout builds a list of fields that follow each other, on the wire and in
// their select mask.
type layout struct {
	fields []field
	offset int // of the next field, in bits
	bit    int // of the next field
}

// at starts a layout at a bit offset.
func at(offset int) *layout { return &layout{offset: offset} }

// skipTo moves on to another offset.
func (l *layout) skipTo(offset int) *layout {
	l.offset = offset
	return l
}

// selectBit gives the next field another bit.
func (l *layout) selectBit(bit int) *layout {
	l.bit = bit
	return l
}

// add appends a field in the main view.
func (l *layout) add(name string, width int, kind hw.CounterKind) *layout {
	return l.addCounter(name, width, hw.Counter{Kind: kind}, mainView)
}

// addView appends a field that is cleared on its own.
func (l *layout) addView(name string, width int, kind hw.CounterKind, v view) *layout {
	return l.addCounter(name, width, hw.Counter{Kind: kind}, v)
}

// addEach appends a field for each of the first count VLs, SLs or lanes.
func (l *layout) addEach(name string, width int, kind hw.CounterKind, count uint8) *layout {
	for index := range count {
		l.addCounter(name, width, hw.Counter{Kind: kind, Index: index}, mainView)
	}
	return l
}

func (l *layout) addCounter(name string, width int, c hw.Counter, v view) *layout {
	l.fields = append(l.fields, field{name: name, counter: c, view: v, offset: l.offset, width: width, bit: l.bit})
	l.offset += width
	l.bit++
	return l
}
