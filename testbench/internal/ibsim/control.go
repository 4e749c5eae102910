package ibsim

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// A control message is in the host's byte order: magic, slot, type, length, payload.
const (
	controlSize   = 80
	controlMagic  = 0xdeadbeef
	slotOffset    = 4
	typeOffset    = 8
	payloadOffset = 16
)

// The payload of CONNECT holds a pid, a QP, an is-SM flag and a node's name.
const (
	isSMOffset     = 8
	nodeNameOffset = 12
	nodeNameSize   = 32
)

// The types of control message.
const (
	typeError = iota
	typeConnect
	typeDisconnect
	typeGetPort
	typeGetVendor
	typeGetGID
	typeGetGUID
	typeGetNodeInfo
	typeGetPortInfo
	typeSetIsSM
	typeGetPKeys
)

var host = binary.NativeEndian

func (s *Server) serveControl() {
	buffer := make([]byte, controlSize+1)
	for {
		n, from, err := s.control.receive(buffer)
		if err != nil {
			return
		}
		message := buffer[:controlSize]
		if n != controlSize || host.Uint32(message) != controlMagic {
			continue
		}
		answer := false
		s.fabric.Do(func() { answer = s.handleControl(message, from) })
		if answer {
			s.control.reply(message, from)
		}
	}
}

// handleControl turns a request into its reply. A failure is answered, since
// the client would wait for ever.
func (s *Server) handleControl(message []byte, from sender) bool {
	slot := host.Uint32(message[slotOffset:])
	kind := host.Uint32(message[typeOffset:])
	payload := message[payloadOffset:]
	var err error
	switch {
	case s.closed:
		return false
	case !from.trusted:
		err = errors.New("it belongs to another user")
	case kind == typeConnect:
		err = s.connect(payload, from)
	case slot >= maxClients:
		return false
	case s.slots[slot].live() && s.slots[slot].control == from.key:
		err = s.slots[slot].answer(kind, payload)
	case kind != typeDisconnect:
		err = fmt.Errorf("it does not hold slot %d", slot)
	}
	if err != nil {
		s.note("client refused", "why", err)
		host.PutUint32(message[typeOffset:], typeError)
	}
	return true
}

// connect answers CONNECT with the slot in place of the pid, and the node's id.
func (s *Server) connect(payload []byte, from sender) error {
	name := host.Uint32(payload)
	wantsSM := host.Uint32(payload[isSMOffset:]) != 0
	nodeField := payload[nodeNameOffset:][:nodeNameSize]
	nodeName, _, _ := bytes.Cut(nodeField, []byte{0})
	port, err := s.fabric.HostPort(string(nodeName))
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
	host.PutUint32(payload, uint32(c.slot))
	clear(nodeField)
	copy(nodeField[:len(nodeField)-1], port.Node.ID)
	return nil
}

// managerHolds does not count a manager that was killed a moment ago.
func (s *Server) managerHolds(port *fabric.Port) bool {
	if port.HasManager() {
		s.reap()
	}
	return port.HasManager()
}

func (c *client) answer(kind uint32, payload []byte) error {
	node := c.port.Node
	state := c.port.State()
	switch kind {
	case typeDisconnect:
		c.close("it left")
	case typeGetPort:
		host.PutUint16(payload, uint16(state.LID))
		payload[2] = byte(state.State)
	case typeGetVendor:
		host.PutUint32(payload, node.Info.VendorID)
		host.PutUint32(payload[4:], uint32(node.Info.DeviceID))
		host.PutUint32(payload[8:], node.Info.Revision)
		host.PutUint64(payload[16:], 1) // firmware
	case typeGetGID:
		binary.BigEndian.PutUint64(payload, uint64(state.Prefix))
		host.PutUint64(payload[8:], uint64(node.State().GUID))
	case typeGetGUID:
		host.PutUint64(payload, uint64(node.State().GUID))
	case typeGetNodeInfo:
		copy(payload, c.query(attrs.IDNodeInfo, 0))
		// The client library takes its port's GUID to be the node's plus the
		// port number, and a manager binds to that.
		(*attrs.NodeInfo)(payload).SetNodeGUID(state.GUID - attrs.GUID(c.port.Num))
	case typeGetPortInfo:
		if payload[0] != 0 && node.Port(attrs.PortNum(payload[0])) == nil {
			return fmt.Errorf("%q has no port %d", node.ID, payload[0])
		}
		copy(payload, c.query(attrs.IDPortInfo, uint32(payload[0])))
	case typeSetIsSM:
		on := host.Uint32(payload) != 0
		if on && !c.isSM && c.server.managerHolds(c.port) {
			return fmt.Errorf("%v already has a subnet manager", c.port)
		}
		c.setSM(on)
	case typeGetPKeys:
		copy(payload, c.query(attrs.IDPKeyTable, 0))
	}
	return nil
}

func (c *client) query(id attrs.ID, modifier uint32) []byte {
	return c.port.Query(attrs.NewSMP(attrs.MethodGet, id, modifier).Direct()).Data()
}
