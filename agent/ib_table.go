package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func wholeSwitchBlock(kind hw.TableKind) func(*Agent, *request) block {
	return func(_ *Agent, r *request) block { return block{hw.Table{Kind: kind}, r.modifier} }
}

func pkeyBlock(a *Agent, r *request) block {
	return block{hw.Table{Kind: hw.PKeys, Port: a.tablePort(r, r.modifier>>16)}, r.modifier & 0xffff}
}

func guidBlock(r *request) block { return block{hw.Table{Kind: hw.GUIDs, Port: r.end}, r.modifier} }

func (a *Agent) getGUIDInfo(r *request) error {
	if err := a.readBlock(guidBlock(r), r.data); err != nil || r.modifier != 0 {
		return err
	}
	p, err := a.dev.Port(r.end)
	(*attrs.GUIDInfo)(r.data).SetGUID(0, p.GUID)
	return err
}

func (a *Agent) setGUIDInfo(r *request) error {
	b, in, old := guidBlock(r), (*attrs.GUIDInfo)(r.data), new(attrs.GUIDInfo)
	if err := a.readBlock(b, old[:]); err != nil {
		return err
	}
	if b.number == 0 {
		in.SetGUID(0, old.GUID(0)) // the port's own GUID is read-only
	}
	if err := a.writeBlock(b, r.data); err != nil || !a.end(r.end).inService {
		return err
	}
	p, err := a.dev.Port(r.end)
	for i := 0; err == nil && i < min(8, int(a.info.GUIDCap)-8*int(b.number)); i++ {
		if old.GUID(i) != in.GUID(i) {
			err = errors.Join(
				a.announceGID(r.end, &p, attrs.TrapGIDOutOfService, old.GUID(i)),
				a.announceGID(r.end, &p, attrs.TrapGIDInService, in.GUID(i)))
		}
	}
	return err
}

// multicastBlock also returns the ports that exist at the block's position. A
// position past the last port has none, and is no error.
func (a *Agent) multicastBlock(r *request) (b block, ports uint16) {
	position := r.modifier >> 28
	b = block{hw.Table{Kind: hw.Multicast}, r.modifier & 0x1ff}
	if count := int(a.info.NumPorts) + 1 - 16*int(position); count > 0 {
		b.Index, ports = uint8(position), 1<<count-1
	}
	return b, ports
}

func keepPorts(data []byte, ports uint16) {
	masks := (*attrs.MulticastForwardingTable)(data)
	for i := range 32 {
		masks.SetPortMask(i, masks.PortMask(i)&ports)
	}
}

func (a *Agent) getMulticast(r *request) error {
	b, ports := a.multicastBlock(r)
	err := a.readBlock(b, r.data)
	keepPorts(r.data, ports)
	return err
}

func (a *Agent) setMulticast(r *request) error {
	b, ports := a.multicastBlock(r)
	if ports == 0 {
		return nil
	}
	keepPorts(r.data, ports)
	return a.writeBlock(b, r.data)
}
