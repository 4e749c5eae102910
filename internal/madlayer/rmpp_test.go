package madlayer_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"
)

// table returns an SA GetTableResp, to be sent by RMPP, with size bytes of records.
func table(version string, size int) []byte {
	m := mad(saDataAt+size, version+"030292 00000000 0000002000000007 00110000 00000000 00000100")
	for i := range size {
		m[saDataAt+i] = byte(i % 251)
	}
	return m
}

var getTable = mad(256, "01030212 00000000 0000000000000007 0011")

// rmpp returns a packet of a GetTable's transfer with this method and RMPP header.
func rmpp(method, rmppHeader string) []byte {
	return mad(256, "010302"+method+"00000000 0000002000000007 00110000 00000000"+rmppHeader)
}

func TestSegmentsOnTheWire(t *testing.T) {
	h := newHost(t)
	f := h.open(saServer)
	whole := table("01", 450)
	f.send(header{qp: 1, lid: peerLID, retries: 1}, whole)
	h.wantError(f.write(header{qp: 1, lid: peerLID}, whole), syscall.EINVAL)
	h.wantBytes(h.sentMAD(), rmppAt, "01 01 03 00 00000001 000001fe") // 450 and three SA headers
	h.arrive(8, rmpp("12", "01 02 01 00 00000001 00000041"))          // not the peer
	h.arrive(peerLID, rmpp("12", "01 02 01 00 00000001 00000002"))
	h.wantBytes(h.sentMAD(), rmppAt, "01 01 01 00 00000002 00000000")
	h.advance(2 * time.Second)
	h.wantBytes(h.sentMAD(), segmentAt, "00000002")
	h.arrive(peerLID, rmpp("12", "01 02 01 00 00000002 00000041"))
	last := h.sentMAD()
	h.wantBytes(last, rmppAt, "01 01 05 00 00000003 00000046")
	if !bytes.Equal(last[saDataAt:], append(whole[456:], make([]byte, 150)...)) {
		t.Errorf("the last segment holds %x", last[saDataAt:])
	}
	h.arrive(peerLID, rmpp("12", "01 02 01 00 00000003 00000041"))
	h.advance(time.Minute)
	h.sent(0)
	f.wantNothing()

	f.send(header{qp: 1, lid: peerLID}, whole)
	h.advance(2 * time.Second)
	if got, _ := f.read(); syscall.Errno(got.status) != syscall.ETIMEDOUT {
		t.Error("a transfer that nobody acknowledged did not time out")
	}
}

func TestReassemblyAndShortBuffers(t *testing.T) {
	h := newHost(t)
	f := h.open(saClient)
	f.send(header{qp: 1, lid: peerLID, timeoutMS: 1000}, getTable)
	h.sent(1)
	h.arrive(peerLID, with(rmpp("92", "01 01 03 00 00000001 000000f3"), 255, "aa"))
	h.wantBytes(h.sentMAD(), methodAt, "12 00000000 0000002000000007 00110000 00000000 01 02 01 00 00000001 00000041")
	f.wantNothing()
	for range 2 { // as if the last acknowledgement were lost
		h.arrive(peerLID, with(rmpp("92", "01 01 05 00 00000002 00000017"), saDataAt, "bbccddee"))
		h.wantBytes(h.sentMAD(), rmppAt, "01 02 01 00 00000002")
	}
	_, err := f.Read(nil, headerSize+255)
	h.wantError(err, syscall.EINVAL)
	first, err := f.Read(nil, headerSize+256)
	h.wantError(err, syscall.ENOSPC)
	if len(first) != headerSize+256 || parseHeader(first).length != headerSize+259 {
		t.Errorf("%d bytes of %d", len(first), parseHeader(first).length)
	}
	if _, m := f.read(); !bytes.Equal(m[255:], unhex("aabbccdd")) {
		t.Errorf("the message ends in %x", m[255:])
	}
	f.wantNothing()
}

func TestBrokenTransfersAreAborted(t *testing.T) {
	const (
		badSegment     = "78"
		badType        = "79"
		windowTooSmall = "7a"
		segmentTooBig  = "7b"
		badStatus      = "7c"
		badVersion     = "7d"
	)
	for broken, status := range map[string]string{
		"02 01 03 00 00000001":          badVersion,
		"01 09 01 00":                   badType,
		"01 01 03 01 00000001":          badStatus,
		"01 01 01 00 00000001":          badSegment,
		"01 01 03 00 00000002":          badSegment,
		"01 02 01 00 00000001 00000000": windowTooSmall,
		"01 02 01 00 00000002 00000009": segmentTooBig,
		"01 03 01 02":                   badStatus,
		"01 04 01 01":                   badStatus,
	} {
		h := newHost(t)
		h.open(saServer).send(header{qp: 1, lid: peerLID}, table("01", 450))
		h.arrive(peerLID, rmpp("12", broken))
		h.wantBytes(h.sent(2)[1].MAD, rmppAt, "01 04 01"+status+"00000000 00000000")
	}
}

func TestAStopEndsASendAndASlowTransferIsAborted(t *testing.T) {
	h := newHost(t)
	f := h.open(saServer)
	f.send(header{qp: 1, lid: peerLID, retries: 3}, table("01", 450))
	h.arrive(peerLID, rmpp("12", "01 03 01 01"))
	h.arrive(peerLID, rmpp("14", "01 01 03 00 00000001 00000400"))
	h.sent(2)
	h.advance(40 * time.Second)
	h.wantBytes(h.sentMAD(), rmppAt, "01 04 01 76")
	f.wantNothing()
}

func TestRequestByRMPPTurnsRound(t *testing.T) {
	w := newWorld(t)
	client := w.host(1, infiniBand).open(saClient)
	server := w.host(2, infiniBand).open(saServer)
	client.send(header{qp: 1, lid: 2, timeoutMS: 5000, retries: 3}, with(table("01", 300), methodAt, "14"))
	w.carry()
	if _, m := server.read(); len(m) != 356 {
		t.Fatalf("the request has %d bytes", len(m))
	}
	w.advance(4 * time.Second) // longer than an acknowledgement may take
	server.send(header{qp: 1, lid: 1}, with(table("01", 900), methodAt, "94"))
	w.carry()
	if _, m := client.read(); len(m) != 956 {
		t.Errorf("the response has %d bytes", len(m))
	}
}

func TestAProgramThatSegmentsForItself(t *testing.T) {
	w := newWorld(t)
	own := saServer
	own.flags = 1 // the program does RMPP
	client := w.host(1, omniPath).open(saClient)
	server := w.host(2, omniPath).open(own)
	client.send(header{qp: 1, lid: 2, timeoutMS: 100}, with(getTable, baseVersionAt, "80"))
	w.carry()
	server.read()
	w.wantError(server.write(header{qp: 1, lid: 1}, table("80", 2000)), syscall.EINVAL)
	for i, segment := range [][]byte{
		with(table("80", 1992), rmppAt, "01 01 03 00 00000001 000007f8"),
		with(table("80", 8), rmppAt, "01 01 05 00 00000002 0000001c"),
	} {
		server.send(header{qp: 1, lid: 1}, segment)
		w.carry()
		_, ack := server.read()
		w.wantBytes(ack, rmppAt, fmt.Sprintf("01 02 01 00 %08x", i+1))
		if len(ack) != saDataAt {
			t.Fatalf("the acknowledgement has %d bytes", len(ack))
		}
	}
	if _, m := client.read(); !bytes.Equal(m[saDataAt:], append(table("80", 1992)[saDataAt:], 0, 1, 2, 3, 4, 5, 6, 7)) {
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
	oneInFifty := func() bool { return random.IntN(50) == 0 }
	for _, version := range []string{"01", "80"} {
		for _, size := range []int{0, 1, 199, 200, 201, 400, 1992, 1993, 13_000, 13_001, 300_000} {
			w := newWorld(t)
			client := w.host(1, omniPath).open(saClient)
			server := w.host(2, omniPath).open(saServer)
			client.send(header{qp: 1, lid: 2, timeoutMS: 3_600_000}, getTable)
			w.carry()
			whole := table(version, size)
			server.send(header{qp: 1, lid: 1, timeoutMS: 10, retries: 1000}, whole)
			for range 3000 {
				w.carryUnless(oneInFifty)
				if client.Readable() {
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
