package qibmodel

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// Bits of RcvCtrl, and of a port's RcvCtrl.
const (
	intrAvail = 1 << 20 // for context 0
	tailUpd   = 1 << 47

	contextEnableKernel    = 1 << 0 // for context 0
	rcvIBPortEnable        = 1 << 39
	rcvPartitionKeyDisable = 1 << 41
)

// Each kernel context has half of the first 2048 entries of RcvEgrArray.
const eagerBuffers = 1024

// An entry of RcvEgrArray.
var (
	eagerAddress = bits{lsb: 0, width: 37} // in units of 2 KiB
	eagerSize    = bits{lsb: 37, width: 3} // 1 KiB << this; 0 is no buffer
)

// RcvHdrHead.
var (
	headPointer = bits{lsb: 0, width: 32} // in words
	headCounter = bits{lsb: 32, width: 16}
)

// The receive header flags, which end each entry of the header queue. See
// qib_hdrget_length_in_bytes and its neighbours.
var (
	rhfWords       = bits{lsb: 0, width: 11}
	rhfType        = bits{lsb: 11, width: 3}
	rhfEagerIndex  = bits{lsb: 16, width: 12}
	rhfSequence    = bits{lsb: 32, width: 4}
	rhfHeaderStart = bits{lsb: 36, width: 11}
)

const (
	rhfUseEager  = 1 << 31
	typeNonKD    = 2 // an ordinary InfiniBand packet
	lastSequence = 13

	wordSize      = 4
	rhfSize       = 8
	udHeadersSize = 8 + 12 + 8 // LRH, BTH and DETH
	icrcSize      = 4
	vcrcSize      = 2
)

// context is the state of a receive context that no register shows.
type context struct {
	sequence uint64
	// wanted is how many waiting packets raise an interrupt; 0 once it was raised.
	wanted uint64
}

func (p *port) user(offset uint32) uint64 { return p.chip.values[offset+p.index*userStride] }

func (p *port) setUser(offset uint32, value uint64) { p.chip.values[offset+p.index*userStride] = value }

// own reads this context's element of an array of registers.
func (p *port) own(first uint32) uint64 { return p.chip.values[first+p.index*registerSize] }

// controlReceiving starts a context afresh when it is enabled. See rcvctrl_7322_mod.
func (p *port) controlReceiving(old, value uint64) {
	enable := uint64(contextEnableKernel) << p.index
	if old&enable != 0 || value&enable == 0 {
		return
	}
	entryBytes := p.chip.values[rcvHdrEntSize] * wordSize
	if p.own(rcvHdrAddr) == 0 || p.chip.values[rcvHdrCnt] < 2 || entryBytes < udHeadersSize+rhfSize {
		p.chip.violate("context %d was enabled before it had a header queue", p.index)
		p.set(portRcvCtrl, value&^enable)
		return
	}
	p.context = context{sequence: 1}
	for _, offset := range []uint32{rcvHdrHead, rcvHdrTail, rcvEgrIndexHead, rcvEgrIndexTail} {
		p.setUser(offset, 0)
	}
}

// moveHead acts on a write to RcvHdrHead, which also asks for the next interrupt.
func (p *port) moveHead(value uint64) {
	head := headPointer.of(value)
	entryWords := p.chip.values[rcvHdrEntSize]
	if head >= p.queueWords() || head%entryWords != 0 {
		p.chip.violate("the head of context %d was set to %d, where no entry starts", p.index, head)
		return
	}
	p.wanted = headCounter.of(value)
	p.announce()
}

func (p *port) queueWords() uint64 { return p.chip.values[rcvHdrCnt] * p.chip.values[rcvHdrEntSize] }

// announce raises RcvAvail if enough packets wait. With a time-out, one is enough.
func (p *port) announce() {
	if p.wanted == 0 || p.chip.values[rcvCtrl]&(intrAvail<<p.index) == 0 {
		return
	}
	words := (p.user(rcvHdrTail) + p.queueWords() - headPointer.of(p.user(rcvHdrHead))) % p.queueWords()
	waiting := words / p.chip.values[rcvHdrEntSize]
	if waiting == 0 || (waiting < p.wanted && p.own(rcvAvailTimeOut) == 0) {
		return
	}
	p.wanted = 0
	p.chip.values[intStatus] |= rcvAvailInt << p.index
	p.chip.updateInterrupt()
}

// Receive takes a packet from the cable.
func (c *Chip) Receive(n attrs.PortNum, d *attrs.Datagram) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.port(n)
	if p.state == down {
		return
	}
	packet := d.Append(nil)
	packet = packet[:len(packet)-vcrcSize]
	p.count(RxDataPktCnt, 1)
	p.count(RxDwordCnt, uint64(len(packet)/wordSize))

	isSMP := d.VL == attrs.ManagementVL
	enabled := uint64(rcvIBPortEnable | contextEnableKernel<<p.index)
	isEnabled := p.get(portRcvCtrl)&enabled == enabled
	switch {
	case isSMP && !isEnabled:
		p.count(RxVL15DroppedPktCnt, 1)
	case isSMP:
		p.deliver(packet)
	case !isEnabled || p.state == initialize:
		p.count(RxDroppedPktCnt, 1)
	case int(d.VL) >= p.vls():
		p.count(RxVlErrCnt, 1)
	case !p.admits(d.PKey):
		p.count(RxPKeyMismatchCnt, 1)
	default:
		p.deliver(packet)
	}
}

// admits checks a partition, but not the kind of membership. The default
// partition always passes, as qib_set_part_key says.
func (p *port) admits(key attrs.PKey) bool {
	const partition = 0x7fff
	if p.get(portRcvCtrl)&rcvPartitionKeyDisable != 0 || key&partition == partition {
		return true
	}
	for _, own := range p.pkeys() {
		if own&partition != 0 && own&partition == key&partition {
			return true
		}
	}
	return false
}

// deliver puts a packet's headers in the header queue and the rest in an eager
// buffer, as qib_kreceive expects to find them.
func (p *port) deliver(packet []byte) {
	c := p.chip
	entryWords := c.values[rcvHdrEntSize]
	tail := p.user(rcvHdrTail)
	nextTail := (tail + entryWords) % p.queueWords()
	eager := p.user(rcvEgrIndexTail)
	nextEager := (eager + 1) % eagerBuffers
	if nextTail == headPointer.of(p.user(rcvHdrHead)) || nextEager == p.user(rcvEgrIndexHead) {
		c.values[rxP0HdrEgrOvflCnt+p.index*registerSize]++
		return
	}

	headers := packet[:udHeadersSize]
	payload := packet[udHeadersSize : len(packet)-icrcSize]
	buffer := p.eagerBuffer(eager, len(payload))
	entry := c.dma("the header queue", p.own(rcvHdrAddr)+tail*wordSize, int(entryWords*wordSize))
	if buffer == nil || entry == nil {
		return
	}
	copy(buffer, payload)
	flagsStart := len(entry) - rhfSize
	headersStart := flagsStart - len(headers)
	copy(entry[headersStart:], headers)
	flags := rhfUseEager |
		rhfWords.with(uint64(len(packet)/wordSize)) |
		rhfType.with(typeNonKD) |
		rhfEagerIndex.with(eager) |
		rhfSequence.with(p.sequence) |
		rhfHeaderStart.with(uint64(headersStart/wordSize))
	binary.LittleEndian.PutUint64(entry[flagsStart:], flags)

	p.sequence = p.sequence%lastSequence + 1
	p.setUser(rcvHdrTail, nextTail)
	p.setUser(rcvEgrIndexTail, nextEager)
	if c.values[rcvCtrl]&tailUpd != 0 {
		if copyOfTail := c.dma("the tail's copy", p.own(rcvHdrTailAddr), registerSize); copyOfTail != nil {
			binary.LittleEndian.PutUint64(copyOfTail, nextTail)
		}
	}
	p.announce()
}

// eagerBuffer returns the memory that an entry of RcvEgrArray names, or nil.
func (p *port) eagerBuffer(index uint64, size int) []byte {
	const addressUnit = 2048
	entry := p.chip.values[rcvEgrArray+(p.index*eagerBuffers+uint32(index))*registerSize]
	if eagerSize.of(entry) == 0 {
		p.chip.violate("context %d has no eager buffer %d", p.index, index)
		return nil
	}
	if size > 1024<<eagerSize.of(entry) {
		p.count(RxDroppedPktCnt, 1)
		return nil
	}
	return p.chip.dma("an eager buffer", eagerAddress.of(entry)*addressUnit, size)
}
