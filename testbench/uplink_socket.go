package testbench

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/cablemsg"
	"github.com/smad/smad/internal/sock"
	"github.com/smad/smad/testbench/internal/fabric"
)

// UplinkSocket cables a free port to whichever process connects to a Unix socket,
// as package hw/cable does. A path that starts with @ is an abstract name. It needs
// the RealTime option.
func (b *Bench) UplinkSocket(node string, port attrs.PortNum, path string) error {
	return b.plugUplink(node, port, func(p *fabric.Port) error {
		listener, err := sock.Listen(path)
		if err != nil {
			return err
		}
		w := &socketWire{port: p, log: b.service.options.Log.With("cable", path)}
		ctx, cancel := context.WithCancel(context.Background())
		var server sync.WaitGroup
		// A cable has one far end, so a second process waits until the first has gone.
		server.Go(func() {
			sock.AcceptAll(listener.AcceptUnix, func(socket *net.UnixConn) { w.serve(ctx, socket) })
		})
		b.service.closers = append(b.service.closers, func() {
			_ = listener.Close() // nothing is lost if the path stays
			cancel()
			server.Wait()
		})
		return p.Plug(w)
	})
}

// socketWire implements fabric.Wire and fabric.Trainer.
type socketWire struct {
	port *fabric.Port
	log  *slog.Logger

	// Under the fabric's lock:
	conn  *cablemsg.Conn // nil until the far end has made an offer
	offer cablemsg.Training
}

func (w *socketWire) serve(ctx context.Context, socket *net.UnixConn) {
	defer socket.Close()
	if !sock.Trusted(socket) {
		return
	}
	stopWatching := context.AfterFunc(ctx, func() { socket.Close() })
	defer stopWatching()
	conn, err := cablemsg.Greet(socket)
	if err == nil {
		err = w.receive(conn)
		w.port.Node.Fabric.Do(w.unplug)
		conn.Close()
	}
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	if !hungUp && ctx.Err() == nil {
		w.log.Warn("the cable's far end was cut off", "err", err)
	}
}

func (w *socketWire) receive(conn *cablemsg.Conn) error {
	f := w.port.Node.Fabric
	var m cablemsg.Message
	for {
		err := conn.Receive(&m)
		switch {
		case errors.Is(err, cablemsg.ErrDamaged):
			f.Do(w.port.ReceiveDamaged)
		case err != nil:
			return err
		case m.Type == cablemsg.Offer:
			f.Do(func() { w.takeOffer(conn, m.Training) })
		case m.Type == cablemsg.Packet:
			packet := fabric.FromDatagram(&m.Datagram)
			f.Do(func() { w.port.Receive(packet) })
		}
	}
}

func (w *socketWire) unplug() {
	w.conn = nil
	w.port.CarrierChanged()
}

func (w *socketWire) takeOffer(conn *cablemsg.Conn, offer cablemsg.Training) {
	w.unplug()
	w.conn = conn
	w.offer = offer
	w.port.CarrierChanged()
}

func (w *socketWire) send(m *cablemsg.Message) {
	if w.conn != nil {
		w.conn.Send(m)
	}
}

func (w *socketWire) Transmit(p *fabric.Packet) {
	w.send(&cablemsg.Message{Type: cablemsg.Packet, Datagram: p.Datagram()})
}

func (w *socketWire) Carrier() bool { return w.conn != nil }

// SetEnabled has nothing to add to LinkDown.
func (w *socketWire) SetEnabled(bool) {}

func (w *socketWire) Partner() hw.Port {
	far := hw.Port{Phys: attrs.Disabled}
	if w.offer.Phys == attrs.Polling || w.offer.Phys == attrs.Sleep {
		far.Phys = w.offer.Phys
	}
	far.WidthEnabled = w.offer.Width
	far.SpeedEnabled = w.offer.Speed
	return far
}

func (w *socketWire) LinkUp(width attrs.Width, speed attrs.Speed) {
	up := cablemsg.Training{Serial: w.offer.Serial, Phys: attrs.LinkUp, Width: width, Speed: speed}
	w.send(&cablemsg.Message{Type: cablemsg.Up, Training: up})
}

func (w *socketWire) LinkDown() {
	w.send(&cablemsg.Message{Type: cablemsg.Down, Training: cablemsg.Training{Serial: w.offer.Serial}})
}
