package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func upperHalf(modifier uint32) uint32 { return modifier >> 16 }

func lowerHalf(modifier uint32) uint32 { return modifier & 0xffff }

// forwardingBlock locates a block of a table of the whole switch. A Set takes any
// port, since set_lft_block in opensm writes 255 for "no route".
func forwardingBlock(kind hw.TableKind) func(*Agent, *request) block {
	return func(_ *Agent, r *request) block {
		return block{Table: hw.Table{Kind: kind}, number: r.modifier}
	}
}

// pkeyBlock locates a block of P_Keys. A Set refuses no key, as in subn_set_pkeytable in qib.
func (a *Agent) pkeyBlock(r *request) block {
	port := a.tablePort(r, upperHalf(r.modifier))
	return block{Table: hw.Table{Kind: hw.PKeys, Port: port}, number: lowerHalf(r.modifier)}
}

func guidBlock(r *request) block {
	return block{Table: hw.Table{Kind: hw.GUIDs, Port: r.end}, number: r.modifier}
}

func (a *Agent) getGUIDInfo(r *request) error {
	b := guidBlock(r)
	if err := a.readBlock(b, r.data); err != nil {
		return err
	}
	if b.number != 0 {
		return nil
	}
	p, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	(*attrs.GUIDInfo)(r.data).SetGUID(0, p.GUID)
	return nil
}

// setGUIDInfo follows subn_set_guidinfo in qib: the port's own GUID is read-only,
// and writing it is no error.
func (a *Agent) setGUIDInfo(r *request) error {
	b := guidBlock(r)
	held, err := a.peekBlock(b)
	if err != nil {
		return err
	}
	var old attrs.GUIDInfo
	copy(old[:], held)
	in := (*attrs.GUIDInfo)(r.data)
	if b.number == 0 {
		in.SetGUID(0, old.GUID(0))
	}
	if err := a.writeBlock(b, r.data); err != nil {
		return err
	}
	if !a.end(r.end).service.announced {
		return nil
	}
	for i := range len(held) / guidSize {
		if old.GUID(i) != in.GUID(i) {
			a.announceGID(r.end, attrs.TrapGIDOutOfService, old.GUID(i))
			a.announceGID(r.end, attrs.TrapGIDInService, in.GUID(i))
		}
	}
	return nil
}

// The modifier of MulticastForwardingTable, as mcast_mgr_set_mft_block in opensm
// writes it. A position picks which 16 ports the masks are for.
const (
	multicastPositionShift = 28
	multicastBlockBits     = 0x1ff
	portsPerMask           = 16
	maskSize               = 2
)

// multicastBlock also returns the ports that exist at the block's position. A
// position past the last port has none, and is no error.
func (a *Agent) multicastBlock(r *request) (block, uint16) {
	b := block{Table: hw.Table{Kind: hw.Multicast}, number: r.modifier & multicastBlockBits}
	position := int(r.modifier >> multicastPositionShift)
	ports := uint16(a.existingPorts(position * portsPerMask))
	if ports != 0 {
		b.Index = uint8(position)
	}
	return b, ports
}

// existingPorts returns a mask of the switch's ports, in which bit 0 is port first.
func (a *Agent) existingPorts(first int) uint64 {
	count := max(int(a.info.NumPorts)+1-first, 0)
	return 1<<count - 1
}

func keepPorts(data []byte, ports uint16) {
	masks := (*attrs.MulticastForwardingTable)(data)
	for i := range blockSize / maskSize {
		masks.SetPortMask(i, masks.PortMask(i)&ports)
	}
}

func (a *Agent) getMulticast(r *request) error {
	b, ports := a.multicastBlock(r)
	if err := a.readBlock(b, r.data); err != nil {
		return err
	}
	keepPorts(r.data, ports)
	return nil
}

func (a *Agent) setMulticast(r *request) error {
	b, ports := a.multicastBlock(r)
	if ports == 0 {
		return nil
	}
	keepPorts(r.data, ports)
	return a.writeBlock(b, r.data)
}

// getHierarchy reads one block of a port's labels. The modifier ends in the block's
// index and the port, as ib_hierarchy_info_t in NVIDIA's ib_types.h describes.
func (a *Agent) getHierarchy(r *request) error {
	port := a.tablePort(r, uint32(uint8(r.modifier)))
	index := uint8(r.modifier >> 8)
	table := hw.Table{Kind: hw.Hierarchy, Port: port}
	if err := a.readBlock(block{Table: table, number: uint32(index)}, r.data); err != nil {
		return err
	}
	lastActive, err := a.lastHierarchyBlock(table)
	if err != nil {
		return err
	}
	out := (*attrs.HierarchyInfo)(r.data)
	out.SetMaxSupportedIndex(a.info.HierarchyCap - 1)
	out.SetMaxActiveIndex(lastActive)
	return nil
}

// lastHierarchyBlock returns the index of the last block that has a template, or 0.
func (a *Agent) lastHierarchyBlock(table hw.Table) (uint8, error) {
	for index := a.info.HierarchyCap - 1; index > 0; index-- {
		data, err := a.peekBlock(block{Table: table, number: uint32(index)})
		if err != nil {
			return 0, err
		}
		if (*attrs.HierarchyInfo)(data).TemplateGUID() != 0 {
			return index, nil
		}
	}
	return 0, nil
}
