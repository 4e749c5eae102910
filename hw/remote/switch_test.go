package remote

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/internal/peertest"
)

// The messages of a cable, from docs/cables.md.
const (
	cableOffer  = 2
	cableUp     = 3
	cableDown   = 4
	cablePacket = 5
)

// The example switch's cabled port, and the LIDs at its two ends.
const (
	lastPort   attrs.PortNum = 8
	switchLID  attrs.LID     = 3
	managerLID attrs.LID     = 1
)

// partner is the link partner of the switch's last port.
type partner struct {
	packets chan hw.Packet

	mu      sync.Mutex
	conn    net.Conn
	plugged bool
	offer   []byte
}

func (p *partner) send(kind byte, body []byte) {
	message := binary.BigEndian.AppendUint16(nil, uint16(1+len(body)))
	_, _ = p.conn.Write(append(append(message, kind), body...)) // the test notices what is missing
}

// train needs p.mu.
func (p *partner) train() {
	if p.plugged && p.offer != nil && attrs.PhysState(p.offer[4]) == attrs.Polling {
		p.send(cableUp, append(p.offer[:4:4], byte(attrs.LinkUp), byte(attrs.Width4x), 0, byte(attrs.SDR)))
	}
}

func (p *partner) setLink(_ attrs.PortNum, up bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if up == p.plugged {
		return
	}
	p.plugged = up
	if up {
		p.train()
	} else {
		p.send(cableDown, append(p.offer[:4:4], 0, 0, 0, 0))
	}
}

func (p *partner) read() {
	for {
		var length [2]byte
		if _, err := io.ReadFull(p.conn, length[:]); err != nil {
			return
		}
		message := make([]byte, binary.BigEndian.Uint16(length[:]))
		if _, err := io.ReadFull(p.conn, message); err != nil {
			return
		}
		var d attrs.Datagram
		switch {
		case message[0] == cableOffer:
			p.mu.Lock()
			p.offer = message[1:]
			p.train()
			p.mu.Unlock()
		case message[0] == cablePacket && d.Parse(message[1:]) == nil:
			p.packets <- hw.Packet{MAD: d.Payload, SLID: d.SLID, DLID: d.DLID, PKey: d.PKey, SL: d.SL, QP: d.DestQP, QKey: d.QKey}
		}
	}
}

func (p *partner) deliver(packet hw.Packet) {
	d := attrs.Datagram{
		VL: attrs.ManagementVL, SL: packet.SL, SLID: packet.SLID, DLID: packet.DLID, PKey: packet.PKey,
		SourceQP: packet.QP, QKey: packet.QKey, Payload: packet.MAD,
	}
	if !packet.MAD.Class().IsSMP() {
		d.VL = 0
		d.DestQP = 1
	}
	p.send(cablePacket, d.Append(nil))
}

func (p *partner) collect() (hw.Packet, bool) {
	select {
	case packet := <-p.packets:
		return packet, true
	default:
		return hw.Packet{}, false
	}
}

func startSwitch(t testing.TB) (*Device, *partner) {
	path := socketPath(t)
	listener, err := net.Listen("unix", path+".cable")
	peertest.Must(t, err)
	defer listener.Close()
	peertest.Start(t, exec.Command(peertest.SwitchInC(t), path, fmt.Sprintf("%d=%s.cable", lastPort, path)))
	conn, err := listener.Accept()
	peertest.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	p := &partner{conn: conn, packets: make(chan hw.Packet, 16)}
	go p.read()
	return open(t, path, longTimeout), p
}

// startActiveSwitch also returns the transport, and the address of a request.
func startActiveSwitch(t testing.TB) (*Device, *partner, hw.Transport, hw.Packet) {
	d, p := startSwitch(t)
	p.setLink(lastPort, true)
	awaitEvent(t, d, hw.LinkChanged)
	peertest.Must(t, d.Control(lastPort, hw.Arm))
	peertest.Must(t, d.Control(lastPort, hw.Activate))
	peertest.Must(t, d.Control(0, hw.ClearPortStateChange))
	peertest.Must(t, d.SetPort(0, hw.PortConfig{LID: switchLID}))
	peertest.Must(t, d.SetNode(hw.NodeConfig{LinearTop: switchLID}))
	peertest.Must(t, d.WriteTable(hw.Table{Kind: hw.Linear}, int(managerLID), []byte{byte(lastPort)}))
	transport, err := d.Transport()
	peertest.Must(t, err)
	return d, p, transport, hw.Packet{Port: lastPort, SLID: managerLID, DLID: switchLID, PKey: attrs.DefaultPKey, SL: 2}
}

func TestContract(t *testing.T) {
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		d, p := startSwitch(t)
		return hwtest.Fixture{Device: d, SetLink: p.setLink}
	})
}

func TestTransportContract(t *testing.T) {
	hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
		d, p, transport, address := startActiveSwitch(t)
		return hwtest.TransportFixture{
			Transport: transport,
			Address:   address,
			Deliver:   p.deliver,
			Collect:   p.collect,
			Close:     func() { d.Close() },
		}
	})
}

// serve runs an agent until the test ends.
func serve(t testing.TB, d hw.Device, transport hw.Transport) {
	a, err := agent.New(d, agent.Options{})
	peertest.Must(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = a.Serve(t.Context(), transport, nil) })
	t.Cleanup(running.Wait)
}

// BenchmarkGetPortInfo times a Get from the cable to the switch in C, through the
// agent, and back.
func BenchmarkGetPortInfo(b *testing.B) {
	d, p, transport, request := startActiveSwitch(b)
	serve(b, d, transport)
	request.MAD = attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, uint32(lastPort))
	for b.Loop() {
		p.deliver(request)
		if reply := <-p.packets; !bytes.HasPrefix(reply.MAD[3:], []byte{0x81, 0, 0}) {
			b.Fatalf("the reply is %v", reply.MAD)
		}
	}
}

// BenchmarkRoundTrip times one call.
func BenchmarkRoundTrip(b *testing.B) {
	d, _ := startSwitch(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := d.Port(1); err != nil {
			b.Fatal(err)
		}
	}
}
