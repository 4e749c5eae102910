package madlayer_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

var (
	get      = mad(256, "01010101 00000000 aaaaaaaa00000007 0011")
	directed = with(with(get, 1, "81"), 32, "ffffffff")
)

func TestRegistrationRules(t *testing.T) {
	for name, c := range map[string]struct {
		agent
		want error
	}{
		"no class":                     {agent{qp: 1}, nil},
		"another method":               {agent{class: 0x81, version: 1, methods: 0x08}, nil},
		"another version":              {agent{class: 0x81, version: 0x80, methods: 0x06}, nil},
		"the other SMP class":          {agent{class: 1, version: 1, methods: 0x06}, nil},
		"another vendor":               {agent{qp: 1, class: 0x30, version: 1, methods: 2, oui: 2}, nil},
		"a method that is taken":       {agent{class: 0x81, version: 1, methods: 0x04}, syscall.EINVAL},
		"the same vendor":              {agent{qp: 1, class: 0x30, version: 1, methods: 2, oui: 1}, syscall.EINVAL},
		"QP 2":                         {agent{qp: 2}, syscall.EINVAL},
		"SMPs on QP 1":                 {agent{qp: 1, class: 1}, syscall.EINVAL},
		"SA on QP 0":                   {agent{class: 3}, syscall.EINVAL},
		"class 0x50":                   {agent{qp: 1, class: 0x50}, syscall.EINVAL},
		"version 0x83":                 {agent{class: 1, version: 0x83}, syscall.EINVAL},
		"a vendor with no OUI":         {agent{qp: 1, class: 0x30}, syscall.EINVAL},
		"RMPP in a class without it":   {agent{qp: 1, class: 4, rmpp: 1}, syscall.EINVAL},
		"a later version of RMPP":      {agent{qp: 1, class: 3, rmpp: 2}, syscall.EINVAL},
		"its own RMPP without a class": {agent{qp: 1, flags: 1}, syscall.EINVAL},
	} {
		t.Run(name, func(t *testing.T) {
			h := newWorld(t).host(1, false)
			h.open(manager, agent{qp: 1, class: 0x30, version: 1, methods: 2, oui: 1})
			h.is(h.open().Ioctl(registerAgent2, c.bytes()), c.want)
		})
	}
}

func TestAgentIDs(t *testing.T) {
	h := newWorld(t).host(1, false)
	f, arg := h.open(), agent{flags: 6}.bytes()
	if h.is(f.Ioctl(registerAgent2, arg), syscall.EINVAL); native.Uint32(arg[12:]) != 1 {
		t.Errorf("the supported flags came back as %x", arg[12:16])
	}
	for range 32 {
		h.is(f.Ioctl(registerAgent2, smpClient.bytes()), nil)
	}
	h.is(f.Ioctl(registerAgent2, smpClient.bytes()), syscall.ENOMEM)
	h.is(f.Ioctl(0x1b03, nil), syscall.EINVAL)
	five := native.AppendUint32(nil, 5)
	h.is(f.Ioctl(0x40041b02, five), nil)
	h.is(f.Ioctl(0x80041b02, five), syscall.EINVAL) // as PowerPC numbers it
	h.is(f.write(to{agent: 5}, get), syscall.EIO)
	arg = manager.bytes()
	if h.is(f.Ioctl(registerAgent2, arg), nil); native.Uint32(arg) != 5 {
		t.Errorf("ID %d, want the lowest free one", native.Uint32(arg))
	}
	f.Close()
	h.open(manager) // its methods are free again
}

func TestHeaderIsShortUntilPKeysAreEnabled(t *testing.T) {
	for size, enable := range map[int]bool{56: false, 64: true} {
		h := newWorld(t).host(1, false)
		f, arg := h.open(), with(make([]byte, 28), 20, "00 01 01")
		if native.PutUint64(arg[4:], 2); enable {
			h.is(f.Ioctl(0x1b03, nil), nil)
		}
		h.is(f.Ioctl(0xc01c1b01, arg), nil)
		h.arrive(9, get)
		if b, _ := f.Read(nil, 1000); len(b) != size+256 || native.Uint32(b[16:]) != uint32(len(b)) {
			t.Errorf("read %d bytes, want %d and a MAD", len(b), size)
		}
	}
}

func TestResponseFindsItsRequest(t *testing.T) {
	h := newWorld(t).host(1, false)
	a, b := h.open(smpClient), h.open(smpClient, smpClient)
	h.is(a.write(to{timeoutMS: 100, lid: 9}, get[:40]), nil)
	h.is(a.write(to{timeoutMS: 100, lid: 8}, get), syscall.EINVAL) // the TID is outstanding
	h.is(b.write(to{agent: 1, timeoutMS: 100, lid: 9}, get), nil)
	out := h.sent(2)
	h.has(out[0].MAD, 8, "00000020 00000007")
	h.has(out[1].MAD, 8, "00000022 00000007")
	if p := out[0]; len(p.MAD) != 256 || p.SLID != 1 || p.DLID != 9 || p.PKey != 0xffff {
		t.Errorf("sent %d bytes from %d to %d with %v", len(p.MAD), p.SLID, p.DLID, p.PKey)
	}

	reply := with(out[1].MAD, 3, "81")
	if h.arrive(9, with(reply, 8, "00010022")) {
		t.Error("it claimed the response of an ibsim client")
	}
	h.arrive(9, with(reply, 15, "08"))
	h.arrive(9, with(reply, 1, "04"))
	b.wantNothing()
	h.arrive(9, reply)
	h.arrive(9, reply)
	header, m := b.read()
	h.has(m, 0, "01010181")
	if h.has(header, 28, "0009"); native.Uint32(header) != 1 || b.wakes != 1 {
		t.Errorf("agent %d, woken %d times", native.Uint32(header), b.wakes)
	}
	b.wantNothing()
	a.wantNothing()

	h.is(b.write(to{lid: 9}, get), nil) // with no time-out, nothing waits
	h.arrive(9, with(h.sent(1)[0].MAD, 3, "81"))
	b.wantNothing()
}

func TestTimeoutAfterRetries(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(smpClient)
	h.is(f.write(to{timeoutMS: 100, retries: 2, lid: 9}, get), nil)
	for range 3 {
		f.wantNothing()
		h.advance(99 * time.Millisecond)
		h.sent(1)
		h.advance(time.Millisecond)
	}
	header, m := f.read()
	if h.has(m, 0, "01010101 00000000 00000020 00000007 0011"); len(m) != 24 || native.Uint32(header[4:]) != uint32(syscall.ETIMEDOUT) {
		t.Errorf("%d bytes with status %d", len(m), native.Uint32(header[4:]))
	}
	h.is(f.write(to{timeoutMS: 100, retries: 2, lid: 9}, get), nil)
	f.Close()
	h.advance(time.Hour)
	h.sent(1)
}

func TestRepressArrivesOnlyWhileItsTrapIsPending(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(agent{class: 1, version: 1, methods: 6})
	for _, upperTID := range []string{"00000020", "00000002"} { // the second as ibsim's library leaves it
		h.is(f.write(to{timeoutMS: 20, lid: 9}, with(get, 3, "05")), nil)
		repress := with(with(h.sent(1)[0].MAD, 3, "07"), 8, upperTID)
		h.arrive(9, repress)
		_, m := f.read()
		h.has(m, 3, "07 00000000 00000020 00000007")
		h.arrive(9, repress)
		f.wantNothing()
	}
}

func TestRequestsGoByClassVersionMethodAndVendor(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(manager, agent{qp: 1, class: 0x32, version: 1, methods: 2, oui: 0x001405})
	ping := with(with(get, 1, "32"), 37, "001405")
	for i, m := range [][]byte{directed, ping} {
		h.arrive(9, m)
		if header, _ := f.read(); native.Uint32(header) != uint32(i) || header[23] != byte(i) {
			t.Errorf("agent %d from QP %d, want both %d", native.Uint32(header), header[23], i)
		}
	}
	for _, m := range [][]byte{get, with(directed, 2, "02"), with(directed, 3, "03"), with(directed, 0, "80"), with(ping, 39, "06"), directed[:255]} {
		if h.arrive(9, m) {
			t.Errorf("it took %x", m[:4])
		}
	}
}

func TestBadWrites(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(smpClient, saClient)
	for name, m := range map[string][]byte{
		"short":                    get[:35],
		"short of its class":       mad(55, "01030201"),
		"long":                     mad(257, "01010101"),
		"long with no RMPP flag":   mad(300, "01030201"),
		"Omni-Path on InfiniBand":  mad(2048, "80018001"),
		"out of another port":      with(with(directed, 7, "01"), 129, "02"),
		"back out of another port": with(with(directed, 3, "81 8000 02 01"), 193, "02"),
		"in transit":               with(with(directed, 6, "01 02"), 129, "0101"),
		"64 hops":                  with(with(directed, 7, "40"), 129, "01"),
	} {
		if err := f.write(to{agent: 1}, m); err != syscall.EINVAL { //nolint:errorlint // it is bare
			t.Errorf("%s: %v", name, err)
		}
	}
	h.is(f.write(to{agent: 32}, get), syscall.EINVAL)
	h.is(f.write(to{qp: 1}, get), nil) // lost on the way
	h.sent(0)
}

func TestOmniPathSizesAndKeys(t *testing.T) {
	h := newWorld(t).host(4, true)
	h.lmc, h.pkeys = 2, []attrs.PKey{0x8001, 0x7fff, 0xffff}
	f := h.open(smpClient)
	h.is(f.write(to{}, mad(2049, "80018001")), syscall.EINVAL)
	for key, index := range map[attrs.PKey]uint16{0x7fff: 1, 0xffff: 2, 0x0001: 0} {
		h.is(f.write(to{timeoutMS: 1, lid: 9, pkeyIndex: index}, mad(40, "80018001")), nil)
		out := h.sent(1)[0]
		if len(out.MAD) != 40 || out.PKey != h.pkeys[index] {
			t.Errorf("sent %d bytes with %v", len(out.MAD), out.PKey)
		}
		h.Deliver(&hw.Packet{MAD: append(with(out.MAD, 3, "81"), make([]byte, 2008)...), DLID: 7, PKey: key})
		_, err := f.Read(nil, 64+2047)
		h.is(err, syscall.EINVAL)
		if header, m := f.read(); len(m) != 2048 || native.Uint16(header[56:]) != index || header[31] != 3 {
			t.Errorf("%v: read %d bytes with index %d and path bits %d", key, len(m), native.Uint16(header[56:]), header[31])
		}
	}
}

func TestAFileThatIsNotReadStopsGrowing(t *testing.T) {
	h := newWorld(t).host(1, false)
	f, other := h.open(manager), h.open(smpClient)
	for range 200_000 {
		h.arrive(9, directed)
	}
	h.is(f.write(to{timeoutMS: 1, lid: 9}, get), syscall.ENOMEM)
	h.is(other.write(to{timeoutMS: 1, lid: 9}, get), nil)
	queued := 0
	for ; f.Readable(); queued++ {
		_, _ = f.Read(nil, 320)
	}
	if queued < 100_000 || queued == 200_000 {
		t.Errorf("%d MADs were kept", queued)
	}
	h.is(f.write(to{timeoutMS: 1, lid: 9}, get), nil)
}

func TestIsSM(t *testing.T) {
	h := newWorld(t).host(1, false)
	h.is(h.OpenSM(), nil)
	h.is(h.OpenSM(), syscall.EAGAIN)
	set := h.isSM
	if h.CloseSM(); !set || h.isSM {
		t.Errorf("IsSM was %v and is %v", set, h.isSM)
	}
	h.is(h.OpenSM(), nil)
}

func TestHopsOnAnAdapterThatPassesSMPsUp(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(manager)
	if h.HasSMA() {
		t.Error("a manager counts as an SMA")
	}
	f.Close()
	if h.open(agent{class: 0x81, version: 1, methods: 6}); !h.HasSMA() {
		t.Error("there is no SMA")
	}
}

// FuzzLayer feeds a file and its port arbitrary writes, arrivals and ioctls.
func FuzzLayer(f *testing.F) {
	segment := mad(256, "01030212 00000000 0000002100000007 00110000 00000000 01010300 00000001 00000200")
	f.Add(append(make([]byte, 64), directed...), segment, saServer.bytes())
	f.Add(append(with(make([]byte, 64), 0, "01"), append(segment, segment...)...), with(segment, 25, "02"), []byte{1, 0, 0, 0})
	f.Add(make([]byte, 100), with(segment, 0, "80")[:24], make([]byte, 28))
	f.Fuzz(func(t *testing.T, written, arriving, arg []byte) {
		h := newWorld(t).host(1, true)
		file := h.open(manager, saServer)
		_ = file.Write(written)
		h.arrive(0, arriving)
		h.carry(nil)
		for request := range uint32(5) {
			_ = file.Ioctl(0x1b00+request, arg)
		}
		h.advance(time.Second)
		for file.Readable() {
			file.read()
		}
		if file.Close(); len(h.timers) != 0 {
			t.Errorf("%d timers outlive the file", len(h.timers))
		}
	})
}
