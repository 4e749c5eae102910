package linux_test

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/hw/umad"
	"github.com/smad/smad/internal/peertest"
)

const (
	vendorClass     = 0x30
	vendorOUI       = 0x001405
	ouiOffset       = 36
	vendorAttribute = 0x10
)

func openVendor(t *testing.T, device, peer string) *umad.Transport {
	var gids []attrs.GID
	peertest.Eventually(t, "a link and a GID", func() bool {
		dir := sysfs.Dir(sysfs.Class + "/" + peer)
		port, _ := dir.Port(1)
		gids, _ = dir.GIDs(1)
		return port.State == attrs.Active && len(gids) > 0
	})
	transport, err := umad.Open(umad.Options{Device: device, Vendor: &umad.Vendor{Class: vendorClass, OUI: vendorOUI, Peer: gids[0]}})
	peertest.Must(t, err)
	t.Cleanup(func() { transport.Close() })
	return transport
}

func vendorMAD(method attrs.Method, tid uint64, resend time.Duration) *hw.Packet {
	m := attrs.NewSMP(method, vendorAttribute, 0)
	m.SetClass(vendorClass)
	m.SetTID(tid)
	binary.BigEndian.PutUint32(m[ouiOffset:], vendorOUI)
	return &hw.Packet{MAD: m, Port: 1, Resend: resend}
}

func wantMAD(t *testing.T, from *umad.Transport, method attrs.Method, tid uint32) *hw.Packet {
	t.Helper()
	p := new(hw.Packet)
	for {
		ok, err := from.Receive(p)
		peertest.Must(t, err)
		if ok {
			break
		}
		peertest.Await(t, "a MAD", from.Ready())
	}
	if p.MAD.Method() != method || uint32(p.MAD.TID()) != tid {
		t.Fatalf("received %v, want %v with TID %d", p.MAD, method, tid)
	}
	return p
}

func TestInGuestUmadOnQP1(t *testing.T) {
	addRXEPair(t, "a", "b")
	if _, err := umad.Open(umad.Options{Device: "rxe-a"}); !errors.Is(err, umad.ErrNoQP0) {
		t.Errorf("registering for SMPs on RoCE gave %v", err)
	}
	a := openVendor(t, "rxe-a", "rxe-b")
	b := openVendor(t, "rxe-b", "rxe-a")
	respond := func(p *hw.Packet, method attrs.Method) {
		p.MAD.SetMethod(method)
		peertest.Must(t, b.Send(p))
	}

	peertest.Must(t, a.Send(vendorMAD(attrs.MethodGet, 1, time.Minute)))
	respond(wantMAD(t, b, attrs.MethodGet, 1), attrs.MethodGetResp)
	wantMAD(t, a, attrs.MethodGetResp, 1)

	// The kernel refuses a TID again until it has timed the first out.
	peertest.Must(t, a.Send(vendorMAD(attrs.MethodGet, 2, 2*time.Second)))
	peertest.Must(t, a.Send(vendorMAD(attrs.MethodGet, 2, time.Minute)))
	wantMAD(t, b, attrs.MethodGet, 2)
	var again hw.Packet
	peertest.Eventually(t, "the request to be sent again", func() bool {
		if ok, err := a.Receive(&again); ok || err != nil {
			t.Fatalf("the time-out came up as %v, %v", again.MAD, err)
		}
		ok, _ := b.Receive(&again)
		return ok
	})
	respond(&again, attrs.MethodGetResp)
	wantMAD(t, a, attrs.MethodGetResp, 2)

	// b has not registered for traps, but knows the upper half of a's TIDs.
	peertest.Must(t, a.Send(vendorMAD(attrs.MethodTrap, 3, time.Minute)))
	again.MAD.SetTID(again.MAD.TID() + 1)
	respond(&again, attrs.MethodTrapRepress)
	wantMAD(t, a, attrs.MethodTrapRepress, 3)

	peertest.Must(t, netlink.RdmaLinkDel("rxe-a"))
	if _, err := a.Receive(&again); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a removed device gave %v", err)
	}
}

// uio_pci_generic masks each interrupt, so a second shows that it was unmasked.
func TestInGuestUIOInterrupt(t *testing.T) {
	needGuest(t)
	const raise, acknowledge = 0x60, 0x64 // the device's registers
	peertest.Must(t, os.WriteFile("/sys/bus/pci/drivers/uio_pci_generic/new_id", []byte("1234 11e8"), 0))
	file, err := os.OpenFile(edu+"/resource0", os.O_RDWR, 0)
	peertest.Must(t, err)
	defer file.Close()
	bar, err := syscall.Mmap(int(file.Fd()), 0, 4096, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	peertest.Must(t, err)
	device, err := regs.Open(regs.Options{Window: ivshmem + "/resource2", Interrupt: "/dev/uio0", StateFile: regsState, Timeout: 5 * time.Second})
	peertest.Must(t, err)
	defer device.Close()
	interrupts := func() string {
		count, err := os.ReadFile("/sys/class/uio/uio0/event")
		peertest.Must(t, err)
		return string(count)
	}
	for range 3 {
		before := interrupts()
		*(*uint32)(unsafe.Pointer(&bar[raise])) = 1
		peertest.Eventually(t, "another interrupt", func() bool {
			device.NextEvent()
			return interrupts() != before
		})
		*(*uint32)(unsafe.Pointer(&bar[acknowledge])) = 1
	}
}
