// Package rxe makes a soft-RoCE device a managed adapter. Its identity, link
// and GIDs are the kernel's; what a manager sets is kept here. rxe has no QP 0,
// so an eBPF program on its netdev hands the SMPs over.
package rxe

//go:generate ../internal/tc/generate.sh tap.c

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync/atomic"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/closers"
)

// port is the one port that an rxe device has.
const port = 1

// respTimeValue promises a reply within about a second.
const respTimeValue = 18

// Config says which device to serve, and for whom.
type Config struct {
	// Device is the RDMA device's name, such as "rxe0".
	Device string
	// Peers are the addresses that SMPs may come from. The default is fe80::/10.
	Peers []netip.Prefix
	// AllowDisable lets a manager that disables the port set the netdev down.
	AllowDisable bool
	// StateFile, if set, keeps the manager's settings until the host reboots.
	StateFile string
	// KeepKeys keeps the M_Key and P_Key table in it for longer still.
	KeepKeys bool
	// Log is told when the device goes and returns. The default is slog.Default().
	Log *slog.Logger
}

// Device implements hw.Device, hw.Counting, hw.Transport and hw.GeneralServices.
// Like any device, it is for one goroutine at a time.
type Device struct {
	config   Config
	held     *state.Device // what a manager has set, and the events
	observer *observer
	ready    wake.Signal
	closers  closers.List

	objects bpfObjects
	rings   tc.Rings

	view       *view // the one that held agrees with
	retrain    bool  // a command has dropped the link since
	qkeySearch qkeySearch

	socket     *netdev.Socket
	received   tc.Record
	frame      []byte // to send
	asker      route
	askedToSet bool // the SMP in hand is a Set of PortInfo
	manager    route

	malformed    atomic.Uint64
	wrongAddress atomic.Uint64
	wrongPeer    atomic.Uint64
	kernelCounts map[hw.CounterKind]kernelCount
}

// Open attaches to a device. It must exist now, but may go and return later.
func Open(c Config) (*Device, error) {
	c.Log = cmp.Or(c.Log, slog.Default())
	if len(c.Peers) == 0 {
		c.Peers = []netip.Prefix{netip.MustParsePrefix("fe80::/10")}
	}
	d := &Device{config: c, ready: wake.NewSignal(), kernelCounts: map[hw.CounterKind]kernelCount{}}
	if err := d.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("RDMA device %q: %w", c.Device, err), d.Close())
	}
	return d, nil
}

func (d *Device) open() error {
	_, err := findParent(d.config.Device)
	if err != nil {
		return err
	}
	if err := loadBpfObjects(&d.objects, nil); err != nil {
		return tc.Explain("loading the eBPF program", err)
	}
	d.closers.Add(&d.objects)
	if err := d.openTransport(); err != nil {
		return err
	}
	d.observer, err = observe(d.config, d.objects.Tap, d.ready.Notify)
	if err != nil {
		return err
	}
	d.closers.Add(d.observer)
	d.view = d.observer.latest.Load()
	if err := d.openState(); err != nil {
		return err
	}
	d.held.UpdatePort(port, func(p *hw.Port) {
		p.PKeyViolations = d.view.port.badPKeys
		p.QKeyViolations = d.view.port.badQKeys
		d.followEnable(p)
	})
	return d.follow(d.view)
}

// openState powers the held device on, and loads what a manager had set.
func (d *Device) openState() error {
	info := hw.Info{
		Type:          attrs.CA,
		NumPorts:      port,
		VendorID:      d.view.vendor.id,
		DeviceID:      d.view.vendor.part,
		Revision:      d.view.vendor.revision,
		Features:      hw.MellanoxPortInfo, // which shows FDR10
		RespTimeValue: respTimeValue,
		GUIDCap:       1,
		PartitionCap:  1,
	}
	base := mem.New(info, d.view.node.GUID)
	base.UpdatePort(port, d.view.describe)
	base.ResetPort(port)
	epoch, err := state.BootID()
	if err != nil {
		return err
	}
	d.held, err = state.Open(base, state.Options{Path: d.config.StateFile, KeepKeys: d.config.KeepKeys, Epoch: epoch})
	return d.closers.Keep(d.held, err)
}

// Close detaches everything from the netdev.
func (d *Device) Close() error { return d.closers.Close() }

// Ready implements hw.Notifier.
func (d *Device) Ready() <-chan struct{} { return d.ready }
