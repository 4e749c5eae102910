package madlayer_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

var (
	get     = mad(256, "01010101 00000000 aaaaaaaa00000007 0011")
	zeroHop = with(with(get, classAt, "81"), drLIDsAt, "ffffffff")
	oneHop  = with(with(zeroHop, hopCountAt, "01"), firstHopAt, "01")
)

func TestIoctlsAreKnownAsPowerPCNumbersThem(t *testing.T) {
	const unregisterAgent = 0x80041b02
	f := newHost(t).open(smpClient)
	f.wantError(f.Ioctl(unregisterAgent, make([]byte, 4)), nil)
	f.wantError(f.write(header{}, get), syscall.EIO)
}

func TestTheFirstRegistrationIoctlTakesRequests(t *testing.T) {
	const registerAgent, methodsAt, qpAt = 0xc01c1b01, 4, 20
	h := newHost(t)
	f := h.open()
	arg := with(make([]byte, 28), qpAt, "00 01 01")
	native.PutUint64(arg[methodsAt:], takesGet)
	h.wantError(f.Ioctl(registerAgent, arg), nil)
	if !h.arrive(peerLID, get) || !f.Readable() {
		t.Error("the Get was not taken")
	}
}

func TestResponseFindsItsRequest(t *testing.T) {
	h := newHost(t)
	first := h.open(smpClient)
	second := h.open(smpClient, smpClient)
	first.send(header{timeoutMS: 100, lid: peerLID}, get[:40])
	second.send(header{agent: 1, timeoutMS: 100, lid: peerLID}, get)
	out := h.sent(2)
	h.wantBytes(out[0].MAD, tidAt, "00000020 00000007")
	h.wantBytes(out[1].MAD, tidAt, "00000022 00000007")
	if p := out[0]; len(p.MAD) != attrs.MADSize || p.SLID != ownLID || p.DLID != peerLID || p.PKey != attrs.DefaultPKey {
		t.Errorf("sent %d bytes from %d to %d with %v", len(p.MAD), p.SLID, p.DLID, p.PKey)
	}

	reply := with(out[1].MAD, methodAt, "81")
	if h.arrive(peerLID, with(reply, tidAt, "00010022")) {
		t.Error("it claimed the response of an ibsim client")
	}
	h.arrive(peerLID, with(reply, lastTIDByteAt, "08"))
	h.arrive(peerLID, with(reply, classAt, "04"))
	second.wantNothing()
	h.arrive(peerLID, reply)
	h.arrive(peerLID, reply)
	got, m := second.read()
	h.wantBytes(m, 0, "01010181")
	if got.lid != peerLID || got.agent != 1 || second.wakes != 1 {
		t.Errorf("header %+v, woken %d times", got, second.wakes)
	}
	second.wantNothing()
	first.wantNothing()
}

func TestTimeoutAfterRetries(t *testing.T) {
	h := newHost(t)
	f := h.open(smpClient)
	threeTries := header{timeoutMS: 100, retries: 2, lid: peerLID}
	f.send(threeTries, get)
	for range 3 {
		f.wantNothing()
		h.advance(99 * time.Millisecond)
		h.sent(1)
		h.advance(time.Millisecond)
	}
	got, m := f.read()
	h.wantBytes(m, 0, "01010101 00000000 00000020 00000007 0011")
	if syscall.Errno(got.status) != syscall.ETIMEDOUT {
		t.Errorf("status %d", got.status)
	}
	f.send(threeTries, get)
	f.Close()
	h.advance(time.Hour)
	h.sent(1)
}

func TestRepressArrivesOnlyWhileItsTrapIsPending(t *testing.T) {
	const asSent, asIbsimLeavesIt = "00000020", "00000002"
	h := newHost(t)
	f := h.open(agent{class: 1, version: 1, methods: takesGetAndSet})
	for _, upperTID := range []string{asSent, asIbsimLeavesIt} {
		f.send(header{timeoutMS: 20, lid: peerLID}, with(get, methodAt, "05"))
		repress := with(with(h.sentMAD(), methodAt, "07"), tidAt, upperTID)
		h.arrive(peerLID, repress)
		_, m := f.read()
		h.wantBytes(m, methodAt, "07 00000000 00000020 00000007")
		h.arrive(peerLID, repress)
		f.wantNothing()
	}
}

func TestRequestsGoByClassVersionMethodAndVendor(t *testing.T) {
	h := newHost(t)
	f := h.open(manager, agent{qp: 1, class: 0x32, version: 1, methods: takesGet, oui: 0x001405})
	ping := with(with(get, classAt, "32"), ouiAt, "001405")
	for i, m := range [][]byte{oneHop, ping} {
		h.arrive(peerLID, m)
		if got, _ := f.read(); got.agent != uint32(i) || got.qp != uint32(i) {
			t.Errorf("agent %d from QP %d, want both %d", got.agent, got.qp, i)
		}
	}
	for name, m := range map[string][]byte{
		"another class":         get,
		"another class version": with(oneHop, classVersionAt, "02"),
		"another method":        with(oneHop, methodAt, "03"),
		"Omni-Path's":           with(oneHop, baseVersionAt, "80"),
		"another vendor":        with(ping, ouiAt, "001406"),
		"a short one":           oneHop[:255],
	} {
		if h.arrive(peerLID, m) {
			t.Errorf("it took %s", name)
		}
	}
}

func TestRefuseAnswersOnlyAGetOrSetFromElsewhere(t *testing.T) {
	h := newHost(t)
	h.Refuse(h.packetFrom(peerLID, with(get, classAt, "03")))
	refusal := h.sent(1)[0]
	h.wantBytes(refusal.MAD, methodAt, "81 000c")
	if refusal.DLID != peerLID || refusal.QP != 1 || refusal.QKey != attrs.GeneralQKey {
		t.Errorf("it went to LID %d, QP %d with %v", refusal.DLID, refusal.QP, refusal.QKey)
	}
	h.Refuse(h.packetFrom(attrs.PermissiveLID, oneHop))
	h.wantBytes(h.sentMAD(), statusAt, "800c")

	h.open(smpClient).send(header{}, zeroHop)
	h.Refuse(h.packetFrom(attrs.PermissiveLID, h.sentMAD()))
	h.Refuse(h.packetFrom(peerLID, with(get, methodAt, "05")))
	h.Refuse(h.packetFrom(peerLID, with(get, methodAt, "81")))
	h.sent(0)
}

func TestOmniPathSizesAndKeys(t *testing.T) {
	h := newWorld(t).host(4, omniPath)
	h.lmc = 2
	h.pkeys = []attrs.PKey{0x8001, 0x7fff, 0xffff}
	f := h.open(smpClient)
	h.wantError(f.write(header{}, mad(attrs.MaxMADSize+1, "80018001")), syscall.EINVAL)
	for key, index := range map[attrs.PKey]uint16{0x7fff: 1, 0xffff: 2, 0x0001: 0} {
		f.send(header{timeoutMS: 1, lid: peerLID, pkeyIndex: index}, mad(40, "80018001"))
		out := h.sent(1)[0]
		if len(out.MAD) != 40 || out.PKey != h.pkeys[index] {
			t.Errorf("sent %d bytes with %v", len(out.MAD), out.PKey)
		}
		reply := make([]byte, attrs.MaxMADSize)
		copy(reply, with(out.MAD, methodAt, "81"))
		h.Deliver(&hw.Packet{MAD: reply, DLID: 7, PKey: key})
		_, err := f.Read(nil, headerSize+attrs.MaxMADSize-1)
		h.wantError(err, syscall.EINVAL)
		got, m := f.read()
		if len(m) != attrs.MaxMADSize || got.pkeyIndex != index || got.pathBits != 3 {
			t.Errorf("%v: read %d bytes with header %+v", key, len(m), got)
		}
	}
}

func TestAFileThatIsNotReadStopsGrowing(t *testing.T) {
	const flood = 200_000
	h := newHost(t)
	f := h.open(manager)
	for range flood {
		h.arrive(peerLID, oneHop)
	}
	waiting := header{timeoutMS: 1, lid: peerLID}
	h.wantError(f.write(waiting, get), syscall.ENOMEM)
	h.open(smpClient).send(waiting, get)
	kept := 0
	for f.Readable() {
		f.read()
		kept++
	}
	if kept < flood/2 || kept == flood {
		t.Errorf("%d MADs were kept", kept)
	}
	f.send(waiting, get)
}

func TestIsSM(t *testing.T) {
	h := newHost(t)
	h.wantError(h.OpenSM(), nil)
	h.wantError(h.OpenSM(), syscall.EAGAIN)
	if !h.isSM {
		t.Error("IsSM is not set")
	}
	h.CloseSM()
	if h.isSM {
		t.Error("IsSM is still set")
	}
	h.wantError(h.OpenSM(), nil)
}

func TestAnSMATakesSetsButNoTraps(t *testing.T) {
	h := newHost(t)
	f := h.open(manager)
	if h.HasSMA() {
		t.Error("a manager counts as an SMA")
	}
	f.Close()
	h.open(agent{class: 0x81, version: 1, methods: takesGetAndSet})
	if !h.HasSMA() {
		t.Error("there is no SMA")
	}
}

// FuzzLayer feeds a file and its port arbitrary writes, arrivals and ioctls.
func FuzzLayer(f *testing.F) {
	const firstIoctl, ioctls = 0x1b00, 5
	segment := mad(256, "01030212 00000000 0000002100000007 00110000 00000000 01010300 00000001 00000200")
	byAgent1 := mad(headerSize, "01")
	f.Add(append(make([]byte, headerSize), oneHop...), segment, saServer.bytes())
	f.Add(append(append(byAgent1, segment...), segment...), with(segment, rmppAt, "01 02"), []byte{1, 0, 0, 0})
	f.Add(make([]byte, 100), with(segment, baseVersionAt, "80")[:attrs.HeaderSize], make([]byte, 28))
	f.Fuzz(func(t *testing.T, written, arriving, arg []byte) {
		h := newWorld(t).host(ownLID, omniPath)
		file := h.open(manager, saServer)
		_ = file.Write(written)
		if !h.arrive(0, arriving) {
			h.Refuse(h.packetFrom(0, arriving))
		}
		h.carry()
		for request := range uint32(ioctls) {
			_ = file.Ioctl(firstIoctl+request, arg)
		}
		h.advance(time.Second)
		for file.Readable() {
			file.read()
		}
		file.Close()
		if len(h.timers) != 0 {
			t.Errorf("%d timers outlive the file", len(h.timers))
		}
	})
}
