package softswitch

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/internal/bounds"
)

// Info implements hw.Device.
func (s *Switch) Info() hw.Info { return s.info }

// Node implements hw.Device.
func (s *Switch) Node() (hw.Node, error) { return s.base.Node() }

// SetNode implements hw.Device.
func (s *Switch) SetNode(c hw.NodeConfig) error {
	return s.changeNode(func() error { return s.base.SetNode(c) })
}

// Port implements hw.Device.
func (s *Switch) Port(n attrs.PortNum) (hw.Port, error) { return s.base.Port(n) }

// SetPort implements hw.Device.
func (s *Switch) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	return s.changePort(n, func() error { return s.base.SetPort(n, c) })
}

// Control implements hw.Device.
func (s *Switch) Control(n attrs.PortNum, c hw.Command) error {
	apply := func() error { return s.base.Control(n, c) }
	if c == hw.ClearPortStateChange {
		return s.changeNode(apply)
	}
	if n == 0 || n > s.info.NumPorts || !c.DropsLink() {
		return s.changePort(n, apply)
	}

	// The maps say that the drop is due before the netdev is touched, so that
	// the next process finishes it if this one is killed.
	cable := &s.cables[n]
	before, _ := s.base.Port(n)
	wasDue := cable.dropDue
	cable.dropDue = true
	if err := s.changePort(n, apply); err != nil {
		cable.dropDue = wasDue
		return err
	}
	if before.Phys == attrs.LinkUp {
		s.own[n].linkDowned++
	}
	// The port is down whatever the netdev does. After a failure, NextEvent
	// tries again and logs the cause.
	_ = s.finishDrop(n)
	s.noteLinks()
	return nil
}

// changeNode stores what apply does to the node, or undoes it.
func (s *Switch) changeNode(apply func() error) error {
	before, _ := s.base.Node()
	if err := apply(); err != nil {
		return err
	}
	err := s.storeNode()
	if err != nil {
		s.base.UpdateNode(func(node *hw.Node) { *node = before })
	}
	return err
}

// changePort stores what apply does to port n, or undoes it.
func (s *Switch) changePort(n attrs.PortNum, apply func() error) error {
	before, _ := s.base.Port(n)
	if err := apply(); err != nil {
		return err
	}
	err := s.storePort(n)
	if err != nil {
		s.base.UpdatePort(n, func(p *hw.Port) { *p = before })
	}
	return err
}

// NextEvent implements hw.Device.
func (s *Switch) NextEvent() (hw.Event, bool) {
	if s.linksChanged.Swap(false) {
		s.keepFollowingLinks()
	}
	if e, ok := s.base.NextEvent(); ok {
		return e, true
	}
	var record tc.Record
	if ok, _ := s.rings.BadKeys.Next(&record); !ok { // Receive reports a closed switch
		return hw.Event{}, false
	}
	return hw.Event{Kind: hw.BadPKey, Port: attrs.PortNum(record.Tag), Packet: encap.HeadersIB(record.Frame())}, true
}

// ReadTable implements hw.Device.
func (s *Switch) ReadTable(t hw.Table, offset int, dst []byte) error {
	if t.Kind == hw.GUIDs { // it has no room for an alias, so there is nothing to keep
		return s.base.ReadTable(t, offset, dst)
	}
	if err := bounds.Check(&s.info, t, offset, len(dst)); err != nil {
		return err
	}
	_, err := s.tables[t.Kind].ReadAt(dst, s.mapOffset(t, offset))
	return err
}

// WriteTable implements hw.Device. The next packet follows the new entries.
func (s *Switch) WriteTable(t hw.Table, offset int, src []byte) error {
	if t.Kind == hw.GUIDs {
		return s.base.WriteTable(t, offset, src)
	}
	if err := bounds.Check(&s.info, t, offset, len(src)); err != nil {
		return err
	}
	_, err := s.tables[t.Kind].WriteAt(src, s.mapOffset(t, offset))
	return err
}

// mapOffset finds a byte of a table in the map that holds all tables of its kind
// side by side. Each kind here is numbered by Port or by Index, never by both.
func (s *Switch) mapOffset(t hw.Table, offset int) int64 {
	number := int(t.Port) + int(t.Index)
	return int64(number*s.info.TableSize(t) + offset)
}

// savedNode is what the node's map entry keeps for the next process.
type savedNode struct {
	Node       hw.Node
	Configured attrs.NodeDescription
}

// storeNode copies the node to its map.
func (s *Switch) storeNode() error {
	node, _ := s.base.Node()
	entry := bpfNode{
		LinearTop:           uint16(node.LinearTop),
		MulticastTop:        uint16(node.MulticastTop),
		MulticastPrimary:    uint8(node.DefaultMulticastPrimaryPort),
		MulticastNotPrimary: uint8(node.DefaultMulticastNotPrimaryPort),
		LastPort:            uint8(s.info.NumPorts),
	}
	saved := savedNode{Node: node, Configured: s.configured}
	if _, err := binary.Encode(entry.Saved[:], binary.NativeEndian, &saved); err != nil {
		return err
	}
	return s.objects.Node.Put(uint32(0), &entry)
}

// savedPort is what a port's map entry keeps for the next process.
type savedPort struct {
	Port           hw.Port
	CarrierChanges uint32
	DropDue        bool
}

// storePort copies a port to its map.
func (s *Switch) storePort(n attrs.PortNum) error {
	p, _ := s.base.Port(n)
	cable := &s.cables[n]
	entry := bpfPort{
		Ifindex:         uint32(cable.link.Index),
		MaxLength:       uint16(encap.PacketSize(p.NeighborMTU)),
		State:           uint8(p.State),
		EnforceInbound:  p.EnforceInbound,
		EnforceOutbound: p.EnforceOutbound,
	}
	saved := savedPort{Port: p, CarrierChanges: cable.link.CarrierChanges, DropDue: cable.dropDue}
	if _, err := binary.Encode(entry.Saved[:], binary.NativeEndian, &saved); err != nil {
		return err
	}
	return s.objects.Ports.Put(uint32(n), &entry)
}
