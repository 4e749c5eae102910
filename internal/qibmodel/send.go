package qibmodel

import (
	"encoding/binary"
	"time"

	"github.com/smad/smad/attrs"
)

// The send buffers: small ones, large ones, then one for each port's VL 15.
// See qib_getsendbuf_range.
const (
	smallBase    = 0x10_0000
	smallStride  = 0x1000
	smallSize    = 0x880
	smallBuffers = 128
	largeBase    = 0x18_0000
	largeStride  = 0x2000
	largeSize    = 0x1080
	largeBuffers = 32

	firstVL15Buffer = smallBuffers + largeBuffers
	sendBuffers     = firstVL15Buffer + numPorts
	sendBuffersEnd  = largeBase + (largeBuffers+numPorts)*largeStride

	buffersPerAvail = 32 // each has a check bit and a busy bit
	availRegisters  = (sendBuffers + buffersPerAvail - 1) / buffersPerAvail
	availCheck      = 1
	availBusy       = 2
)

// sendDelay is how long a buffer stays busy after its launch.
const sendDelay = 100 * time.Microsecond

// The control word that starts a buffer. See qib_7322_setpbc_control.
var (
	pbcLength = bits{lsb: 0, width: 11} // the packet's words, and one for the ICRC
	pbcPort   = bits{lsb: 58, width: 1}
	pbcVL     = bits{lsb: 59, width: 3}
)

const (
	pbcVL15 = 1 << 63
	pbcSize = 8
)

// SendCtrl, and a port's SendCtrl.
var disarmSendBuf = bits{lsb: 16, width: 8}

const (
	sendBufAvailUpd = 1 << 2
	disarm          = 1 << 31

	sendEnable      = 1 << 3
	vlArbiterEnable = 1 << 15
)

type sendBuffer struct {
	written []byte // from the control word on
	busy    bool
	check   bool // flips at each launch
}

// locateBuffer returns the send buffer at an offset, the place in it, and its size.
func locateBuffer(offset uint32) (index, at, size int) {
	if offset < largeBase {
		offset -= smallBase
		return int(offset / smallStride), int(offset % smallStride), smallSize
	}
	offset -= largeBase
	return smallBuffers + int(offset/largeStride), int(offset % largeStride), largeSize
}

// writeSendBuffer takes a buffer's words in order. The last one launches the packet.
func (c *Chip) writeSendBuffer(offset uint32, size int, value uint64) {
	index, at, capacity := locateBuffer(offset)
	b := &c.buffers[index]
	switch {
	case b.busy:
		c.violate("write to send buffer %d while it is busy", index)
		return
	case at != len(b.written):
		c.violate("write to byte %d of send buffer %d, which holds %d bytes", at, index, len(b.written))
		return
	case at == 0 && size != pbcSize:
		c.violate("the control word of send buffer %d was written in %d bytes, not 8", index, size)
		return
	}
	b.written = binary.LittleEndian.AppendUint64(b.written, value)[:at+size]

	pbc := binary.LittleEndian.Uint64(b.written)
	end := pbcSize + int(pbcLength.of(pbc))*wordSize - icrcSize
	if end < pbcSize+udHeadersSize || end > capacity || len(b.written) > end {
		c.violate("send buffer %d has the control word %#x and %d bytes", index, pbc, len(b.written))
		b.written = nil
		return
	}
	if len(b.written) < end {
		return
	}
	c.launch(index, pbc, b.written[pbcSize:])
	*b = sendBuffer{busy: true, check: !b.check}
	c.showAvailable()
	c.after(sendDelay, func() {
		b.busy = false
		c.showAvailable()
	})
}

func (c *Chip) controlSending(value uint64) {
	index := disarmSendBuf.of(value)
	if value&disarm != 0 && index < sendBuffers {
		c.buffers[index].written = nil
	}
	c.showAvailable()
}

// showAvailable updates SendBufAvail, and its copy in the host's memory.
func (c *Chip) showAvailable() {
	var words [availRegisters]uint64
	for i, b := range c.buffers {
		shift := 2 * (i % buffersPerAvail)
		if b.check {
			words[i/buffersPerAvail] |= availCheck << shift
		}
		if b.busy {
			words[i/buffersPerAvail] |= availBusy << shift
		}
	}
	var inMemory []byte
	if c.values[sendCtrl]&sendBufAvailUpd != 0 {
		inMemory = c.dma("the copy of SendBufAvail", c.values[sendBufAvailAddr], availRegisters*registerSize)
	}
	for i, word := range words {
		c.values[sendBufAvail+uint32(i)*registerSize] = word
		if inMemory != nil {
			binary.LittleEndian.PutUint64(inMemory[i*registerSize:], word)
		}
	}
}

// launch sends a packet, which lacks its two CRCs.
func (c *Chip) launch(index int, pbc uint64, packet []byte) {
	p := c.ports[pbcPort.of(pbc)]
	words := pbcLength.of(pbc)
	d, lrhWords := parseDatagram(packet)
	isSMP := pbc&pbcVL15 != 0
	vl := uint8(pbcVL.of(pbc))
	if isSMP {
		vl = attrs.ManagementVL
	}
	switch {
	case d == nil:
		c.violate("send buffer %d holds no local unreliable datagram: %x", index, packet[:udHeadersSize])
	case isSMP != (index >= firstVL15Buffer) || (isSMP && index != firstVL15Buffer+int(p.index)):
		c.violate("send buffer %d cannot send on VL %d of port %d", index, vl, p.index+1)
	case d.VL != vl || lrhWords != words:
		c.violate("the control word %#x disagrees with the LRH %x", pbc, packet[:8])
	case p.get(portSendCtrl)&sendEnable == 0:
		c.violate("port %d was given a packet before SendEnable", p.index+1)
	case words > maxPktLen.of(p.get(ibcCtrlA)):
		c.violate("a packet of %d words is longer than MaxPktLen of port %d", words, p.index+1)
	case !isSMP && int(vl) >= p.vls():
		p.count(TxUnsupVLErrCnt, 1)
	case p.state == down || (!isSMP && p.state != active) || p.cable == nil:
		p.count(TxDroppedPktCnt, 1)
	default:
		p.count(TxDataPktCnt, 1)
		p.count(TxDwordCnt, words)
		p.cable.Send(d)
	}
}

// parseDatagram reads an LRH, a BTH and a DETH. It returns nil for any other headers.
func parseDatagram(packet []byte) (d *attrs.Datagram, lrhWords uint64) {
	const (
		nextIsBTH  = 2
		udSendOnly = 0x64
	)
	lrh := (*attrs.LRH)(packet)
	bth := (*attrs.BTH)(packet[len(lrh):])
	deth := (*attrs.DETH)(packet[len(lrh)+len(bth):])
	end := len(packet) - int(bth.PadCount())
	if lrh.NextHeader() != nextIsBTH || bth.Opcode() != udSendOnly || end < udHeadersSize {
		return nil, 0
	}
	d = &attrs.Datagram{
		VL:       lrh.VL(),
		SL:       lrh.SL(),
		SLID:     lrh.SLID(),
		DLID:     lrh.DLID(),
		PKey:     bth.PKey(),
		SourceQP: deth.SourceQP(),
		DestQP:   bth.DestQP(),
		QKey:     deth.QKey(),
		Payload:  packet[udHeadersSize:end],
	}
	return d, uint64(lrh.PacketWords())
}
