package softswitch

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
)

// Info implements hw.Device.
func (s *Switch) Info() hw.Info { return s.info }

// Node implements hw.Device.
func (s *Switch) Node() (hw.Node, error) { return s.base.Node() }

// SetNode implements hw.Device.
func (s *Switch) SetNode(c hw.NodeConfig) error {
	return errors.Join(s.base.SetNode(c), s.storeNode())
}

// Port implements hw.Device.
func (s *Switch) Port(n attrs.PortNum) (hw.Port, error) { return s.base.Port(n) }

// SetPort implements hw.Device.
func (s *Switch) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	if err := s.base.SetPort(n, c); err != nil {
		return err
	}
	return s.storePort(n)
}

// Control implements hw.Device.
func (s *Switch) Control(n attrs.PortNum, c hw.Command) error {
	if err := s.base.Control(n, c); err != nil {
		return err
	}
	if c == hw.ClearPortStateChange {
		return s.storeNode()
	}
	if err := s.storePort(n); err != nil || n == 0 || !c.DropsLink() {
		return err
	}
	return s.dropLink(n, c != hw.Disable)
}

// NextEvent implements hw.Device.
func (s *Switch) NextEvent() (hw.Event, bool) {
	if s.linksChanged.Swap(false) {
		if err := s.followLinks(); err != nil {
			s.log.Error("a port stays down", "err", err)
		}
	}
	if e, ok := s.base.NextEvent(); ok {
		return e, true
	}
	if r, ok, _ := s.badKeys.Next(); ok {
		return hw.Event{Kind: hw.BadPKey, Port: attrs.PortNum(r.Tag), Packet: encap.HeadersIB(r.Frame)}, true
	}
	return hw.Event{}, false
}

// ReadTable implements hw.Device.
func (s *Switch) ReadTable(t hw.Table, offset int, dst []byte) error {
	if t.Kind == hw.GUIDs { // it has no room for an alias, so there is nothing to keep
		return s.base.ReadTable(t, offset, dst)
	}
	return s.access(t, offset, dst, s.tables[t.Kind].ReadAt)
}

// WriteTable implements hw.Device. The next packet follows the new entries.
func (s *Switch) WriteTable(t hw.Table, offset int, src []byte) error {
	if t.Kind == hw.GUIDs {
		return s.base.WriteTable(t, offset, src)
	}
	return s.access(t, offset, src, s.tables[t.Kind].WriteAt)
}

// access finds a table in its map, which holds all of its kind side by side.
func (s *Switch) access(t hw.Table, offset int, data []byte, do func([]byte, int64) (int, error)) error {
	size := s.info.TableSize(t)
	if size == 0 || offset < 0 || offset > size-len(data) {
		return fmt.Errorf("table %+v has no %d bytes at %d", t, len(data), offset)
	}
	_, err := do(data, int64((int(t.Port)+int(t.Index))*size+offset))
	return err
}

// storeNode copies the node to its map.
func (s *Switch) storeNode() error {
	node, _ := s.base.Node()
	entry := bpfNode{
		LinearTop: uint16(node.LinearTop), MulticastTop: uint16(node.MulticastTop), LastPort: uint8(s.info.NumPorts),
		MulticastPrimary: uint8(node.DefaultMulticastPrimaryPort), MulticastNotPrimary: uint8(node.DefaultMulticastNotPrimaryPort),
	}
	if _, err := binary.Encode(entry.Saved[:], binary.NativeEndian, &node); err != nil {
		return err
	}
	return s.objects.Node.Put(uint32(0), &entry)
}

type savedPort struct {
	Port           hw.Port
	CarrierChanges uint32
}

// storePort copies a port to its map.
func (s *Switch) storePort(n attrs.PortNum) error {
	p, _ := s.base.Port(n)
	link := &s.cables[n].link
	entry := bpfPort{
		Ifindex: uint32(link.Index), MaxLength: uint16(encap.PacketSize(p.NeighborMTU)), State: uint8(p.State),
		EnforceInbound: p.EnforceInbound, EnforceOutbound: p.EnforceOutbound,
	}
	if _, err := binary.Encode(entry.Saved[:], binary.NativeEndian, &savedPort{p, link.CarrierChanges}); err != nil {
		return err
	}
	return s.objects.Ports.Put(uint32(n), &entry)
}
