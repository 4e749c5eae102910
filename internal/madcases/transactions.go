package madcases

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

func responseNeedsWait(p *port) {
	const upperHalf = 0xaaaaaaaa
	f := p.open(smpClient, smpClient)
	f.send(directedFor(0), directedGet(1, 1))
	second := directedFor(forever)
	second.agent = 1
	f.send(second, directedGet(upperHalf<<32|2, 1))
	h, m := f.wantResponse(2)
	if h.agent != 1 || h.qp != 0 || h.lid != 0xffff || m.TID()>>32 == upperHalf {
		p.Errorf("the response has TID %#x and header %+v", m.TID(), h)
	}
	if m.HopPointer() != 0 || !m.Returning() {
		p.Errorf("the hop pointer is %d; returning: %v", m.HopPointer(), m.Returning())
	}
	f.wantNothing()
}

func timeoutReport(p *port) {
	f := p.open(smpClient)
	sent := directedFor(briefly)
	sent.retries = 1
	f.send(sent, lostGet(7))
	h, m := f.wantTimeout(7)
	sent.status = uint32(unix.ETIMEDOUT)
	if h != sent || len(m) != attrs.HeaderSize || m.Method() != attrs.MethodGet {
		p.Errorf("%d bytes of %v, with header %+v", len(m), m.Method(), h)
	}
}

func duplicateTID(p *port) {
	f := p.open(smpClient, smpClient)
	f.send(directedFor(forever), lostGet(7))
	p.wantError("the same TID", f.write(directedFor(forever), lostGet(7)), unix.EINVAL)
	other := directedFor(forever)
	other.agent = 1
	p.wantError("that TID from another agent", f.write(other, lostGet(7)), nil)
}

func zeroHopWithoutTimeout(p *port) {
	f := p.open(smpClient)
	f.send(directedFor(0), directedGet(7))
	if h, _ := f.wantResponse(7); h.lid != 0xffff {
		p.Errorf("the response is from LID %#x", h.lid)
	}
}

// zeroHopSMInfo returns a Get that the port's agent leaves to software, if IsSM is set.
func zeroHopSMInfo(tid uint64) attrs.MAD {
	m := directedGet(tid)
	m.SetAttributeID(attrs.IDSMInfo)
	return m
}

func zeroHopNeverTimesOut(p *port) {
	p.holdIsSM()
	client := p.open(smpClient)
	server := p.open(smpServer)
	h := directedFor(briefly)
	h.retries = 2
	client.send(h, zeroHopSMInfo(7))
	_, request := server.receive()
	client.wantNothing()
	server.wantNothing() // it is not retried

	request.Answer(attrs.StatusOK)
	server.send(directedFor(0), request)
	client.wantResponse(7)
}

func zeroHopUnclaimed(p *port) {
	p.holdIsSM()
	f := p.open(smpClient)
	f.send(directedFor(briefly), zeroHopSMInfo(7))
	f.wantNothing()
}

func ownQueuePair(p *port) {
	onQP1 := p.open(generalClient)
	onQP1.send(directedFor(10*briefly), directedGet(1, 1))
	onQP1.wantTimeout(1)
	onQP1.send(directedFor(forever), directedGet(2)) // a zero-hop SMP uses no QP
	onQP1.wantResponse(2)

	onQP0 := p.open(smpClient)
	onQP0.send(p.toSelf(10*briefly), generalGet(attrs.ClassPerformance, 3))
	onQP0.wantTimeout(3)
	onQP1.send(p.toSelf(forever), generalGet(attrs.ClassPerformance, 4))
	onQP1.wantResponse(4)
}

func rmppAgentAndOtherClass(p *port) {
	f := p.open(rmppClient)
	p.wantError("a performance Get", f.write(p.toSelf(0), generalGet(attrs.ClassPerformance, 1)), unix.EINVAL)
}

func servedRequest(p *port) {
	const retries = 2
	client := p.open(generalClient)
	server := p.open(smpClient, vendorServer)
	h := p.toSelf(briefly)
	h.retries = retries
	client.send(h, vendorGet(1))
	client.wantTimeout(1)
	var late attrs.MAD
	for range 1 + retries {
		h, late = server.receive()
		if h != (header{agent: 1, length: packetSize, qp: 1, lid: p.lid}) {
			p.Errorf("the request has header %+v", h)
		}
	}
	late.Answer(attrs.StatusOK)
	server.send(h, late)

	client.send(p.toSelf(forever), vendorGet(2))
	h, request := server.receive()
	request.Answer(attrs.StatusOK)
	server.send(h, request)
	client.wantResponse(2)
}

func unclaimedRequest(p *port) {
	const lastOUIByte = 39
	p.open(vendorServer)
	client := p.open(generalClient)
	client.send(p.toSelf(forever), changed(vendorGet(1), lastOUIByte, 0x06))
	if _, m := client.wantResponse(1); m.Status() != attrs.StatusUnsupportedAttribute {
		p.Errorf("another vendor's Get has status %v", m.Status())
	}
}

// The fields of an RMPP header, and the size of all headers of a vendor's MAD.
const (
	rmppType     = 25
	rmppFlags    = 26
	rmppSegment  = 28
	rmppLength   = 32
	vendorHeader = 40

	typeData   = 1
	typeAck    = 2
	flagActive = 1
	flagFirst  = 2
	flagLast   = 4
)

// longResponse answers a vendor's request with size bytes, to be sent by RMPP.
func longResponse(request attrs.MAD, size int) attrs.MAD {
	m := attrs.MAD(bytes.Clone(request[:vendorHeader]))
	m.Answer(attrs.StatusOK)
	m[rmppFlags] = flagActive
	for i := range size {
		m = append(m, byte(i%251))
	}
	return m
}

func wholeMessage(p *port) {
	client := p.open(rmppClient)
	server := p.open(rmppServer)
	client.send(p.toSelf(forever), vendorGet(1))
	h, request := server.receive()
	whole := longResponse(request, 1000)
	server.send(h, whole)

	client.awaitReadable()
	first := make([]byte, packetSize)
	_, err := unix.Read(client.fd, first)
	p.wantError("room for one packet", err, unix.ENOSPC)
	if length := int(parseHeader(first).length); length != headerSize+len(whole) {
		p.Errorf("the header announces %d bytes, want %d", length, headerSize+len(whole))
	}
	if !bytes.Equal(first[headerSize+vendorHeader:], whole[vendorHeader:attrs.MADSize]) {
		p.Error("the first segment did not come along with ENOSPC")
	}
	if _, m := client.wantResponse(1); !bytes.Equal(m[vendorHeader:], whole[vendorHeader:]) {
		p.Errorf("%d bytes came as %d, or changed", len(whole), len(m))
	}
}

func ownSegments(p *port) {
	const size, vendorFields = 300, 4 // the OUI counts as payload in each segment
	client := p.open(agent{qp: 1, class: vendorClass, version: 1, oui: vendorOUI, rmpp: 1, flags: userRMPP})
	server := p.open(rmppServer)
	client.send(p.toSelf(forever), vendorGet(1))
	h, request := server.receive()
	server.send(h, longResponse(request, size))

	h, first := client.wantResponse(1)
	p.wantSegment(first, 1, flagActive|flagFirst, size+2*vendorFields)
	ack := changed(first, rmppType, typeAck)
	ack.SetMethod(attrs.MethodGet)
	ack[rmppFlags] = flagActive
	binary.BigEndian.PutUint32(ack[rmppLength:], 2)
	client.send(h, ack)
	_, last := client.wantResponse(1) // although no send waits
	p.wantSegment(last, 2, flagActive|flagLast, size-(attrs.MADSize-vendorHeader)+vendorFields)
}

func (p *port) wantSegment(m attrs.MAD, number uint32, flags byte, length uint32) {
	p.Helper()
	const allFlags = flagActive | flagFirst | flagLast
	gotNumber := binary.BigEndian.Uint32(m[rmppSegment:])
	gotLength := binary.BigEndian.Uint32(m[rmppLength:])
	if m[rmppType] != typeData || m[rmppFlags]&allFlags != flags || gotNumber != number || gotLength != length {
		p.Errorf("segment %d has the RMPP header %x, want flags %#x and length %d", number, m[24:36], flags, length)
	}
}
