package rxe_test

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"testing"
	"unsafe"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/rxe"
	"github.com/smad/smad/internal/peertest"
)

const speedUnknown = math.MaxUint32

// newTapLab returns a device on a tap, whose speed can be set.
func newTapLab(t *testing.T, name string) *lab {
	needGuest(t)
	tap := &netlink.Tuntap{LinkAttrs: netlink.LinkAttrs{Name: name}, Mode: netlink.TUNTAP_MODE_TAP, NonPersist: true, Queues: 1}
	peertest.Must(t, netlink.LinkAdd(tap))
	t.Cleanup(func() { tap.Fds[0].Close() })
	l := newLabOn(t, name, rxe.Config{})
	l.awaitPhys(attrs.LinkUp)
	return l
}

// setSpeed does what `ethtool -s NAME speed` does, with a struct ethtool_cmd.
func (l *lab) setSpeed(megabits uint32) {
	const lowOffset, highOffset, size = 12, 28, 44
	var command [size]byte
	binary.NativeEndian.PutUint32(command[:], unix.ETHTOOL_SSET)
	binary.NativeEndian.PutUint16(command[lowOffset:], uint16(megabits))
	binary.NativeEndian.PutUint16(command[highOffset:], uint16(megabits>>16))
	request := struct {
		name [unix.IFNAMSIZ]byte
		data *[size]byte
		_    [16]byte
	}{data: &command}
	copy(request.name[:], l.near)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	peertest.Must(l, err)
	defer unix.Close(fd)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	if errno != 0 {
		l.Fatalf("setting the speed: %v", errno)
	}
}

func TestSpeedChangeKeepsTheAbilities(t *testing.T) {
	l := newTapLab(t, "tap-speed")
	before := l.port()
	l.events = nil
	l.setSpeed(100_000)
	l.awaitEvent(hw.LinkChanged, attrs.GID{})
	p := l.port()
	if p.SpeedActive != attrs.EDR || p.WidthActive != attrs.Width4x || p.State != attrs.Init {
		t.Errorf("the port is %v at %v %v", p.State, p.WidthActive, p.SpeedActive)
	}
	if p.SpeedSupported != before.SpeedSupported || p.WidthSupported != before.WidthSupported {
		t.Errorf("it supported %v %v, and now %v %v", before.WidthSupported, before.SpeedSupported, p.WidthSupported, p.SpeedSupported)
	}
	const needed = attrs.SDR | attrs.EDR // LinkSpeedSupported is never without SDR
	if p.SpeedSupported&needed != needed {
		t.Errorf("it supports %v", p.SpeedSupported)
	}
}

func (l *lab) speedWarnings() int {
	log := make([]byte, 1<<20)
	n, err := unix.Klogctl(unix.SYSLOG_ACTION_READ_ALL, log)
	peertest.Must(l, err)
	return strings.Count(string(log[:n]), l.near+" speed is unknown")
}

func TestPollingAnUnknownSpeedIsSilent(t *testing.T) {
	l := newTapLab(t, "tap-silent")
	// Only polling finds a new description.
	awaitPoll := func(description string) {
		peertest.Must(t, os.WriteFile(l.file("node_desc"), []byte(description), 0))
		l.awaitEvent(hw.DescriptionChanged, attrs.GID{})
	}
	l.events = nil
	l.setSpeed(speedUnknown)
	awaitPoll("first")
	_, err := os.ReadFile(l.file("ports/1/state"))
	peertest.Must(t, err)
	before := l.speedWarnings()
	if before == 0 {
		t.Fatal("the kernel does not warn of an unknown speed")
	}
	awaitPoll("second")
	awaitPoll("third")
	if more := l.speedWarnings() - before; more != 0 {
		t.Errorf("polling caused %d warnings", more)
	}
}
