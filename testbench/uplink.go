package testbench

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/uplink"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Uplink cables a free port to a netdev, behind which is a soft switch's port
// or, with roce, an rxe device. It needs the RealTime option.
func (b *Bench) Uplink(node string, port attrs.PortNum, netdev string, roce bool) error {
	return b.plugUplink(node, port, func(p *fabric.Port) error {
		w := &netdevWire{port: p, roce: roce, log: b.service.options.Log.With("netdev", netdev)}
		var err error
		w.Cable, err = uplink.Open(uplink.Config{Netdev: netdev, RoCE: roce, Receive: w.receive, CarrierChanged: w.carrierChanged})
		if err != nil {
			return err
		}
		b.service.closers = append(b.service.closers, w.close)
		p.Update(w.limit)
		return p.Plug(w)
	})
}

// plugUplink finds a free port, and calls plug under the fabric's lock. So a
// cable's goroutines wait until it is plugged in.
func (b *Bench) plugUplink(node string, port attrs.PortNum, plug func(*fabric.Port) error) error {
	if !b.service.options.RealTime {
		return errors.New("an uplink needs the RealTime option")
	}
	if b.service.options.OmniPath {
		return errors.New("an uplink carries only InfiniBand")
	}
	var err error
	b.fabric.Do(func() {
		var p *fabric.Port
		p, err = b.freePort(node, port)
		if err == nil {
			err = plug(p)
		}
	})
	return err
}

func (b *Bench) freePort(node string, port attrs.PortNum) (*fabric.Port, error) {
	n, _, err := b.fabric.Find(node)
	if err != nil {
		return nil, err
	}
	p := n.Port(port)
	if p == nil {
		return nil, fmt.Errorf("%q has no port %d", n.ID, port)
	}
	return p, p.CheckFree()
}

// netdevWire implements fabric.Wire.
type netdevWire struct {
	*uplink.Cable
	port    *fabric.Port
	roce    bool
	log     *slog.Logger
	failing bool
}

// limit makes the port claim no more than its cable carries. A manager would
// otherwise have to bounce the link to lower its MTU and VLs.
func (w *netdevWire) limit(p *hw.Port) {
	p.MTUCap = min(p.MTUCap, w.MTU())
	p.NeighborMTU = p.MTUCap
	p.VLCap = attrs.VLs1
	p.OperationalVLs = attrs.VLs1
	if w.roce {
		return
	}
	// A soft switch's nominal rate.
	p.WidthSupported = attrs.Width4x
	p.WidthEnabled = attrs.Width4x
	p.SpeedSupported = attrs.SDR
	p.SpeedEnabled = attrs.SDR
}

func (w *netdevWire) Transmit(p *fabric.Packet) {
	d := p.Datagram()
	w.check(w.Send(&d))
}

func (w *netdevWire) SetEnabled(on bool) { w.check(w.Cable.SetEnabled(on)) }

// check logs the first of a run of errors.
func (w *netdevWire) check(err error) {
	if err != nil && !w.failing {
		w.log.Error("the uplink failed", "err", err)
	}
	w.failing = err != nil
}

func (w *netdevWire) receive(d *attrs.Datagram) {
	p := fabric.FromDatagram(d)
	w.do(func() { w.port.Receive(p) })
}

func (w *netdevWire) carrierChanged() { w.do(w.port.CarrierChanged) }

// do runs fn under the fabric's lock, unless opening the cable failed.
func (w *netdevWire) do(fn func()) {
	w.port.Node.Fabric.Do(func() {
		if w.Cable != nil {
			fn()
		}
	})
}

func (w *netdevWire) close() {
	if dropped := w.Dropped(); dropped > 0 {
		w.log.Warn("the uplink dropped frames that held no sound datagram", "count", dropped)
	}
	if err := w.Close(); err != nil {
		w.log.Error("closing the uplink", "err", err)
	}
}
