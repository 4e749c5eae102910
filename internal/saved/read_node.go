package saved

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// index finds the fields of a T by name, in any letter case.
type index[T any] map[string]*schema.Field[T]

func indexOf[T any](fields schema.Fields[T]) index[T] {
	byName := index[T]{}
	for i := range fields {
		byName[fields[i].Name] = &fields[i] // the usual case needs no conversion
		byName[strings.ToLower(fields[i].Name)] = &fields[i]
	}
	return byName
}

func (i index[T]) find(name string) *schema.Field[T] {
	if field := i[name]; field != nil {
		return field
	}
	return i[strings.ToLower(name)]
}

var (
	infoFields = indexOf(schema.Info)
	nodeFields = indexOf(schema.Node)
	portFields = indexOf(schema.Port)

	countersByName = sync.OnceValue(func() map[string]hw.Counter {
		byName := map[string]hw.Counter{}
		for kind := range hw.CounterKinds() {
			for i := range kind.Indexes() {
				c := hw.Counter{Kind: kind, Index: uint8(i)}
				byName[strings.ToLower(counterName(c))] = c
			}
		}
		return byName
	})
)

// setField reads NAME=VALUE into a field, which is nil if there is no such name.
func setField[T any](field *schema.Field[T], into *T, unknown *Unknown, w word) error {
	if field == nil {
		return w.unexpected()
	}
	if w.value == "?" && !w.quoted {
		if !unknown.Has(field.Name) {
			*unknown = append(*unknown, field.Name)
		}
		return nil
	}
	if field.IsBytes() {
		room := field.Bytes(into)
		if len(w.value) > len(room) {
			return fmt.Errorf("%s is longer than %d bytes", field.Name, len(room))
		}
		clear(room)
		copy(room, w.value)
		return nil
	}
	number, err := parseNumber(field.Name, w.value, field.Bits())
	field.Set(into, number)
	return err
}

func (d *decoder) readNode(args []word) error {
	if len(args) == 0 || args[0].key == "" {
		return errors.New("the node's id is missing")
	}
	read := Node{ID: strings.Clone(args[0].key)}
	if d.byID[read.ID] != nil {
		return fmt.Errorf("there is a node %.64q already", read.ID)
	}
	for _, w := range args[1:] {
		if err := read.set(w); err != nil {
			return err
		}
	}
	if err := read.check(); err != nil {
		return err
	}
	read.Ports = NewNode(read.ID, read.Info).Ports
	d.ports += int(read.Info.NumPorts)
	if len(d.fabric.Nodes) == maxNodes || d.ports > maxPorts {
		return fmt.Errorf("there are more than %d nodes or %d ports", maxNodes, maxPorts)
	}
	d.node = &read
	d.port = nil
	d.byID[read.ID] = d.node
	d.fabric.Nodes = append(d.fabric.Nodes, d.node)
	return nil
}

func (n *Node) set(w word) error {
	if w.isFlag("off") {
		n.Off = true
		return nil
	}
	if w.is("device") {
		n.Device = strings.Clone(w.value)
		return nil
	}
	if field := infoFields.find(w.key); field != nil {
		return setField(field, &n.Info, &n.Unknown, w)
	}
	return setField(nodeFields.find(w.key), &n.State, &n.Unknown, w)
}

// maxLID bounds every LID in a file, so that no reader makes a table for one of 32 bits.
const maxLID = attrs.PermissiveLID

// check refuses only what no reader could use. Real nodes report odd values.
func (n *Node) check() error {
	switch {
	case n.Unknown.Has("Type") || n.Info.Type < attrs.CA || n.Info.Type > attrs.Router:
		return errors.New("the node's Type is not 1 (adapter), 2 (switch) or 3 (router)")
	case n.Unknown.Has("NumPorts") || n.Info.NumPorts == 0 || n.Info.NumPorts > hw.MaxPorts:
		return fmt.Errorf("the node's NumPorts is not from 1 to %d", hw.MaxPorts)
	case max(n.State.LinearTop, n.State.MulticastTop) > maxLID:
		return fmt.Errorf("the top of a forwarding table is above %d", maxLID)
	case max(n.Info.LinearCap, n.Info.RandomCap, n.Info.MulticastCap, n.Info.PortGroupForwardingCap) > uint32(maxLID):
		return fmt.Errorf("a forwarding table has more than %d entries", maxLID)
	case strings.ContainsAny(n.Device, "/\x00") || strings.HasPrefix(n.Device, "."):
		return errors.New("the device is not a plain name")
	}
	return nil
}

func (d *decoder) readPort(args []word) error {
	if len(args) == 0 {
		return errors.New("the port's number is missing")
	}
	number, err := parseNumber("the port", args[0].key, 8)
	if err != nil {
		return err
	}
	p := d.node.Port(attrs.PortNum(number))
	if p == nil {
		return fmt.Errorf("%q has no port %d", d.node.ID, number)
	}
	if p.Known {
		return fmt.Errorf("port %d is listed twice", number)
	}
	d.port = p
	p.Known = true
	for _, w := range args[1:] {
		if err := p.set(w); err != nil {
			return err
		}
	}
	const maxLMC = 7
	if max(p.State.LID, p.State.SMLID) > maxLID || p.State.LMC > maxLMC {
		return fmt.Errorf("a LID is above %d, or the LMC above %d", maxLID, maxLMC)
	}
	if !p.Known && (p.State != hw.Port{} || p.Unknown != nil) {
		return errors.New("an unknown port has fields")
	}
	return nil
}

func (p *Port) set(w word) error {
	switch {
	case w.isFlag("unknown"):
		p.Known = false
	case w.isFlag("peer-unknown"):
		p.PeerUnknown = true
	default:
		return setField(portFields.find(w.key), &p.State, &p.Unknown, w)
	}
	return nil
}

func (d *decoder) readCounters(args []word) error {
	p := d.port
	if p == nil || p.Counters != nil {
		return errors.New("counters belong below their port, on one line")
	}
	for _, w := range args {
		if w.isFlag("others-zero") {
			p.OtherCountersZero = true
			continue
		}
		which, exists := countersByName()[strings.ToLower(w.key)]
		if !exists {
			return w.unexpected()
		}
		if slices.ContainsFunc(p.Counters, func(c Counter) bool { return c.Counter == which }) {
			return fmt.Errorf("%s is listed twice", w.key)
		}
		value, err := parseNumber(w.key, w.value, 64)
		if err != nil {
			return err
		}
		p.Counters = append(p.Counters, Counter{Counter: which, Value: value})
	}
	return nil
}

func (d *decoder) readTable(args []word) error {
	if len(args) == 0 {
		return errors.New("the table's kind is missing")
	}
	kind := hw.TableKind(schema.Tables.Number(args[0].key))
	if kind == 0 {
		return args[0].unexpected()
	}
	r := TableRange{First: hw.Table{Kind: kind}, Last: hw.Table{Kind: kind}}
	for _, w := range args[1:] {
		if err := r.set(w); err != nil {
			return err
		}
	}
	used := len(r.Data)
	if len(r.Unknown) > 0 {
		used = max(used, r.Unknown[len(r.Unknown)-1].End)
	}
	for t := range r.All() {
		size := d.node.Info.TableSize(t)
		if size == 0 || size < used {
			return fmt.Errorf("%q has no such table of %d bytes at port %d, index %d", d.node.ID, used, t.Port, t.Index)
		}
		d.tableBytes += int64(size) + tableOverhead
	}
	if d.tableBytes > maxTableBytes {
		return fmt.Errorf("the tables take more than %d GiB", maxTableBytes>>30)
	}
	d.node.Tables = append(d.node.Tables, r)
	return nil
}

func (r *TableRange) set(w word) error {
	const offsetBits = 24
	switch {
	case w.is("ports"):
		first, last, err := parseRange(w, 8)
		r.First.Port = attrs.PortNum(first)
		r.Last.Port = attrs.PortNum(last)
		return err
	case w.is("indexes"):
		first, last, err := parseRange(w, 8)
		r.First.Index = uint8(first)
		r.Last.Index = uint8(last)
		return err
	case w.is("unknown"):
		first, last, err := parseRange(w, offsetBits)
		if err != nil {
			return err
		}
		return r.addUnknown(Span{Start: int(first), End: int(last) + 1})
	case w.is("data"):
		data, err := hex.DecodeString(w.value)
		if err != nil || len(data) == 0 {
			return errors.New("the data is not pairs of hexadecimal digits")
		}
		r.Data = data
		return nil
	}
	return w.unexpected()
}

func (c *Contents) addUnknown(span Span) error {
	if len(c.Unknown) > 0 && span.Start < c.Unknown[len(c.Unknown)-1].End {
		return errors.New("the unknown parts are not in rising order")
	}
	c.Unknown = append(c.Unknown, span)
	return nil
}
