package fabric

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/schema"
)

// Restore builds a saved fabric as it was, so that it forwards with no manager.
// What the file does not know is as on the bench's own hardware at power-on.
// The file decides the kind of fabric and the sizes of tables, not the options.
func Restore(from *saved.Fabric, o Options) (*Fabric, error) {
	o.OmniPath = from.Nodes[0].Info.Has(hw.OmniPath)
	f := newFabric(len(from.Nodes), o)
	var r restorer
	for _, node := range from.Nodes {
		device, err := r.restoreDevice(node, o.OmniPath)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", node.ID, err)
		}
		f.enlist(f.restoreNode(node, device))
	}
	for _, cable := range from.Cables {
		a := f.byID[cable.A.Node].Port(cable.A.Port)
		b := f.byID[cable.B.Node].Port(cable.B.Port)
		a.peer, b.peer = b, a
	}
	f.restoreLinks()
	if err := f.start(); err != nil {
		return nil, err
	}
	for i, n := range f.Nodes {
		n.restoreCounters(from.Nodes[i])
		n.noteUnknown(from.Nodes[i])
	}
	return f, nil
}

func (f *Fabric) restoreNode(node *saved.Node, device *mem.Device) *Node {
	n := f.newNode(node.ID, device)
	n.Device = node.Device
	n.off = node.Off
	for _, p := range n.Ports() {
		state := p.State()
		p.powerOn = powerOnSettings{width: state.WidthSupported, speed: state.SpeedSupported}
	}
	return n
}

// copyKnown copies the fields that are not named as unknown.
func copyKnown[T any](fields schema.Fields[T], dst, src *T, unknown saved.Unknown) {
	usual := *dst
	*dst = *src
	for _, name := range unknown {
		if field := fields.Find(name); field != nil {
			field.Copy(dst, &usual)
		}
	}
}

// restorer makes devices, with buffers that they share.
type restorer struct{ wanted, present []byte }

func (r *restorer) restoreDevice(node *saved.Node, omniPath bool) (*mem.Device, error) {
	info := standardInfo(node.Info.Type, node.Info.NumPorts, omniPath)
	copyKnown(schema.Info, &info, &node.Info, node.Unknown)
	if info.Has(hw.OmniPath) != omniPath {
		return nil, errMixedFabrics
	}
	if err := info.Validate(); err != nil {
		return nil, err
	}
	d := mem.New(info, node.State.GUID)
	d.UpdateNode(func(s *hw.Node) { copyKnown(schema.Node, s, &node.State, node.Unknown) })
	for number := range info.Ports() {
		d.UpdatePort(number, func(s *hw.Port) { restorePort(s, node.Port(number)) })
	}
	for i := range node.Tables {
		if err := r.restoreTables(d, &info, &node.Tables[i]); err != nil {
			return nil, err
		}
	}
	return d, nil
}

var errMixedFabrics = errors.New("a fabric is either InfiniBand or Omni-Path")

func restorePort(state *hw.Port, port *saved.Port) {
	if port.Known {
		copyKnown(schema.Port, state, &port.State, port.Unknown)
	}
	state.Services &^= attrs.CapIsSM // no manager has come along
}

// restoreTables writes only as far as a table differs from its power-on value,
// since a device keeps no more than was written.
func (r *restorer) restoreTables(d *mem.Device, info *hw.Info, tables *saved.TableRange) error {
	for table := range tables.All() {
		size := info.TableSize(table)
		if size == 0 {
			continue // its size rests on something unknown
		}
		r.wanted = slices.Grow(r.wanted[:0], size)[:size]
		r.present = slices.Grow(r.present[:0], size)[:size]
		tables.Fill(r.wanted)
		if err := d.ReadTable(table, 0, r.present); err != nil {
			return err
		}
		if bytes.Equal(r.wanted, r.present) {
			continue
		}
		for r.wanted[size-1] == r.present[size-1] {
			size--
		}
		if err := d.WriteTable(table, 0, r.wanted[:size]); err != nil {
			return err
		}
	}
	return nil
}

// restoreLinks keeps each link that was up at both ends. Any other starts anew.
func (f *Fabric) restoreLinks() {
	var down []*Port
	for _, n := range f.Nodes {
		for _, p := range n.Ports() {
			if p.peer != nil && p.wasUp() && p.peer.wasUp() {
				p.setUp(true)
			} else if p.Num != 0 {
				down = append(down, p)
			}
		}
	}
	for _, p := range down {
		if p.State().Phys == attrs.LinkUp {
			p.Update(func(s *hw.Port) { s.Apply(hw.Poll) })
		}
	}
	for _, p := range down {
		p.train()
	}
}

func (p *Port) wasUp() bool { return !p.Node.off && p.State().Phys == attrs.LinkUp }

func (n *Node) restoreCounters(node *saved.Node) {
	for _, p := range n.Ports() {
		for _, c := range node.Port(p.Num).Counters {
			p.addTo(c.Counter, c.Value)
		}
	}
}
