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
	n, _, err := b.fabric.Lookup(node)
	switch o := b.service.options; {
	case err != nil:
		return err
	case !o.RealTime:
		return errors.New("an uplink needs the RealTime option")
	case o.OmniPath:
		return errors.New("an uplink carries only InfiniBand")
	case n.Port(port) == nil:
		return fmt.Errorf("%q has no port %d", n.ID, port)
	}
	w := &wire{port: n.Port(port), log: b.service.options.Log.With("netdev", netdev)}
	b.fabric.Do(func() { // the cable's goroutines wait until it is plugged in
		if err = w.port.CheckFree(); err != nil {
			return
		}
		w.Cable, err = uplink.Open(uplink.Config{Netdev: netdev, RoCE: roce, Receive: w.receive, CarrierChanged: w.carrierChanged})
		if err != nil {
			return
		}
		b.service.closers = append(b.service.closers, w.close)
		w.port.Update(func(p *hw.Port) { w.limit(p, roce) })
		err = w.port.Plug(w)
	})
	return err
}

// wire implements fabric.Wire.
type wire struct {
	*uplink.Cable
	port    *fabric.Port
	log     *slog.Logger
	failing bool
}

// limit makes the port claim no more than its cable carries. A manager would
// otherwise have to bounce the link to lower its MTU and VLs.
func (w *wire) limit(p *hw.Port, roce bool) {
	p.MTUCap, p.VLCap = min(p.MTUCap, w.MTU()), attrs.VLs1
	p.NeighborMTU, p.OperationalVLs = p.MTUCap, p.VLCap
	if !roce { // a soft switch's nominal rate
		p.WidthSupported, p.WidthEnabled, p.SpeedSupported, p.SpeedEnabled = attrs.Width4x, attrs.Width4x, attrs.SDR, attrs.SDR
	}
}

func (w *wire) Transmit(p *fabric.Packet) {
	d := p.Datagram()
	w.check(w.Send(&d))
}

func (w *wire) SetEnabled(on bool) { w.check(w.Cable.SetEnabled(on)) }

// check logs the first of a run of errors.
func (w *wire) check(err error) {
	if err != nil && !w.failing {
		w.log.Error("the uplink failed", "err", err)
	}
	w.failing = err != nil
}

func (w *wire) receive(d *attrs.Datagram) {
	p := &fabric.Packet{SourceQP: d.SourceQP, DestQP: d.DestQP, QKey: d.QKey}
	p.SLID, p.DLID, p.PKey, p.SL = d.SLID, d.DLID, d.PKey, d.SL
	if m := attrs.MAD(d.Payload); d.DestQP <= 1 && m.Valid() {
		p.MAD = m
		p = p.Clone()
	}
	w.do(func() { w.port.Receive(p) })
}

func (w *wire) carrierChanged() { w.do(w.port.CarrierChanged) }

// do runs fn under the fabric's lock, unless opening the cable failed.
func (w *wire) do(fn func()) {
	w.port.Node.Fabric.Do(func() {
		if w.Cable != nil {
			fn()
		}
	})
}

func (w *wire) close() {
	if dropped := w.Dropped(); dropped > 0 {
		w.log.Warn("the uplink dropped frames that held no sound datagram", "count", dropped)
	}
	if err := w.Close(); err != nil {
		w.log.Error("closing the uplink", "err", err)
	}
}
