package ibsim

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/ibsimmsg"
	"github.com/smad/smad/testbench/internal/fabric"
)

var host = binary.NativeEndian

func (s *Server) serveControl() {
	buffer := make([]byte, len(ibsimmsg.Control{})+1)
	for {
		n, from, err := s.control.receive(buffer)
		if err != nil {
			return
		}
		message := (*ibsimmsg.Control)(buffer)
		if n != len(message) || !message.HasMagic() {
			continue
		}
		answer := false
		s.fabric.Do(func() { answer = s.handleControl(message, from) })
		if answer {
			s.control.reply(message[:], from)
		}
	}
}

// handleControl turns a request into its reply. A failure is answered, since
// the client would wait for ever.
func (s *Server) handleControl(message *ibsimmsg.Control, from sender) bool {
	slot := message.Slot()
	kind := message.Type()
	payload := message.Payload()
	var err error
	switch {
	case s.closed:
		return false
	case !from.trusted:
		err = errors.New("it belongs to another user")
	case kind == ibsimmsg.Connect:
		err = s.connect((*ibsimmsg.ClientInfo)(payload), from)
	case slot >= maxClients:
		return false
	case s.slots[slot].live() && s.slots[slot].control == from.key:
		err = s.slots[slot].answer(kind, payload)
	case kind != ibsimmsg.Disconnect:
		err = fmt.Errorf("it does not hold slot %d", slot)
	}
	if err != nil {
		s.note("client refused", "why", err)
		message.SetType(ibsimmsg.Error)
	}
	return true
}

// connect answers CONNECT with the slot in place of the pid, and the node's id.
func (s *Server) connect(info *ibsimmsg.ClientInfo, from sender) error {
	name := info.ID()
	wantsSM := info.IsSM()
	port, err := s.fabric.HostPort(info.Node())
	if err != nil {
		return err
	}
	for _, old := range s.slots {
		if old.live() && old.name == name && old.control == from.key {
			old.close("it connected again")
		}
	}
	if wantsSM && s.managerHolds(port) {
		return fmt.Errorf("%v already has a subnet manager", port)
	}
	c, err := s.newClient(port, name, from)
	if err != nil {
		return err
	}
	c.askedForMADs = wantsSM
	c.setSM(wantsSM)
	info.SetID(uint32(c.slot))
	info.SetNode(port.Node.ID)
	return nil
}

// managerHolds does not count a manager that was killed a moment ago.
func (s *Server) managerHolds(port *fabric.Port) bool {
	if port.HasManager() {
		s.reap()
	}
	return port.HasManager()
}

func (c *client) answer(kind ibsimmsg.Type, payload []byte) error {
	node := c.port.Node
	state := c.port.State()
	switch kind {
	case ibsimmsg.Disconnect:
		c.close("it left")
	case ibsimmsg.GetPort:
		host.PutUint16(payload, uint16(state.LID))
		payload[2] = byte(state.State)
	case ibsimmsg.GetVendor:
		host.PutUint32(payload, node.Info.VendorID)
		host.PutUint32(payload[4:], uint32(node.Info.DeviceID))
		host.PutUint32(payload[8:], node.Info.Revision)
		host.PutUint64(payload[16:], 1) // firmware
	case ibsimmsg.GetGID:
		binary.BigEndian.PutUint64(payload, uint64(state.Prefix))
		host.PutUint64(payload[8:], uint64(node.State().GUID))
	case ibsimmsg.GetGUID:
		host.PutUint64(payload, uint64(node.State().GUID))
	case ibsimmsg.GetNodeInfo:
		copy(payload, c.query(attrs.IDNodeInfo, 0))
		// The client library takes its port's GUID to be the node's plus the
		// port number, and a manager binds to that.
		(*attrs.NodeInfo)(payload).SetNodeGUID(state.GUID - attrs.GUID(c.port.Num))
	case ibsimmsg.GetPortInfo:
		if payload[0] != 0 && node.Port(attrs.PortNum(payload[0])) == nil {
			return fmt.Errorf("%q has no port %d", node.ID, payload[0])
		}
		copy(payload, c.query(attrs.IDPortInfo, uint32(payload[0])))
	case ibsimmsg.SetIsSM:
		on := host.Uint32(payload) != 0
		if on && !c.isSM && c.server.managerHolds(c.port) {
			return fmt.Errorf("%v already has a subnet manager", c.port)
		}
		c.setSM(on)
	case ibsimmsg.GetPKeys:
		copy(payload, c.query(attrs.IDPKeyTable, 0))
	}
	return nil
}

func (c *client) query(id attrs.ID, modifier uint32) []byte {
	return c.port.Query(attrs.NewSMP(attrs.MethodGet, id, modifier).Direct()).Data()
}
