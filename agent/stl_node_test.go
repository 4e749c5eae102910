package agent_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// stlNode is a node that speaks Omni-Path. The tests write its SMPs as literal
// bytes, so that they check the layouts too.
type stlNode struct{ *node }

const stlGUID = 0x0011750100000200

// newSTLNode returns a node whose ports 1 and 2 have trained.
func newSTLNode(t testing.TB, info hw.Info) *stlNode {
	d := mem.New(info, stlGUID)
	for port := attrs.PortNum(1); port <= min(2, info.NumPorts); port++ {
		d.UpdatePort(port, trainSTL)
	}
	return &stlNode{newNodeWith(t, d, agent.Options{GIDTraps: true})}
}

func trainSTL(p *hw.Port) {
	p.State = attrs.Init
	p.Phys = attrs.LinkUp
	p.WidthActive = attrs.Width4x
	p.SpeedActive = attrs.EDR
	p.OPALink = hw.OPALink{
		NeighborGUID: 0x0011750100000300, NeighborPort: 7, NeighborType: attrs.Switch, MgmtAllowed: true,
		TxWidth: attrs.Width4x, RxWidth: attrs.Width4x,
	}
}

// stlSMP returns a LID-routed SMP, in a buffer full of stale bytes.
func stlSMP(method attrs.Method, id attrs.ID, modifier uint32, key attrs.MKey, data []byte) attrs.MAD {
	stale := bytes.Repeat([]byte{0xee}, attrs.MaxMADSize)
	m := append(stale[:0], 0x80, 0x01, 0x80, byte(method), 0, 0, 0, 0)
	m = binary.BigEndian.AppendUint64(m, 0x0102030405060708) // the TID
	m = binary.BigEndian.AppendUint32(m, uint32(id)<<16)
	m = binary.BigEndian.AppendUint32(m, modifier)
	m = binary.BigEndian.AppendUint64(m, uint64(key))
	return append(m, data...)
}

// packet returns an SMP from LID 9 at port 1.
func (n *stlNode) packet(method attrs.Method, id attrs.ID, modifier uint32, data []byte) *hw.Packet {
	return &hw.Packet{MAD: stlSMP(method, id, modifier, n.key, data), SLID: 9, DLID: 5, PKey: 0xffff, Port: 1}
}

// ask returns the data of the reply, which must have this status and echo the rest of the header.
func (n *stlNode) ask(status attrs.Status, method attrs.Method, id attrs.ID, modifier uint32, data []byte) []byte {
	n.Helper()
	p := n.packet(method, id, modifier, data)
	header := patch(p.MAD[:stlHeaderSize], bytesAt{atMethod: fmt.Sprintf("81 %04x", uint16(status))})
	if !n.Handle(n.now, p) || !bytes.HasPrefix(p.MAD, header) {
		n.Fatalf("the reply starts\n%x, want\n%x", []byte(p.MAD[:stlHeaderSize]), header)
	}
	return p.MAD[stlHeaderSize:]
}

func (n *stlNode) get(id attrs.ID, modifier uint32) []byte {
	n.Helper()
	return n.ask(success, get, id, modifier, nil)
}

func (n *stlNode) set(id attrs.ID, modifier uint32, data []byte) []byte {
	n.Helper()
	return n.ask(success, set, id, modifier, data)
}

// change echoes a port's PortInfo with no state change and these changes.
func (n *stlNode) change(status attrs.Status, port uint32, changes bytesAt) []byte {
	n.Helper()
	info := n.get(portInfo, oneUnit|port)[:stlPortInfoSize]
	info[stlAtStates] = 0
	return n.ask(status, set, portInfo, oneUnit|port, patch(info, changes))
}

// has checks the bytes of data at an offset.
func (n *stlNode) has(data []byte, offset int, text string) {
	n.Helper()
	wantBytes(n, data, bytesAt{offset: text})
}

// is wants data to be these bytes and no more, since the length of a reply matters.
func (n *stlNode) is(data []byte, text string) {
	n.Helper()
	if want := unhex(text); !bytes.Equal(data, want) {
		n.Errorf("got\n%x, want\n%x", data, want)
	}
}
