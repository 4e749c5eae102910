package kernelhost

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/closers"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/testbench/internal/fabric"
)

// adapter is a node that is attached. Its methods run under the fabric's lock.
type adapter struct {
	node   *fabric.Node
	driver *framed.Writer
	ports  []*port // from port 1
	passUp *passUp // nil unless the node's agent is above the kernel
	hooks  closers.List
	buffer []byte

	description attrs.NodeDescription // as the driver has it
	// stale says that the node may have changed since the driver was told.
	stale bool
	push  *fabric.Timer
}

// attach tells the client that it is attached, and the driver what to register.
func attach(n *fabric.Node, driver *framed.Writer) *adapter {
	a := &adapter{node: n, driver: driver, stale: true}
	driver.Send(framed.Control, nil)
	for _, end := range n.Ports() {
		p := &port{adapter: a, end: end}
		a.ports = append(a.ports, p)
		a.hooks.AddFunc(end.Listen(p.toKernel))
		a.hooks.AddFunc(end.ListenData(p.toKernel))
		a.hooks.AddFunc(end.OnReregister(p.noteReregister))
	}
	a.hooks.AddFunc(n.OnChange(a.noteChange))
	if n.External {
		a.passUp = installPassUp(a)
		a.hooks.AddFunc(a.passUp.remove)
	}
	a.pushState()
	driver.Send(framed.Control, kernelmsg.Encode(a.identity()))
	return a
}

func (a *adapter) detach() {
	for _, p := range a.ports {
		p.setServices(0)
	}
	_ = a.hooks.Close() // none of them fails
	a.push.Stop()
}

func (a *adapter) identity() *kernelmsg.Register {
	info := &a.node.Info
	state := a.node.State()
	identity := &kernelmsg.Register{
		Header:          kernelmsg.Header{Type: kernelmsg.TypeRegister},
		Version:         kernelmsg.Version,
		Ports:           info.NumPorts,
		PassUp:          a.passUp != nil,
		GUIDs:           min(uint16(info.GUIDCap), kernelmsg.MaxGUIDs),
		PKeys:           min(info.PartitionCap, kernelmsg.MaxPKeys),
		DeviceID:        info.DeviceID,
		VendorID:        info.VendorID,
		Revision:        info.Revision,
		NodeGUID:        state.GUID,
		SystemImageGUID: state.SystemImageGUID,
	}
	copy(identity.Name[:], a.node.Device)
	return identity
}

// noteChange may be called in the middle of the agent's work, so the reading waits.
func (a *adapter) noteChange() {
	if !a.stale {
		a.stale = true
		a.push = a.node.Fabric.After(0, a.pushState)
	}
}

// pushState tells the driver what has changed. It comes before any other message,
// so that the kernel knows of a Set before it sees the reply.
func (a *adapter) pushState() {
	if !a.stale {
		return
	}
	a.stale = false
	a.push.Stop()
	if text := a.node.State().Description; text != a.description {
		a.description = text
		header := kernelmsg.Header{Type: kernelmsg.TypeDescription}
		a.driver.Send(framed.Control, kernelmsg.Encode(&kernelmsg.Description{Header: header, Text: text}))
	}
	for _, p := range a.ports {
		p.pushState()
	}
}

// take carries out a message from the driver.
func (a *adapter) take(message []byte) error {
	header, err := kernelmsg.ReadHeader(message)
	if err != nil {
		return err
	}
	if header.Type == kernelmsg.TypeDescription {
		return a.takeDescription(message)
	}
	if header.Port == 0 || int(header.Port) > len(a.ports) {
		return fmt.Errorf("a message is for port %d of %d", header.Port, len(a.ports))
	}
	p := a.ports[header.Port-1]
	switch header.Type {
	case kernelmsg.TypePacket:
		return p.takePacket(message)
	case kernelmsg.TypeQuestion:
		return p.takeQuestion(message)
	case kernelmsg.TypeServices:
		return p.takeServices(message)
	}
	return fmt.Errorf("a message has the unknown type %d", header.Type)
}

func (a *adapter) takeDescription(message []byte) error {
	var written kernelmsg.Description
	if err := kernelmsg.Decode(message, &written); err != nil {
		return err
	}
	a.description = written.Text
	if written.Text != a.node.State().Description {
		a.node.Update(func(s *hw.Node) { s.Description = written.Text })
		a.node.Raise(hw.Event{Kind: hw.DescriptionChanged})
	}
	return nil
}
