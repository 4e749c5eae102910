package cable_test

import (
	"bytes"
	"log/slog"
	"net"
	"path/filepath"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/cable"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/ud"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/cablemsg"
	"github.com/smad/smad/internal/peertest"
)

const deviceGUID = 0x7700

func testLog(t *testing.T) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

// nearEnd is the bench's end of a cable to a node's port, worked by the test.
type nearEnd struct {
	t       *testing.T
	node    *cable.Node
	conn    *cablemsg.Conn
	offers  chan cablemsg.Training
	packets chan attrs.Datagram
	serial  uint32
}

func newNearEnd(t *testing.T, info hw.Info) *nearEnd { return newNearEnds(t, info, info.NumPorts)[0] }

// newNearEnds plugs some ports of a new node, and returns their ends in that order.
func newNearEnds(t *testing.T, info hw.Info, ports ...attrs.PortNum) []*nearEnd {
	paths := map[attrs.PortNum]string{}
	var listeners []net.Listener
	for _, port := range ports {
		paths[port] = filepath.Join(t.TempDir(), "s")
		listener, err := net.Listen("unix", paths[port])
		peertest.Must(t, err)
		defer listener.Close()
		listeners = append(listeners, listener)
	}
	node, err := cable.Plug(mem.New(info, deviceGUID), paths, testLog(t))
	peertest.Must(t, err)
	var ends []*nearEnd
	for _, listener := range listeners {
		socket, err := listener.Accept()
		peertest.Must(t, err)
		conn, err := cablemsg.Greet(socket)
		peertest.Must(t, err)
		t.Cleanup(conn.Close)
		e := &nearEnd{t: t, node: node, conn: conn, offers: make(chan cablemsg.Training, 1000), packets: make(chan attrs.Datagram, 1000)}
		go e.receive()
		ends = append(ends, e)
	}
	t.Cleanup(func() { peertest.Must(t, node.Close()) })
	return ends
}

func (e *nearEnd) receive() {
	var m cablemsg.Message
	for e.conn.Receive(&m) == nil {
		if m.Type == cablemsg.Offer {
			e.offers <- m.Training
			continue
		}
		m.Datagram.Payload = bytes.Clone(m.Datagram.Payload)
		e.packets <- m.Datagram
	}
}

// setLink takes the link down, or trains it on the next offer to poll.
func (e *nearEnd) setLink(_ attrs.PortNum, up bool) {
	if !up {
		e.conn.Send(&cablemsg.Message{Type: cablemsg.Down, Training: cablemsg.Training{Serial: e.serial}})
		return
	}
	for {
		offer := peertest.Await(e.t, "an offer", e.offers)
		if offer.Phys == attrs.Polling {
			e.serial = offer.Serial
			trained := cablemsg.Training{Serial: e.serial, Width: offer.Width.Best(), Speed: offer.Speed.Best()}
			e.conn.Send(&cablemsg.Message{Type: cablemsg.Up, Training: trained})
			return
		}
	}
}

func TestDeviceContract(t *testing.T) {
	for _, info := range []hw.Info{mem.HCA(2), mem.Switch(3)} {
		hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
			e := newNearEnd(t, info)
			return hwtest.Fixture{Device: e.node, SetLink: e.setLink}
		})
	}
}

func TestTransportContract(t *testing.T) {
	const ownLID, askerLID = 5, 9
	hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
		e := newNearEnd(t, mem.HCA(1))
		e.setLink(1, true)
		peertest.Eventually(t, "the link", func() bool {
			_, changed := e.node.NextEvent()
			return changed
		})
		peertest.Must(t, e.node.SetPort(1, hw.PortConfig{LID: ownLID}))
		peertest.Must(t, e.node.Control(1, hw.Arm))
		peertest.Must(t, e.node.Control(1, hw.Activate))
		return hwtest.TransportFixture{
			Transport: e.node,
			Address:   hw.Packet{Port: 1, SLID: askerLID, DLID: ownLID, PKey: attrs.DefaultPKey, SL: 2},
			Deliver: func(p hw.Packet) {
				e.conn.Send(&cablemsg.Message{Type: cablemsg.Packet, Datagram: *ud.FromMAD(&p)})
			},
			Collect: func() (hw.Packet, bool) {
				var p hw.Packet
				d := peertest.Await(t, "a packet", e.packets)
				ok := ud.ToMAD(&d, 1, &p)
				return p, ok
			},
			Close: func() { peertest.Must(t, e.node.Close()) },
		}
	})
}

func TestUpForAnEarlierOfferIsIgnored(t *testing.T) {
	e := newNearEnd(t, mem.HCA(1))
	first := peertest.Await(t, "an offer", e.offers)
	peertest.Must(t, e.node.Control(1, hw.Poll))
	stale := cablemsg.Training{Serial: first.Serial, Width: attrs.Width1x, Speed: attrs.SDR}
	e.conn.Send(&cablemsg.Message{Type: cablemsg.Up, Training: stale})
	e.setLink(1, true)
	peertest.Eventually(t, "the link", func() bool {
		_, changed := e.node.NextEvent()
		return changed
	})
	if p, _ := e.node.Port(1); p.WidthActive != attrs.Width4x || p.SpeedActive != attrs.NDR {
		t.Errorf("the link is %v %v", p.WidthActive, p.SpeedActive)
	}
}

func TestASwitchForwardsByItsTables(t *testing.T) {
	const (
		in, member, other, farMember attrs.PortNum = 1, 2, 3, 17

		group     = attrs.FirstMulticastLID + 1
		otherLID  = attrs.LID(7)
		unrouted  = attrs.LID(6)
		entrySize = 2
	)
	ports := []attrs.PortNum{in, member, other, farMember}
	ends := newNearEnds(t, mem.Switch(farMember), ports...)
	node := ends[0].node
	for i, port := range ports {
		ends[i].setLink(port, true)
		peertest.Eventually(t, "the link", func() bool {
			_, changed := node.NextEvent()
			return changed
		})
		peertest.Must(t, node.Control(port, hw.Arm))
		peertest.Must(t, node.Control(port, hw.Activate))
	}
	peertest.Must(t, node.SetNode(hw.NodeConfig{LinearTop: otherLID}))
	peertest.Must(t, node.WriteTable(hw.Table{Kind: hw.Linear}, int(otherLID), []byte{byte(other)}))
	peertest.Must(t, node.WriteTable(hw.Table{Kind: hw.Multicast}, entrySize, []byte{0, 1<<in | 1<<member}))
	peertest.Must(t, node.WriteTable(hw.Table{Kind: hw.Multicast, Index: 1}, entrySize, []byte{0, 1 << (farMember - 16)}))

	for _, dlid := range []attrs.LID{unrouted, group, otherLID} {
		datagram := attrs.Datagram{DLID: dlid, SLID: 9, DestQP: 5, Payload: []byte("data")}
		ends[0].conn.Send(&cablemsg.Message{Type: cablemsg.Packet, Datagram: datagram})
	}
	peertest.Eventually(t, "the last packet", func() bool {
		_, err := node.ReceiveGeneral(&hw.Packet{})
		peertest.Must(t, err)
		return len(ends[2].packets) > 0
	})
	for i, want := range map[int]attrs.LID{1: group, 2: otherLID, 3: group} {
		if got := peertest.Await(t, "a packet", ends[i].packets); got.DLID != want {
			t.Errorf("port %d sent a packet for LID %d, want %d", ports[i], got.DLID, want)
		}
	}
	if len(ends[0].packets) > 0 {
		t.Error("a packet went back out of the port that it came in by")
	}
}
