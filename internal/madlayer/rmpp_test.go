package madlayer_test

import (
	"bytes"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"
)

// table returns an SA GetTableResp, to be sent by RMPP, with size bytes of records.
func table(version string, size int) []byte {
	m := mad(56+size, version+"030292 00000000 0000002000000007 00110000 00000000 00000100")
	for i := range size {
		m[56+i] = byte(i % 251)
	}
	return m
}

var getTable = mad(256, "01030212 00000000 0000000000000007 0011")

// rmpp returns a packet of a GetTable's transfer with this method and RMPP header.
func rmpp(method, header string) []byte {
	return mad(256, "010302"+method+"00000000 0000002000000007 00110000 00000000"+header)
}

func TestSegmentsOnTheWire(t *testing.T) {
	h := newWorld(t).host(1, false)
	f, whole := h.open(saServer), table("01", 450)
	h.is(f.write(to{qp: 1, lid: 9, retries: 1}, whole), nil)
	h.is(f.write(to{qp: 1, lid: 9}, whole), syscall.EINVAL)
	h.has(h.sent(1)[0].MAD, 24, "01 01 03 00 00000001 000001fe") // 450 and three SA headers
	h.arrive(8, rmpp("12", "01 02 01 00 00000001 00000041"))     // not the peer
	h.arrive(9, rmpp("12", "01 02 01 00 00000001 00000002"))
	h.has(h.sent(1)[0].MAD, 24, "01 01 01 00 00000002 00000000")
	h.advance(2 * time.Second)
	h.has(h.sent(1)[0].MAD, 28, "00000002")
	h.arrive(9, rmpp("12", "01 02 01 00 00000002 00000041"))
	last := h.sent(1)[0].MAD
	if h.has(last, 24, "01 01 05 00 00000003 00000046"); !bytes.Equal(last[56:], append(whole[456:], make([]byte, 150)...)) {
		t.Errorf("the last segment holds %x", last[56:])
	}
	h.arrive(9, rmpp("12", "01 02 01 00 00000003 00000041"))
	h.advance(time.Minute)
	h.sent(0)
	f.wantNothing()

	h.is(f.write(to{qp: 1, lid: 9}, whole), nil)
	h.advance(2 * time.Second)
	if header, _ := f.read(); native.Uint32(header[4:]) != uint32(syscall.ETIMEDOUT) {
		t.Error("a transfer that nobody acknowledged did not time out")
	}
}

func TestReassemblyAndShortBuffers(t *testing.T) {
	h := newWorld(t).host(1, false)
	f := h.open(saClient)
	h.is(f.write(to{qp: 1, lid: 9, timeoutMS: 1000}, getTable), nil)
	h.sent(1)
	h.arrive(9, with(rmpp("92", "01 01 03 00 00000001 000000f3"), 255, "aa"))
	h.has(h.sent(1)[0].MAD, 3, "12 00000000 0000002000000007 00110000 00000000 01 02 01 00 00000001 00000041")
	f.wantNothing()
	for range 2 { // as if the last acknowledgement were lost
		h.arrive(9, with(rmpp("92", "01 01 05 00 00000002 00000017"), 56, "bbccddee"))
		h.has(h.sent(1)[0].MAD, 24, "01 02 01 00 00000002")
	}
	_, err := f.Read(nil, 64+255)
	h.is(err, syscall.EINVAL)
	first, err := f.Read(nil, 64+256)
	if h.is(err, syscall.ENOSPC); len(first) != 320 || native.Uint32(first[16:]) != 64+259 {
		t.Errorf("%d bytes of %d", len(first), native.Uint32(first[16:]))
	}
	if _, m := f.read(); !bytes.Equal(m[255:], unhex("aabbccdd")) {
		t.Errorf("the message ends in %x", m[255:])
	}
	f.wantNothing()
}

func TestBrokenTransfersAreAborted(t *testing.T) {
	for header, status := range map[string]string{
		"02 01 03 00 00000001":          "7d",
		"01 09 01 00":                   "79",
		"01 01 03 01 00000001":          "7c",
		"01 01 01 00 00000001":          "78",
		"01 01 03 00 00000002":          "78",
		"01 02 01 00 00000001 00000000": "7a",
		"01 02 01 00 00000002 00000009": "7b",
		"01 03 01 02":                   "7c",
		"01 04 01 01":                   "7c",
	} {
		h := newWorld(t).host(1, false)
		h.is(h.open(saServer).write(to{qp: 1, lid: 9}, table("01", 450)), nil)
		h.arrive(9, rmpp("12", header))
		h.has(h.sent(2)[1].MAD, 24, "01 04 01"+status+"00000000 00000000")
	}

	h := newWorld(t).host(1, false)
	f := h.open(saServer)
	h.is(f.write(to{qp: 1, lid: 9, retries: 3}, table("01", 450)), nil)
	h.arrive(9, rmpp("12", "01 03 01 01")) // a Stop ends the send
	h.arrive(9, rmpp("14", "01 01 03 00 00000001 00000400"))
	h.sent(2)
	h.advance(40 * time.Second)
	h.has(h.sent(1)[0].MAD, 24, "01 04 01 76")
	f.wantNothing()
}

func TestRequestByRMPPTurnsRound(t *testing.T) {
	w := newWorld(t)
	client, server := w.host(1, false).open(saClient), w.host(2, false).open(saServer)
	w.is(client.write(to{qp: 1, lid: 2, timeoutMS: 5000, retries: 3}, with(table("01", 300), 3, "14")), nil)
	w.carry(nil)
	if _, m := server.read(); len(m) != 356 {
		t.Fatalf("the request has %d bytes", len(m))
	}
	w.advance(4 * time.Second) // longer than an acknowledgement may take
	w.is(server.write(to{qp: 1, lid: 1}, with(table("01", 900), 3, "94")), nil)
	w.carry(nil)
	if _, m := client.read(); len(m) != 956 {
		t.Errorf("the response has %d bytes", len(m))
	}
}

func TestAProgramThatSegmentsForItself(t *testing.T) {
	w := newWorld(t)
	own := saServer
	own.flags = 1
	client, server := w.host(1, true).open(saClient), w.host(2, true).open(own)
	w.is(client.write(to{qp: 1, lid: 2, timeoutMS: 100}, with(getTable, 0, "80")), nil)
	w.carry(nil)
	server.read()
	w.is(server.write(to{qp: 1, lid: 1}, table("80", 2000)), syscall.EINVAL)
	for i, segment := range [][]byte{
		with(table("80", 1992), 24, "01 01 03 00 00000001 000007f8"),
		with(table("80", 8), 24, "01 01 05 00 00000002 0000001c"),
	} {
		w.is(server.write(to{qp: 1, lid: 1}, segment), nil)
		w.carry(nil)
		if _, ack := server.read(); len(ack) != 56 || ack[25] != 2 || ack[31] != byte(i+1) {
			t.Fatalf("acknowledged by %x", ack)
		}
	}
	if _, m := client.read(); !bytes.Equal(m[56:], append(table("80", 1992)[56:], 0, 1, 2, 3, 4, 5, 6, 7)) {
		t.Errorf("reassembled %d bytes wrongly", len(m))
	}

	// Segments of a response reach it although no send waits.
	w.hosts[2].arrive(1, rmpp("92", "01 01 03 00 00000001"))
	server.read()
	w.hosts[2].arrive(1, rmpp("92", ""))
	server.wantNothing()
}

func TestMessagesSurviveLoss(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, version := range []string{"01", "80"} {
		for _, size := range []int{0, 1, 199, 200, 201, 400, 1992, 1993, 13_000, 13_001, 300_000} {
			w := newWorld(t)
			client, server := w.host(1, true).open(saClient), w.host(2, true).open(saServer)
			w.is(client.write(to{qp: 1, lid: 2, timeoutMS: 3_600_000}, getTable), nil)
			w.carry(nil)
			whole := table(version, size)
			w.is(server.write(to{qp: 1, lid: 1, timeoutMS: 10, retries: 1000}, whole), nil)
			for range 3000 {
				if w.carry(func() bool { return random.IntN(50) == 0 }); client.Readable() {
					break
				}
				w.advance(10 * time.Millisecond)
			}
			if _, got := client.read(); !bytes.Equal(got[36:], whole[36:]) {
				t.Errorf("version %s: %d bytes came as %d, or changed", version, len(whole), len(got))
			}
		}
	}
}
