// Package umad carries an InfiniBand adapter's SMPs through the kernel's
// /dev/infiniband/umadN files. That needs a driver that passes SMPs up: the
// firmware or the driver of a stock adapter answers them itself.
//
// The kernel steps directed routes, so every packet has HopsDone set. It does
// not tell which LID a packet was sent to, so a DLID holds only the path bits.
// It answers class versions other than 1 by itself, with status 0x000c.
package umad

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/umadfile"
)

// The reasons why a port cannot be served.
var (
	ErrAnsweredBelow = errors.New("the adapter's firmware or driver answers SMPs itself, so none would reach smad; " +
		"this needs a driver that passes SMPs up")
	ErrManager = errors.New("a subnet manager holds the port, and the kernel gives Get and Set to only one program; " +
		"run the manager on another port")
	ErrTaken  = errors.New("another program, such as a second smad, has registered for Get and Set on the port")
	ErrNoQP0  = errors.New("the port has no QP 0, as with RoCE, so no SMP can reach it")
	ErrSwitch = errors.New("the kernel's umad cannot choose the port by which a switch replies; use the register mailbox")
)

// Options says what to open.
type Options struct {
	// Device is a name under /sys/class/infiniband. All its ports are served
	// that have a QP 0.
	Device string
	// Vendor, if set, carries a vendor class on QP 1 in place of SMPs.
	Vendor *Vendor
}

// Vendor is a vendor class, version 1. It goes through the same code in the
// kernel as SMPs do, and works on ports that have no QP 0.
type Vendor struct {
	Class attrs.Class
	OUI   uint32    // for classes 0x30 to 0x4f, whose MADs must carry it too
	Peer  attrs.GID // where every packet goes, on a port that has no LIDs
}

// Transport implements hw.Transport and hw.GeneralServices.
type Transport struct {
	device   string
	nodes    []umadfile.File // of the ports that are served
	smps     queues
	general  queues
	ready    wake.Signal
	watchers sync.WaitGroup
}

// queues is a file for each port.
type queues struct {
	files []*file
	next  int // the one that receive tries first
}

// Open is OpenContext with a context that never ends.
func Open(o Options) (*Transport, error) { return OpenContext(context.Background(), o) }

// OpenContext registers for requests on each port of a device, and makes sure
// that SMPs do come up. That takes seconds if they do not, unless ctx ends.
func OpenContext(ctx context.Context, o Options) (*Transport, error) {
	nodes, err := findNodes(o.Device)
	if err != nil {
		return nil, err
	}
	t := &Transport{device: o.Device, ready: wake.NewSignal()}
	for i, node := range nodes {
		err := t.openPort(ctx, node, o.Vendor)
		// An adapter may run some of its ports as Ethernet.
		othersMayServe := len(t.nodes) > 0 || i < len(nodes)-1
		if errors.Is(err, ErrNoQP0) && othersMayServe {
			continue
		}
		if err != nil {
			return nil, errors.Join(t.onPort(node.Port, err), t.Close())
		}
		t.nodes = append(t.nodes, node)
	}
	return t, nil
}

func (t *Transport) onPort(n attrs.PortNum, err error) error {
	return fmt.Errorf("%s port %d: %w", t.device, n, err)
}

func (t *Transport) openPort(ctx context.Context, node umadfile.File, vendor *Vendor) error {
	f, err := openFile(node)
	if err != nil {
		return err
	}
	if vendor == nil {
		err = f.becomeAgent(ctx, sysfs.Dir(filepath.Join(sysfs.Class, t.device)))
	} else {
		f.vendor = new(*vendor)
		err = f.register(umadfile.Registration{Class: vendor.Class, ClassVersion: 1, Methods: allMethods, OUI: vendor.OUI})
	}
	if err != nil {
		return errors.Join(err, f.close())
	}
	t.add(&t.smps, f)
	return nil
}

func (t *Transport) add(q *queues, f *file) {
	q.files = append(q.files, f)
	t.watchers.Go(func() { f.watch(t.ready.Notify) })
}

// Register has ReceiveGeneral return each Get and Set of a class on QP 1. Classes
// 0x30 to 0x4f need an OUI. It is for the goroutine that receives.
//
// It takes nothing from others. A port on which the kernel or a program holds the
// class is passed over, and what a driver answers itself never comes up.
func (t *Transport) Register(class attrs.Class, version uint8, oui uint32) error {
	getAndSet := [2]uint64{1<<attrs.MethodGet | 1<<attrs.MethodSet}
	for i, node := range t.nodes {
		if i == len(t.general.files) {
			f, err := openFile(node)
			if err != nil {
				return t.onPort(node.Port, err)
			}
			t.add(&t.general, f)
		}
		err := t.general.files[i].register(umadfile.Registration{Class: class, ClassVersion: version, Methods: getAndSet, OUI: oui})
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return t.onPort(node.Port, err)
		}
	}
	return nil
}

func findNodes(device string) ([]umadfile.File, error) {
	nodes, err := umadfile.List()
	if err != nil {
		return nil, err
	}
	nodes = slices.DeleteFunc(nodes, func(node umadfile.File) bool { return node.Device != device })
	if len(nodes) == 0 {
		return nil, fmt.Errorf("no umad file in /sys/class/infiniband_mad belongs to a device %q", device)
	}
	return nodes, nil
}

// Close unregisters, and closes the files.
func (t *Transport) Close() error {
	var err error
	for _, f := range slices.Concat(t.smps.files, t.general.files) {
		err = errors.Join(err, f.close())
	}
	t.watchers.Wait()
	return err
}

// Ready implements hw.Notifier.
func (t *Transport) Ready() <-chan struct{} { return t.ready }

// Receive implements hw.Transport. Once the device has been removed, the error
// matches net.ErrClosed.
func (t *Transport) Receive(p *hw.Packet) (bool, error) { return t.smps.receive(p) }

// ReceiveGeneral implements hw.GeneralServices, for the classes given to Register.
func (t *Transport) ReceiveGeneral(p *hw.Packet) (bool, error) { return t.general.receive(p) }

// receive lets the ports take turns.
func (q *queues) receive(p *hw.Packet) (bool, error) {
	for range q.files {
		f := q.files[q.next]
		q.next = (q.next + 1) % len(q.files)
		received, err := f.receive(p)
		if received || err != nil {
			return received, err
		}
	}
	return false, nil
}

// Send implements hw.Transport. The kernel replaces the upper half of a
// request's TID, and passes its response up only within p.Resend.
func (t *Transport) Send(p *hw.Packet) error {
	if len(p.MAD) != attrs.MADSize {
		return fmt.Errorf("a MAD of %d bytes is not InfiniBand's", len(p.MAD))
	}
	for _, files := range [][]*file{t.smps.files, t.general.files} {
		for _, f := range files {
			if f.port == p.Port && f.carries(p.MAD.Class()) {
				return f.send(p)
			}
		}
	}
	return fmt.Errorf("port %d has no umad file for class %v", p.Port, p.MAD.Class())
}
