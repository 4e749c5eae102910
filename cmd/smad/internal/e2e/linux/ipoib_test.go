package linux_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/internal/peertest"
)

// triangle has a direct cable between L0 and L1, and a longer way by L2.
const triangle = `
caguid=0x10
Hca 1 "H0"
[1] "L0"[1]

caguid=0x20
Hca 1 "H1"
[1] "L0"[2]

caguid=0x30
Hca 1 "H2"
[1] "L1"[1]

Switch 4 "L0"
[1] "H0"[1]
[2] "H1"[1]
[3] "L1"[3]
[4] "L2"[1]

Switch 4 "L1"
[1] "H2"[1]
[3] "L0"[3]
[4] "L2"[2]

Switch 2 "L2"
[1] "L0"[4]
[2] "L1"[4]
`

// H0 is a stranger to the partition blue.
const (
	bluePKey   = 0x8001
	partitions = "Default=0x7fff,ipoib: ALL=full;\nblue=0x1,ipoib: 0x21=full, 0x31=full;\n"
)

// host is an attached node whose IPoIB netdevs are in a network namespace of its own.
type host struct {
	*adapter
	t      *testing.T
	number int
	calls  chan func()
}

func newHost(t *testing.T, s *peertest.Sim, number int) *host {
	h := &host{adapter: attach(t, s, fmt.Sprint("H", number)), t: t, number: number, calls: make(chan func())}
	go h.serveCalls()
	t.Cleanup(func() { close(h.calls) })
	var thread int
	h.must(func() error {
		thread = syscall.Gettid()
		return syscall.Unshare(syscall.CLONE_NEWNET)
	})
	netdev := h.findNetdev()
	peertest.Must(t, netlink.LinkSetName(netdev, "main"))
	peertest.Must(t, netlink.LinkSetNsPid(netdev, thread))
	h.must(func() error {
		parent, err := netlink.LinkByName("main")
		if err != nil {
			return err
		}
		return netlink.LinkAdd(&netlink.IPoIB{LinkAttrs: netlink.LinkAttrs{Name: "blue", ParentIndex: parent.Attrs().Index}, Pkey: bluePKey})
	})
	for _, line := range []string{
		"addr add " + h.ipv4() + "/24 dev main",
		"addr add " + h.ipv6() + "/64 dev main",
		"addr add " + h.blue() + "/24 dev blue",
		"link set main up",
		"link set blue up",
	} {
		h.must(h.command("ip " + line).Run)
	}
	return h
}

// serveCalls keeps its thread, whose namespace ends with it.
func (h *host) serveCalls() {
	runtime.LockOSThread()
	for call := range h.calls {
		call()
	}
}

// do runs step in the host's namespace.
func (h *host) do(step func() error) error {
	result := make(chan error)
	h.calls <- func() { result <- step() }
	return <-result
}

func (h *host) must(step func() error) {
	h.t.Helper()
	peertest.Must(h.t, h.do(step))
}

func (h *host) command(line string) *exec.Cmd {
	return exec.Command("busybox", strings.Fields(line)...)
}

// findNetdev goes by the hardware address, which ends in the port's GUID.
func (h *host) findNetdev() netlink.Link {
	links, err := netlink.LinkList()
	peertest.Must(h.t, err)
	for _, link := range links {
		if strings.HasSuffix(fmt.Sprintf("%x", []byte(link.Attrs().HardwareAddr)), h.portGUID()[2:]) {
			return link
		}
	}
	h.t.Fatalf("%s has no netdev", h.node)
	return nil
}

func (h *host) ipv4() string { return fmt.Sprint("192.0.2.", h.number+1) }
func (h *host) ipv6() string { return fmt.Sprint("2001:db8::", h.number+1) }
func (h *host) blue() string { return fmt.Sprint("198.51.100.", h.number+1) }

// pings starts afresh, so that it needs the multicast group and the SA too.
func (h *host) pings(address string) bool {
	_ = h.do(h.command("ip neigh flush to " + address).Run) // there may be nothing to flush
	return h.do(h.command("ping -c 1 -W 2 -s 2000 "+address).Run) == nil
}

func (h *host) awaitPing(address string) {
	h.t.Helper()
	peertest.Eventually(h.t, h.node+" to reach "+address, func() bool { return h.pings(address) })
}

func (h *host) sendOverTCP(to *host, size int) {
	var listener net.Listener
	to.must(func() (err error) {
		listener, err = net.Listen("tcp", to.ipv4()+":0")
		return err
	})
	defer listener.Close()
	var sender net.Conn
	h.must(func() (err error) {
		sender, err = net.Dial("tcp", listener.Addr().String())
		return err
	})
	sent := make([]byte, size)
	rand.Read(sent)
	go func() {
		_, _ = sender.Write(sent) // the receiver finds what is missing
		sender.Close()
	}()
	receiver, err := listener.Accept()
	peertest.Must(h.t, err)
	defer receiver.Close()
	received, err := io.ReadAll(receiver)
	if err != nil || !bytes.Equal(received, sent) {
		h.t.Errorf("%d of %d bytes arrived, and differ: %v", len(received), size, err)
	}
}

// awaitMembers waits until the SA lists both members of blue in its broadcast group.
// It tells only a member.
func awaitMembers(asker *host) {
	member := func(gid string) *regexp.Regexp {
		return regexp.MustCompile(`MGID\.+ff12:401b:8001::ffff:ffff\s+Mlid\S+\s+PortGid\.+` + gid + `\s`)
	}
	peertest.Eventually(asker.t, "the hosts to join", func() bool {
		records, _ := asker.try("saquery --smkey 1 -m")
		return member("fe80::21").MatchString(records) && member("fe80::31").MatchString(records)
	})
}

func TestInGuestIPoIB(t *testing.T) {
	needGuest(t)
	for _, module := range ipoibModules {
		output(t, exec.Command("insmod", onlyMatch(t, "/modules/"+module+".ko*")))
		t.Cleanup(func() { output(t, exec.Command("rmmod", module)) })
	}
	s := peertest.StartSim(t, triangle)
	h0 := newHost(t, s, 0)
	h1 := newHost(t, s, 1)
	h2 := newHost(t, s, 2)
	partitionsFile := peertest.WriteFile(t, "partitions.conf", partitions)
	sm := h0.openSM("", "-P", partitionsFile).WaitUp()
	awaitMembers(h1)

	h1.awaitPing(h2.ipv4())
	h1.awaitPing(h2.ipv6())
	h1.sendOverTCP(h2, 2<<20)

	h1.awaitPing(h2.blue())
	h0.awaitPing(h2.ipv4())
	if h0.pings(h2.blue()) {
		t.Error("a stranger reached the partition")
	}

	sm.Signal(syscall.SIGSTOP)
	s.Ctl(`Unlink "L0"[3]`)
	if h1.do(h1.command("ping -c 1 -W 1 "+h2.ipv4()).Run) == nil {
		t.Error("a ping crossed a cable that was pulled")
	}
	sm.Signal(syscall.SIGCONT)
	h1.awaitPing(h2.ipv4())

	// A new manager knows of no members until it has them register again.
	sm.Kill()
	h0.openSM("", "-P", partitionsFile).WaitUp()
	awaitMembers(h1)
	h1.awaitPing(h2.ipv6())
	h1.awaitPing(h2.blue())

	// Both die under traffic.
	var flood *peertest.Process
	h1.must(func() error {
		flood = peertest.Start(t, h1.command("ping -i 0.05 "+h2.ipv4()))
		return nil
	})
	flood.WaitFor("bytes from")
	h2.Kill()
	h2.awaitGone()
	s.Kill()
	for _, h := range []*host{h0, h1} {
		if err := h.Wait(); err == nil || !strings.Contains(h.Output(), "the bench has gone") {
			t.Errorf("%s: smad attach ended with %v, and printed %q", h.node, err, h.Output())
		}
		h.awaitGone()
	}
}
