package softswitch_test

import (
	"encoding/binary"
	"testing"
	"time"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/internal/peertest"
)

// BenchmarkForwarding sends the same frames through the soft switch, with P_Key
// checks on both ports, and through a Linux bridge on the same veths. The two
// take turns, so that other load slows both. A veth forwards on the sender's
// CPU, so each rate includes sending.
func BenchmarkForwarding(b *testing.B) {
	l := newEnforcingLab(b)
	source := rig.Link(b, l.far[1])
	sink := rig.Link(b, l.far[2])
	frame := sized(2, 256)
	copy(frame, sink.MAC[:])
	send := batchSender(b, source.Index, frame)
	ports := []int{rig.Link(b, l.netdev(1)).Index, rig.Link(b, l.netdev(2)).Index}

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br-" + l.far[1], TxQLen: -1}}
	peertest.Must(b, netlink.LinkAdd(bridge))
	b.Cleanup(func() { peertest.Must(b, netlink.LinkDel(bridge)) })
	peertest.Must(b, netlink.LinkSetUp(bridge))
	peertest.Must(b, l.Close())

	var packets int
	var switchTime, bridgeTime time.Duration
	for b.Loop() {
		switchTime += timeDelivery(b, sink.Index, send)
		backToSwitch := keepProgram(b, ports)
		moveToBridge(b, ports, bridge, sink.MAC)
		bridgeTime += timeDelivery(b, sink.Index, send)
		backToSwitch()
		packets += batches * batchSize
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(packets)/switchTime.Seconds(), "switch-packets/s")
	b.ReportMetric(float64(packets)/bridgeTime.Seconds(), "bridge-packets/s")
	b.ReportMetric(bridgeTime.Seconds()/switchTime.Seconds(), "switch/bridge")
}

const (
	batches   = 500
	batchSize = 64
)

// newEnforcingLab has no taps, which would be timed too.
func newEnforcingLab(b *testing.B) *lab {
	l := newLab(b, 2)
	for n := attrs.PortNum(1); n <= 2; n++ {
		rig.SetUp(b, l.far[n], true)
		l.activate(n)
		l.setPort(n, func(c *hw.PortConfig) {
			c.EnforceInbound = true
			c.EnforceOutbound = true
		})
	}
	l.route(2, 2)
	l.setNode(func(c *hw.NodeConfig) { c.LinearTop = 2 })
	return l
}

// moveToBridge also tells the bridge that the sink is on the second port, or it would flood.
func moveToBridge(b *testing.B, ports []int, bridge netlink.Link, sink netdev.MAC) {
	for _, port := range ports {
		peertest.Must(b, tc.Switch.Detach(port))
		peertest.Must(b, netlink.LinkSetMaster(netdev.ByIndex(port), bridge))
	}
	peertest.Must(b, netlink.NeighSet(&netlink.Neigh{
		LinkIndex:    ports[1],
		Family:       unix.AF_BRIDGE,
		State:        netlink.NUD_NOARP,
		Flags:        netlink.NTF_MASTER,
		HardwareAddr: sink[:],
	}))
}

// keepProgram returns a function that takes the ports out of the bridge, and puts
// the program that they have now back on them.
func keepProgram(b *testing.B, ports []int) func() {
	id, name, err := tc.Switch.Attached(ports[0])
	peertest.Must(b, err)
	program, err := ebpf.NewProgramFromID(id)
	peertest.Must(b, err)
	return func() {
		defer program.Close()
		for _, port := range ports {
			peertest.Must(b, netlink.LinkSetNoMaster(netdev.ByIndex(port)))
			peertest.Must(b, tc.Switch.Attach(port, program, name))
		}
	}
}

// timeDelivery returns the time of one turn, all of whose frames must arrive.
func timeDelivery(b *testing.B, sink int, send func()) time.Duration {
	received := func() uint64 {
		link, err := netlink.LinkByIndex(sink)
		peertest.Must(b, err)
		return link.Attrs().Statistics.RxPackets
	}
	before := received()
	start := time.Now()
	for range batches {
		send()
	}
	took := time.Since(start)
	if got := received() - before; got < batches*batchSize {
		b.Fatalf("%d of %d frames arrived", got, batches*batchSize)
	}
	return took
}

// batchSender returns a function that sends batchSize frames in one system call.
func batchSender(b *testing.B, index int, frame []byte) func() {
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	peertest.Must(b, err)
	b.Cleanup(func() { unix.Close(fd) })
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, encap.TypeIB))
	peertest.Must(b, unix.Bind(fd, &unix.SockaddrLinklayer{Ifindex: index, Protocol: protocol}))
	data := &unix.Iovec{Base: &frame[0]}
	data.SetLen(len(frame))
	messages := make([]struct {
		unix.Msghdr
		sent uint32
	}, batchSize)
	for i := range messages {
		messages[i].Iov = data
		messages[i].Iovlen = 1
	}
	return func() {
		n, _, errno := unix.Syscall6(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&messages[0])), batchSize, 0, 0, 0)
		if n != batchSize {
			b.Fatalf("sent %d frames: %v", int(n), errno)
		}
	}
}
