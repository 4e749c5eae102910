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

// Device implements hw.Device and hw.Transport. Like any device, it is for one
// goroutine at a time.
type Device struct {
	config        Config
	held          *state.Device
	objects       bpfObjects
	smps, badKeys *tc.Ring
	socket        *netdev.Socket
	observer      *observer
	closers       closers.List
	bell          wake.Bell

	view    *view // the one that held agrees with
	retrain bool  // a command has dropped the link since
	blame   blame

	asker, manager route
	askedToSet     bool // the SMP in hand is a Set of PortInfo
	frame          []byte

	malformed, wrongAddress, wrongPeer atomic.Uint64
}

// Open attaches to a device. It must exist now, but may go and return later.
func Open(c Config) (*Device, error) {
	c.Log = cmp.Or(c.Log, slog.Default())
	if len(c.Peers) == 0 {
		c.Peers = []netip.Prefix{netip.MustParsePrefix("fe80::/10")}
	}
	d := &Device{config: c, bell: wake.NewBell()}
	if err := d.open(); err != nil {
		return nil, errors.Join(fmt.Errorf("RDMA device %q: %w", c.Device, err), d.Close())
	}
	return d, nil
}

func (d *Device) open() (err error) {
	if _, err := findParent(d.config.Device); err != nil {
		return err
	}
	if err := d.closers.Keep(&d.objects, loadBpfObjects(&d.objects, nil)); err != nil {
		return tc.Explain("loading the eBPF program", err)
	}
	if d.socket, err = netdev.OpenSocket(); d.closers.Keep(d.socket, err) != nil {
		return err
	}
	if d.smps, err = tc.OpenRing(d.objects.Smps, d.bell); d.closers.Keep(d.smps, err) != nil {
		return err
	}
	if d.badKeys, err = tc.OpenRing(d.objects.BadKeys, d.bell); d.closers.Keep(d.badKeys, err) != nil {
		return err
	}
	if d.observer, err = observe(d.config, d.objects.Tap, d.bell); d.closers.Keep(d.observer, err) != nil {
		return err
	}
	v := d.observer.latest.Load()
	base := mem.New(hw.Info{
		Type: attrs.CA, NumPorts: port, VendorID: v.vendor.id, DeviceID: v.vendor.part, Revision: v.vendor.revision,
		Features: hw.MellanoxPortInfo, RespTimeValue: 18, GUIDCap: 1, PartitionCap: 1, // the feature shows FDR10
	}, v.node.GUID)
	base.UpdatePort(port, v.describe)
	base.ResetPort(port)
	options := state.Options{Path: d.config.StateFile, KeepKeys: d.config.KeepKeys}
	if options.Epoch, err = state.BootID(); err != nil {
		return err
	}
	if d.held, err = state.Open(base, options); d.closers.Keep(d.held, err) != nil {
		return err
	}
	d.view = v
	d.held.UpdatePort(port, func(p *hw.Port) { p.PKeyViolations, p.QKeyViolations = v.badPKeys, v.badQKeys })
	return d.follow(v, true)
}

// Close detaches everything from the netdev.
func (d *Device) Close() error { return d.closers.Close() }

// Ready implements hw.Notifier.
func (d *Device) Ready() <-chan struct{} { return d.bell }

// Counters is how many packets for QP 0 were dropped, by cause.
type Counters struct {
	Malformed    uint64 // short, not an SMP, or with a wrong ICRC
	WrongAddress uint64 // for another IP address or LID
	WrongPeer    uint64 // not from one of Config.Peers
	Overrun      uint64 // too many waited for the agent
}

// Counters reads the counters. Any goroutine may call it.
func (d *Device) Counters() (Counters, error) {
	sum := Counters{Malformed: d.malformed.Load(), WrongAddress: d.wrongAddress.Load(), WrongPeer: d.wrongPeer.Load()}
	var perCPU []bpfTally
	err := d.objects.Tally.Lookup(uint32(0), &perCPU)
	for _, t := range perCPU {
		sum.Malformed += t.Malformed
		sum.Overrun += t.Overrun
	}
	return sum, err
}
