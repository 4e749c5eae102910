// Package rig gives the tests of the Linux devices a network of their own.
package rig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/vishvananda/netlink"

	"github.com/smad/smad/hw/internal/netdev"
)

// Isolated is set in the environment of tests whose network is theirs alone.
const Isolated = "SMAD_TEST_ISOLATED"

// Patience is how long a test waits for something that must happen.
const Patience = 60 * time.Second

var notIsolated error

// Main runs a package's tests again in a new network namespace, which ends with
// them. If it may not make one, it runs them here, and those that need it skip.
func Main(m *testing.M) {
	if os.Getenv(Isolated) != "" {
		os.Exit(m.Run())
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Env, again.Stdout, again.Stderr = append(os.Environ(), Isolated+"=1"), os.Stdout, os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if notIsolated = again.Start(); notIsolated != nil {
		os.Exit(m.Run())
	}
	_ = again.Wait() // the exit code tells
	os.Exit(again.ProcessState.ExitCode())
}

// Skip skips a test that cannot run here, but fails it in CI.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// NeedNetwork skips a test unless it may make netdevs and load programs.
func NeedNetwork(t testing.TB) {
	t.Helper()
	if os.Getenv(Isolated) == "" {
		Skip(t, "needs root to make a network namespace: %v", notIsolated)
	}
	if err := features.HaveProgramType(ebpf.SchedCLS); err != nil {
		Skip(t, "needs to load eBPF programs: %v", err)
	}
}

// Must ends a test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done returns true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(Patience); !done(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

var veths atomic.Int32

// Veth makes a pair of netdevs with new names, both down, until the test ends.
func Veth(t testing.TB, mtu int) (a, b string) {
	t.Helper()
	n := veths.Add(1)
	a, b = fmt.Sprint("a", n), fmt.Sprint("b", n)
	AddVeth(t, a, b, mtu)
	return a, b
}

// AddVeth is Veth with given names.
func AddVeth(t testing.TB, a, b string, mtu int) {
	t.Helper()
	NeedNetwork(t)
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: a, MTU: mtu, TxQLen: -1})
	veth.PeerName = b
	Must(t, netlink.LinkAdd(veth))
	t.Cleanup(func() {
		if err := netlink.LinkDel(veth); !errors.Is(err, syscall.ENODEV) {
			Must(t, err)
		}
	})
}

// Link looks a netdev up.
func Link(t testing.TB, name string) netdev.Link {
	t.Helper()
	link, err := netdev.Find(name)
	Must(t, err)
	return link
}

// SetUp sets a netdev up or down.
func SetUp(t testing.TB, name string, up bool) {
	t.Helper()
	Must(t, netdev.SetUp(Link(t, name).Index, up))
}

// Tap is a test's hand on a netdev.
type Tap struct {
	netdev.Link
	t      testing.TB
	socket *netdev.Socket
	frames chan []byte
}

// OpenTap sets a netdev up, and collects its frames of one type.
func OpenTap(t testing.TB, name string, etherType uint16) *Tap {
	t.Helper()
	SetUp(t, name, true)
	socket, err := netdev.OpenSocket()
	Must(t, err)
	t.Cleanup(func() { socket.Close() })
	tap := &Tap{Link: Link(t, name), t: t, socket: socket, frames: make(chan []byte, 1024)}
	Must(t, socket.Listen(tap.Index, etherType))
	go func() {
		for {
			frame, err := socket.Receive(make([]byte, 5000))
			if err != nil {
				return
			}
			select {
			case tap.frames <- frame:
			default:
			}
		}
	}()
	return tap
}

// Send sends a frame.
func (tap *Tap) Send(frame []byte) {
	tap.t.Helper()
	Must(tap.t, tap.socket.Send(tap.Index, frame))
}

// Next waits for a frame.
func (tap *Tap) Next() []byte {
	tap.t.Helper()
	select {
	case frame := <-tap.frames:
		return frame
	case <-time.After(Patience):
		tap.t.Fatal("no frame came")
		return nil
	}
}
