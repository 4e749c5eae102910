package e2e_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

func (f fabric) connect(node string, isSM bool) *peertest.Client {
	f.t.Helper()
	c := f.NewClient(f.t)
	if err := c.Connect(node, isSM); err != nil {
		f.t.Fatal(err)
	}
	return c
}

func (f fabric) roundTrip(c *peertest.Client, request []byte) []byte {
	f.t.Helper()
	reply := make([]byte, len(request))
	_, err := unix.Write(c.Data, request)
	if err == nil {
		err = peertest.Read(c.Data, reply)
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return reply
}

func TestWireProtocol(t *testing.T) {
	t.Parallel()
	f := startBench(t, "vendid=0x2c9\ndevid=0x1021\n"+peertest.FatTree(4, 2))
	f.connect("", false)
	c := f.connect("H0", false)

	reply := f.roundTrip(c, peertest.NodeInfoRequest(1, 2))
	for offset, want := range map[int]string{
		0: "\xff\xff\x00\x00\xff\xff", 16: "\x00\x00\x00\x00", 30: "\x01\x00",
		32:           "\x01\x81\x01\x81\x80\x00\x00\x02\x00\x01", // returning, pointer 0, the slot in the TID
		32 + 64 + 12: "\x00\x00\x00\x00\x00\x10\x00\x02", 32 + 192: "\x01\x01\x01",
	} {
		if !bytes.HasPrefix(reply[offset:], []byte(want)) {
			t.Errorf("byte %d on is %x, want %x", offset, reply[offset:offset+len(want)], want)
		}
	}
	if lost := f.roundTrip(c, peertest.NodeInfoRequest(1, 9)); binary.BigEndian.Uint32(lost[16:]) != 110 || lost[32+3] != 0x01 {
		t.Errorf("an undeliverable request came back as %x", lost[:48])
	}
	// A manager that takes a request and never answers it.
	f.connect("H1", true)
	smInfo := peertest.NodeInfoRequest(1, 2)
	smInfo[32+17] = 0x20
	if lost := f.roundTrip(c, smInfo); binary.BigEndian.Uint32(lost[16:]) != 110 {
		t.Errorf("an unanswered request came back as %x", lost[:48])
	}

	native := binary.NativeEndian
	for kind, want := range map[uint32][]byte{
		3:  {0, 0, 2},
		4:  native.AppendUint32(native.AppendUint32(native.AppendUint32(nil, 0x2c9), 0x1021), 0xa1),
		5:  native.AppendUint64([]byte{0xfe, 0x80, 0, 0, 0, 0, 0, 0}, 0x100000),
		6:  native.AppendUint64(nil, 0x100000),
		10: {0xff, 0xff, 0, 0},
		99: {0},
	} {
		if got, err := c.Call(kind, nil); err != nil || !bytes.HasPrefix(got, want) {
			t.Errorf("control type %d: %x, %v; want %x", kind, got, err, want)
		}
	}
	if f.NewClient(t).Connect("nowhere", false) == nil || f.NewClient(t).Connect("H1", true) == nil {
		t.Error("an unknown node, or a second manager on one port, was accepted")
	}
	peertest.WantText(t, f.Ctl("Attached"), `Client 2: pid 1`, `connected at "H1" port 0x100003, lid 0, qp 0 SM`)
	if f.Ctl("X 2"); f.status("H1").Ports[0].IsSM {
		t.Error("a disconnected manager keeps IsSM")
	}
}

func TestManyClientsAndKilledOnes(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	clients := []*peertest.Client{f.connect("H3", true)}
	for range 299 {
		clients = append(clients, f.connect("H0", false))
	}
	for _, c := range clients {
		if reply := f.roundTrip(c, peertest.NodeInfoRequest(1)); uint32(binary.BigEndian.Uint16(reply[40:])) != c.Slot || reply[35] != 0x81 {
			t.Fatalf("client %d got %x", c.Slot, reply[:48])
		}
	}
	for _, c := range clients {
		c.Close()
	}
	peertest.Eventually(t, "the slots to be free", func() bool { return f.Ctl("Attached") == "" })
	if f.status("H3").Ports[0].IsSM {
		t.Error("a killed manager keeps IsSM")
	}
	peertest.Eventually(t, "slot 0 to be used again", func() bool { return f.connect("H0", false).Slot == 0 })
}

func TestBadClientsHarmNobodyElse(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	good := f.connect("H0", false)

	deaf := f.connect("H1", false) // asks on both sockets, and never reads
	for range 10000 {
		if _, err := unix.Write(deaf.Data, peertest.NodeInfoRequest(1)); err != nil {
			t.Fatal(err)
		}
		if _, err := unix.Write(deaf.Control, deaf.ControlMessage(3, nil)); err != nil {
			t.Fatal(err)
		}
	}
	halfway := f.NewClient(t)
	_ = unix.Close(halfway.Data)
	if halfway.Data = -1; halfway.Connect("H0", false) == nil {
		t.Error("a client with no data socket was accepted")
	}
	babbler, random := f.connect("H2", false), rand.NewChaCha8([32]byte{})
	for i := range 3000 {
		junk := make([]byte, []int{0, 1, 80, 287, 288, 288, 5000}[i%7])
		if _, _ = random.Read(junk); i%7 == 5 {
			copy(junk, peertest.NodeInfoRequest()[:34]) // gets further
		}
		_, _ = unix.Write(babbler.Data, junk)
		_, _ = unix.Write(babbler.Control, junk)
	}
	thief := f.NewClient(t)
	thief.Slot = good.Slot
	_, _ = thief.Call(2, nil) // DISCONNECT, for a slot that is not its own

	for range 20 {
		if _, err := good.Call(3, nil); err != nil {
			t.Fatal(err)
		}
	}
	if reply := f.roundTrip(good, peertest.NodeInfoRequest(1, 2)); reply[35] != 0x81 {
		t.Errorf("the good client got %x", reply[:48])
	}
	f.connect("H3", false)
}

func TestOtherUsersAreRefused(t *testing.T) {
	t.Parallel()
	if unix.Geteuid() != 0 {
		peertest.Skip(t, "only root can run a program as another user")
	}
	f := startBench(t, peertest.FatTree(4, 2), "-v")
	for _, args := range [][]string{{peertest.Smad(t), "ctl", "Quit"}, f.Preload("H0", "smpquery", "-D", "nodeinfo", "0").Args} {
		cmd := f.Command(args...)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		if p := peertest.Start(t, cmd); p.Wait() == nil {
			t.Errorf("%v succeeded: %s", args, p.Output())
		} else if args[1] == "ctl" && !strings.Contains(p.Output(), "another user") {
			t.Errorf("%v printed %s", args, p.Output())
		}
	}
	f.WaitFor("client refused.*another user")
}
