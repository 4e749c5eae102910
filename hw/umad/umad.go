// Package umad carries an InfiniBand adapter's SMPs through the kernel's
// /dev/infiniband/umadN files. That needs a driver that passes SMPs up: the
// firmware or the driver of a stock adapter answers them itself.
//
// The kernel steps directed routes, so every packet has HopsDone set. It does
// not tell which LID a packet was sent to, so a DLID holds only the path bits.
// It answers class versions other than 1 by itself, with status 0x000c.
package umad

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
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
	// Device is a name under /sys/class/infiniband. All its ports are served.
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

// Transport implements hw.Transport.
type Transport struct {
	ports    []*port
	next     int // the port that Receive tries first
	ready    wake.Bell
	watchers sync.WaitGroup
}

// Open registers for requests on each port of a device, and makes sure that
// SMPs do come up.
func Open(o Options) (*Transport, error) {
	files, err := findFiles(o.Device)
	if err != nil {
		return nil, err
	}
	t := &Transport{ready: wake.NewBell()}
	for _, f := range files {
		p, err := openPort(o, f)
		if err != nil {
			t.Close()
			return nil, fmt.Errorf("%s port %d: %w", o.Device, f.port, err)
		}
		t.ports = append(t.ports, p)
		t.watchers.Go(func() { p.watch(t.ready) })
	}
	return t, nil
}

// deviceFile is the umad file of a port.
type deviceFile struct {
	path string
	port attrs.PortNum
}

func findFiles(device string) (files []deviceFile, err error) {
	const class = "/sys/class/infiniband_mad"
	entries, err := os.ReadDir(class)
	if err != nil {
		return nil, fmt.Errorf("is the ib_umad module loaded? %w", err)
	}
	line := func(entry, name string) string {
		text, _ := os.ReadFile(filepath.Join(class, entry, name)) // its device may just have gone
		return strings.TrimSpace(string(text))
	}
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "umad") || line(name, "ibdev") != device {
			continue
		}
		if port, err := strconv.ParseUint(line(name, "port"), 10, 8); err == nil {
			files = append(files, deviceFile{filepath.Join("/dev/infiniband", name), attrs.PortNum(port)})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no umad file in %s belongs to a device %q", class, device)
	}
	return files, nil
}

// Close unregisters, and closes the files.
func (t *Transport) Close() (err error) {
	for _, p := range t.ports {
		err = errors.Join(err, p.close())
	}
	t.watchers.Wait()
	return err
}

// Ready implements hw.Notifier.
func (t *Transport) Ready() <-chan struct{} { return t.ready }

// Receive implements hw.Transport. The ports take turns. Once the device has
// been removed, the error matches net.ErrClosed.
func (t *Transport) Receive(packet *hw.Packet) (bool, error) {
	for range t.ports {
		p := t.ports[t.next]
		t.next = (t.next + 1) % len(t.ports)
		if received, err := p.receive(packet); received || err != nil {
			return received, err
		}
	}
	return false, nil
}

// Send implements hw.Transport. The kernel replaces the upper half of a
// request's TID, and passes its response up only within packet.Resend.
func (t *Transport) Send(packet *hw.Packet) error {
	for _, p := range t.ports {
		if p.number == packet.Port {
			return p.send(packet)
		}
	}
	return fmt.Errorf("port %d has no umad file", packet.Port)
}
