package testbench

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// subnetTimeout is opensm's default: a trap about every second.
const subnetTimeout = 18

// configurer sends BringUp's SMPs in one fabric's layouts.
type configurer interface {
	setLID(end *endPort) error
	setRoutes(end *endPort, block uint32, ports []byte) error
	// setTopLID also clears PortStateChange, by echoing it.
	setTopLID(end *endPort, top attrs.LID) error
	// advancePort leaves a port as it is unless it is one state short of next.
	advancePort(end *endPort, port attrs.PortNum, next attrs.PortState) error
}

// attribute is one attribute of an end port.
type attribute struct {
	end      *endPort
	newSMP   func(attrs.Method, attrs.ID, uint32) attrs.MAD
	id       attrs.ID
	modifier uint32
}

// edit reads an attribute, changes it and writes it back.
func (h *Host) edit(a attribute, change func(data []byte)) error {
	data, err := h.ask(attrs.MethodGet, a, nil)
	if err != nil {
		return err
	}
	change(data)
	_, err = h.ask(attrs.MethodSet, a, data)
	return err
}

func (h *Host) ask(method attrs.Method, a attribute, data []byte) ([]byte, error) {
	m := a.newSMP(method, a.id, a.modifier).Direct(a.end.path...)
	copy(m.Data(), data)
	reply, err := h.Request(attrs.PermissiveLID, m)
	if err == nil && reply.Status() != attrs.StatusOK {
		err = fmt.Errorf("refused with %v", reply.Status())
	}
	if err != nil {
		return nil, fmt.Errorf("%v(%v) at %v: %w", method, a.id, a.end.port, err)
	}
	return reply.Data(), nil
}

// stepTo returns the state that a Set asks for, which is 0 for no change.
func stepTo(next, now attrs.PortState) attrs.PortState {
	if now == next-1 {
		return next
	}
	return 0
}

type ibConfigurer struct{ host *Host }

func ibAttribute(end *endPort, id attrs.ID, modifier uint32) attribute {
	return attribute{end: end, newSMP: attrs.NewSMP, id: id, modifier: modifier}
}

func (c ibConfigurer) setLID(end *endPort) error {
	return c.host.edit(ibAttribute(end, attrs.IDPortInfo, uint32(end.port.Num)), func(data []byte) {
		p := (*attrs.PortInfo)(data)
		p.SetPortState(0)
		p.SetPhysState(0)
		p.SetLID(end.lid)
		p.SetLMC(0)
		p.SetMasterSMLID(managerLID)
		p.SetSubnetTimeOut(subnetTimeout)
	})
}

func (c ibConfigurer) setRoutes(end *endPort, block uint32, ports []byte) error {
	_, err := c.host.ask(attrs.MethodSet, ibAttribute(end, attrs.IDLinearForwardingTable, block), ports)
	return err
}

func (c ibConfigurer) setTopLID(end *endPort, top attrs.LID) error {
	return c.host.edit(ibAttribute(end, attrs.IDSwitchInfo, 0), func(data []byte) {
		(*attrs.SwitchInfo)(data).SetLinearFDBTop(top)
	})
}

func (c ibConfigurer) advancePort(end *endPort, port attrs.PortNum, next attrs.PortState) error {
	return c.host.edit(ibAttribute(end, attrs.IDPortInfo, uint32(port)), func(data []byte) {
		p := (*attrs.PortInfo)(data)
		if cable := end.links[port]; cable != nil && p.PortState() == attrs.Init {
			p.SetNeighborMTU(cable.mtu)
			p.SetOperationalVLs(cable.vls)
		}
		p.SetPortState(stepTo(next, p.PortState()))
		p.SetPhysState(0)
	})
}

type opaConfigurer struct{ host *Host }

// Bits of an Omni-Path modifier.
const (
	oneUnit             = 1 << 24 // one port or block
	startsConfiguration = 1 << 9
)

func opaAttribute(end *endPort, id attrs.ID, modifier uint32) attribute {
	return attribute{end: end, newSMP: stl.NewSMP, id: id, modifier: modifier}
}

func (c opaConfigurer) setLID(end *endPort) error {
	return c.host.edit(opaAttribute(end, attrs.IDPortInfo, oneUnit|uint32(end.port.Num)), func(data []byte) {
		p := (*stl.PortInfo)(data)
		states := (*stl.PortStates)(p.States())
		states.SetPortState(0)
		states.SetPhysState(0)
		p.SetLID(end.lid)
		p.SetLMC(0)
		p.SetMasterSMLID(managerLID)
		p.SetSubnetTimeout(subnetTimeout)
	})
}

func (c opaConfigurer) setRoutes(end *endPort, block uint32, ports []byte) error {
	_, err := c.host.ask(attrs.MethodSet, opaAttribute(end, attrs.IDLinearForwardingTable, oneUnit|block), ports)
	return err
}

func (c opaConfigurer) setTopLID(end *endPort, top attrs.LID) error {
	return c.host.edit(opaAttribute(end, attrs.IDSwitchInfo, 0), func(data []byte) {
		(*stl.SwitchInfo)(data).SetLinearFDBTop(top)
	})
}

func (c opaConfigurer) advancePort(end *endPort, port attrs.PortNum, next attrs.PortState) error {
	return c.host.edit(opaAttribute(end, stl.IDPortStateInfo, oneUnit|startsConfiguration|uint32(port)), func(data []byte) {
		states := (*stl.PortStates)((*stl.PortStateInfo)(data).States())
		states.SetPortState(stepTo(next, states.PortState()))
		states.SetPhysState(0)
	})
}
