package remote

import (
	"errors"
	"fmt"
	"net"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// maxWaiting is the most packets that wait for the agent, on each QP.
const maxWaiting = 128

// packetQueue holds the bodies of packet messages, and reuses their buffers.
type packetQueue struct {
	bodies [maxWaiting][]byte
	first  int
	count  int
}

// push reports whether there was room.
func (q *packetQueue) push(body []byte) bool {
	if q.count == maxWaiting {
		return false
	}
	i := (q.first + q.count) % maxWaiting
	q.bodies[i] = append(q.bodies[i][:0], body...)
	q.count++
	return true
}

// pop returns the oldest body, which lasts until the next push, or nil.
func (q *packetQueue) pop() []byte {
	if q.count == 0 {
		return nil
	}
	body := q.bodies[q.first]
	q.first = (q.first + 1) % maxWaiting
	q.count--
	return body
}

func (q *packetQueue) clear() { q.count = 0 }

// takePacket needs d.mu.
func (d *Device) takePacket(body []byte) {
	queue := &d.general
	if attrs.MAD(body[addressRecord.size:]).Class().IsSMP() {
		queue = &d.smps
	}
	if !queue.push(body) {
		d.stats.DroppedPackets++
	}
}

// Transport returns the transport through the same socket, which carries QP 1
// too. It fails if the other process sends no packets.
func (d *Device) Transport() (hw.Transport, error) {
	if d.description.flags&canTransmit == 0 {
		return nil, fmt.Errorf("%s: the device carries no packets: it has no transmit callback", d.options.Socket)
	}
	return transport{device: d}, nil
}

type transport struct{ device *Device }

func (t transport) Ready() <-chan struct{} { return t.device.ready }

func (t transport) Receive(p *hw.Packet) (bool, error) {
	return t.receive(&t.device.smps, p)
}

func (t transport) ReceiveGeneral(p *hw.Packet) (bool, error) {
	return t.receive(&t.device.general, p)
}

func (t transport) receive(queue *packetQueue, p *hw.Packet) (bool, error) {
	d := t.device
	d.cache.close()
	d.mu.Lock()
	defer d.mu.Unlock()
	if errors.Is(d.lost, net.ErrClosed) {
		return false, d.lost
	}
	body := queue.pop()
	if body == nil {
		return false, nil
	}
	var a address
	addressRecord.parse(body, &a)
	*p = hw.Packet{
		MAD:      append(p.MAD[:0], body[addressRecord.size:]...),
		SLID:     a.SLID,
		DLID:     a.DLID,
		PKey:     a.PKey,
		SL:       a.SL,
		Port:     a.Port,
		Local:    a.Local,
		HopsDone: a.HopsDone,
		QP:       a.QP,
		QKey:     a.QKey,
	}
	d.cache.open()
	return true, nil
}

// Send also works while the other process is stalled: the packet waits in the socket.
func (t transport) Send(p *hw.Packet) error {
	d := t.device
	d.cache.close()
	d.mu.Lock()
	conn, lost := d.conn, d.lost
	d.mu.Unlock()
	if conn == nil {
		return lost
	}
	a := address{
		SLID:     p.SLID,
		DLID:     p.DLID,
		PKey:     p.PKey,
		SL:       p.SL,
		Port:     p.Port,
		Local:    p.Local,
		HopsDone: p.HopsDone,
		QP:       p.QP,
		QKey:     p.QKey,
	}
	d.request = append(addressRecord.append(d.newBody(), &a), p.MAD...)
	header{kind: typePacket}.put(d.request)
	return d.write(conn, d.request)
}
