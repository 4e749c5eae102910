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

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/vishvananda/netlink"

	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/internal/peertest"
)

// Isolated is set in the environment of tests whose network is theirs alone.
const Isolated = "SMAD_TEST_ISOLATED"

var notIsolated error

// Main runs a package's tests again in a new network namespace, which ends with
// them. If it may not make one, it runs them here, and those that need it skip.
func Main(m *testing.M) {
	if os.Getenv(Isolated) != "" {
		os.Exit(m.Run())
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Env = append(os.Environ(), Isolated+"=1")
	again.Stdout = os.Stdout
	again.Stderr = os.Stderr
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	notIsolated = again.Start()
	if notIsolated != nil {
		os.Exit(m.Run())
	}
	_ = again.Wait() // the exit code tells
	os.Exit(again.ProcessState.ExitCode())
}

// NeedNetwork skips a test unless it may make netdevs and load programs.
func NeedNetwork(t testing.TB) {
	t.Helper()
	if os.Getenv(Isolated) == "" {
		peertest.Skip(t, "needs root to make a network namespace: %v", notIsolated)
	}
	if err := features.HaveProgramType(ebpf.SchedCLS); err != nil {
		peertest.Skip(t, "needs to load eBPF programs: %v", err)
	}
}

var veths atomic.Int32

// Veth makes a pair of netdevs with new names, both down, until the test ends.
func Veth(t testing.TB, mtu int) (a, b string) {
	t.Helper()
	n := veths.Add(1)
	a = fmt.Sprint("a", n)
	b = fmt.Sprint("b", n)
	AddVeth(t, a, b, mtu)
	return a, b
}

// AddVeth is Veth with given names.
func AddVeth(t testing.TB, a, b string, mtu int) {
	t.Helper()
	NeedNetwork(t)
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: a, MTU: mtu, TxQLen: -1})
	veth.PeerName = b
	peertest.Must(t, netlink.LinkAdd(veth))
	t.Cleanup(func() {
		if err := netlink.LinkDel(veth); !errors.Is(err, syscall.ENODEV) {
			peertest.Must(t, err)
		}
	})
}

// Link looks a netdev up.
func Link(t testing.TB, name string) netdev.Link {
	t.Helper()
	link, err := netdev.Find(name)
	peertest.Must(t, err)
	return link
}

// SetUp sets a netdev up or down.
func SetUp(t testing.TB, name string, up bool) {
	t.Helper()
	peertest.Must(t, netdev.SetUp(Link(t, name).Index, up))
}

// RemoveFilters does to a netdev what another program's clean-up may.
func RemoveFilters(t testing.TB, name string) {
	t.Helper()
	clsact := netlink.QdiscAttrs{LinkIndex: Link(t, name).Index, Parent: netlink.HANDLE_CLSACT}
	peertest.Must(t, netlink.QdiscDel(&netlink.Clsact{QdiscAttrs: clsact}))
}

// WithoutDescriptors runs step while the process can open nothing. The test must
// not be parallel.
func WithoutDescriptors(t testing.TB, step func()) {
	t.Helper()
	var limit syscall.Rlimit
	peertest.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	peertest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 0, Max: limit.Max}))
	defer func() { peertest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	step()
}

const (
	tapQueueLength = 1024
	longestFrame   = 5000
)

// Tap sends and receives a netdev's frames for a test.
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
	peertest.Must(t, err)
	t.Cleanup(func() { socket.Close() })
	tap := &Tap{Link: Link(t, name), t: t, socket: socket, frames: make(chan []byte, tapQueueLength)}
	peertest.Must(t, socket.Listen(tap.Index, etherType))
	go tap.collect()
	return tap
}

func (tap *Tap) collect() {
	for {
		frame, err := tap.socket.Receive(make([]byte, longestFrame))
		if err != nil {
			return
		}
		select {
		case tap.frames <- frame:
		default: // the test is not reading
		}
	}
}

// Send sends a frame.
func (tap *Tap) Send(frame []byte) {
	tap.t.Helper()
	peertest.Must(tap.t, tap.socket.Send(tap.Index, frame))
}

// Next waits for a frame.
func (tap *Tap) Next() []byte {
	tap.t.Helper()
	return peertest.Await(tap.t, "a frame", tap.frames)
}
