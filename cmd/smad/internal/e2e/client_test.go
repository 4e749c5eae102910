package e2e_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

const (
	methodGet     = 0x01
	methodGetResp = 0x81
	smInfo        = 0x20
	timedOut      = uint32(unix.ETIMEDOUT)

	// Offsets in a data message.
	methodAt = peertest.DataMAD + peertest.MADMethod
	slotAt   = peertest.DataMAD + peertest.MADTID
)

func dataStatus(message []byte) uint32 { return binary.BigEndian.Uint32(message[peertest.DataStatus:]) }

func (f fabric) connect(node string, isSM bool) *peertest.Client {
	f.t.Helper()
	c := f.NewClient(f.t)
	peertest.Must(f.t, c.Connect(node, isSM))
	return c
}

func (f fabric) roundTrip(c *peertest.Client, request []byte) []byte {
	f.t.Helper()
	reply := make([]byte, len(request))
	_, err := unix.Write(c.Data, request)
	peertest.Must(f.t, err)
	peertest.Must(f.t, peertest.Read(c.Data, reply))
	return reply
}

func TestWireProtocol(t *testing.T) {
	t.Parallel()
	f := startBench(t, "vendid=0x2c9\ndevid=0x1021\n"+peertest.FatTree(4, 2))
	f.connect("", false)
	c := f.connect("H0", false)

	reply := f.roundTrip(c, peertest.NodeInfoRequest(1, 2))
	const (
		lids       = 0
		length     = 30
		nodeGUID   = peertest.DataMAD + peertest.MADData + 12
		returnPath = peertest.DataMAD + peertest.MADReturnPath
	)
	fields := map[int]string{
		lids:                "\xff\xff\x00\x00\xff\xff",
		peertest.DataStatus: "\x00\x00\x00\x00",
		length:              "\x01\x00",
		peertest.DataMAD:    "\x01\x81\x01\x81\x80\x00\x00\x02", // returning, with hop pointer 0
		slotAt:              "\x00\x01",
		nodeGUID:            "\x00\x00\x00\x00\x00\x10\x00\x02",
		returnPath:          "\x01\x01\x01",
	}
	for offset, want := range fields {
		if !bytes.HasPrefix(reply[offset:], []byte(want)) {
			t.Errorf("byte %d on is %x, want %x", offset, reply[offset:offset+len(want)], want)
		}
	}
	lost := f.roundTrip(c, peertest.NodeInfoRequest(1, 9))
	if dataStatus(lost) != timedOut || lost[methodAt] != methodGet {
		t.Errorf("an undeliverable request came back as %x", lost[:48])
	}
	// A manager that takes a request and never answers it.
	f.connect("H1", true)
	request := peertest.NodeInfoRequest(1, 2)
	binary.BigEndian.PutUint16(request[peertest.DataMAD+peertest.MADAttribute:], smInfo)
	lost = f.roundTrip(c, request)
	if dataStatus(lost) != timedOut {
		t.Errorf("an unanswered request came back as %x", lost[:48])
	}

	const unknownType = 99
	native := binary.NativeEndian
	answers := map[uint32][]byte{
		peertest.ControlGetPort:   {0, 0, 2},
		peertest.ControlGetVendor: peertest.NativeWords(0x2c9, 0x1021, 0xa1),
		peertest.ControlGetGID:    native.AppendUint64([]byte{0xfe, 0x80, 0, 0, 0, 0, 0, 0}, 0x100000),
		peertest.ControlGetGUID:   native.AppendUint64(nil, 0x100000),
		peertest.ControlGetPKeys:  {0xff, 0xff, 0, 0},
		unknownType:               {0},
	}
	for kind, want := range answers {
		if got, err := c.Call(kind, nil); err != nil || !bytes.HasPrefix(got, want) {
			t.Errorf("control type %d: %x, %v; want %x", kind, got, err, want)
		}
	}
	if f.NewClient(t).Connect("nowhere", false) == nil || f.NewClient(t).Connect("H1", true) == nil {
		t.Error("an unknown node, or a second manager on one port, was accepted")
	}
	peertest.WantText(t, f.Ctl("Attached"), `Client 2: pid 1`, `connected at "H1" port 0x100003, lid 0, qp 0 SM`)
	f.Ctl("X 2")
	if f.status("H1").Ports[0].IsSM {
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
		reply := f.roundTrip(c, peertest.NodeInfoRequest(1))
		slot := uint32(binary.BigEndian.Uint16(reply[slotAt:]))
		if slot != c.Slot || reply[methodAt] != methodGetResp {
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

// sendJunk writes random messages of right and wrong sizes to both sockets.
func sendJunk(c *peertest.Client) {
	random := rand.NewChaCha8([32]byte{})
	send := func(size int, prefix []byte) {
		junk := make([]byte, size)
		_, _ = random.Read(junk)
		copy(junk, prefix)
		_, _ = unix.Write(c.Data, junk)
		_, _ = unix.Write(c.Control, junk)
	}
	upToClass := peertest.NodeInfoRequest()[:peertest.DataMAD+2]
	for range 430 {
		for _, size := range []int{0, 1, 80, peertest.DataSize - 1, peertest.DataSize, 5000} {
			send(size, nil)
		}
		send(peertest.DataSize, upToClass) // this one gets past the first checks
	}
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
		if _, err := unix.Write(deaf.Control, deaf.ControlMessage(peertest.ControlGetPort, nil)); err != nil {
			t.Fatal(err)
		}
	}
	halfway := f.NewClient(t)
	_ = unix.Close(halfway.Data)
	halfway.Data = -1
	if halfway.Connect("H0", false) == nil {
		t.Error("a client with no data socket was accepted")
	}
	sendJunk(f.connect("H2", false))
	thief := f.NewClient(t)
	thief.Slot = good.Slot
	_, _ = thief.Call(peertest.ControlDisconnect, nil) // for a slot that is not its own

	for range 20 {
		if _, err := good.Call(peertest.ControlGetPort, nil); err != nil {
			t.Fatal(err)
		}
	}
	if reply := f.roundTrip(good, peertest.NodeInfoRequest(1, 2)); reply[methodAt] != methodGetResp {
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
	refusal := func(args ...string) string {
		const nobody = 65534
		cmd := f.Command(args...)
		cmd.Dir = "/"
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		p := peertest.Start(t, cmd)
		if p.Wait() == nil {
			t.Errorf("%v succeeded: %s", args, p.Output())
		}
		return p.Output()
	}
	peertest.WantText(t, refusal(peertest.Smad(t), "ctl", "Quit"), "another user")
	refusal(f.Preload("H0", "smpquery", "-D", "nodeinfo", "0").Args...)
	f.WaitFor("client refused.*another user")
}
