package qib

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The chip puts a packet's headers in a ring, the header queue, and its payload
// in the next of a ring of eager buffers. Both QPs of a port share them.
const (
	queueEntries = 256
	entryWords   = 32
	entrySize    = 4 * entryWords

	// eagerEntries is fixed by the chip. No more than queueEntries are ever in use,
	// so they take turns on that many buffers.
	eagerEntries = 1024
	eagerSize    = 4096
)

// The memory: the state of the send buffers, and then each port's rings.
const (
	pageSize       = 4096
	queueSize      = queueEntries * entrySize
	portMemorySize = queueSize + queueEntries*eagerSize

	// MemorySize is how much the chip needs.
	MemorySize = pageSize + numPorts*portMemorySize
)

func queueOffset(n attrs.PortNum) int { return pageSize + int(n-1)*portMemorySize }

func eagerOffset(n attrs.PortNum, index int) int {
	return queueOffset(n) + queueSize + index%queueEntries*eagerSize
}

// queue is how far a port's header queue has been read.
type queue struct {
	head uint64 // in words
	// held says that the agent has the packet at head. It stays in the ring until
	// the agent asks for the next, so that a kill does not lose it.
	held bool
}

// startReceiving follows qib_late_7322_initreg, qib_7322_put_tid and rcvctrl_7322_mod.
func (c *chip) startReceiving() {
	const (
		kernelHeaderWords = 9
		xrcOpcode         = 5
		kernelDirectQP    = 0x656b78 // whose packets the chip treats differently
		interruptDelay    = 375      // in ticks of 16 ns
		addressShift      = 11
		sizeIs4K          = 2 << 37
	)
	c.field("RcvHdrEntSize").Set(entryWords)
	c.field("RcvHdrSize").Set(kernelHeaderWords)
	c.field("RcvHdrCnt").Set(queueEntries)
	c.field("RcvCtrl.XrcTypeCode").Set(xrcOpcode)
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		context := int(n - 1)
		for index := range eagerEntries {
			address := c.memory.Address + uint64(eagerOffset(n, index))
			c.field("RcvEgrArray").Index(context*eagerEntries + index).Set(address>>addressShift | sizeIs4K)
		}
		c.portField(n, "RcvBTHQP").Set(kernelDirectQP)
		c.portField(n, "RcvAvailTimeOut").Set(interruptDelay)
		c.portField(n, "RcvHdrAddr").Set(c.memory.Address + uint64(queueOffset(n)))
		c.portField(n, "PortRcvCtrl.ContextEnable").Set(1 << context)
		c.portField(n, "PortRcvCtrl.RcvIBPortEnable").Set(1)
	}
	c.field("RcvCtrl.IntrAvail").Set(1<<numPorts - 1)
}

func (c *chip) resumeQueue(n attrs.PortNum) {
	c.queues[n] = queue{head: c.portField(n, "RcvHdrHead.RcvHeadPointer").Get()}
	c.writeHead(n)
}

// writeHead gives the chip the entries before head, and asks for an interrupt at the next packet.
func (c *chip) writeHead(n attrs.PortNum) {
	const afterOnePacket = 1 << 32
	c.portField(n, "RcvHdrHead").Set(c.queues[n].head | afterOnePacket)
}

// entry is one of the header queue: the packet's headers, and in its last 8
// bytes the flags that the qib_hdrget functions read.
type entry [entrySize]byte

func (e *entry) flags() uint64 { return binary.LittleEndian.Uint64(e[entrySize-8:]) }

func (e *entry) packetSize() int { return 4 * int(e.flags()&0x7ff) }

func (e *entry) isOrdinary() bool { return e.flags()>>11&7 == 2 }

func (e *entry) eagerIndex() int { return int(e.flags() >> 16 & 0xfff) }

func (e *entry) usesEager() bool { return e.flags()>>31&1 == 1 }

func (e *entry) headerOffset() int { return 4 * int(e.flags()>>36&0x7ff) }

func (e *entry) hasErrors() bool { return e.flags()>>55 != 0 }

func (c *chip) headEntry(n attrs.PortNum) *entry {
	index := int(c.queues[n].head/entryWords) % queueEntries
	return (*entry)(c.memory.Bytes[queueOffset(n)+index*entrySize:])
}

// Receive implements hw.Transport. The ports take turns.
func (c *chip) Receive(p *hw.Packet) (received bool, err error) {
	err = c.device.Do(func() error {
		c.release(c.lastServed)
		for i := 0; i < numPorts && !received; i++ {
			c.lastServed = c.lastServed%numPorts + 1
			received = c.receive(c.lastServed, p)
		}
		return nil
	})
	return received && err == nil, err
}

// release moves past the packet that the agent has had, as qib_update_7322_usrhead does.
func (c *chip) release(n attrs.PortNum) {
	q := &c.queues[n]
	if !q.held {
		return
	}
	if e := c.headEntry(n); e.usesEager() {
		c.portField(n, "RcvEgrIndexHead").Set(uint64(e.eagerIndex()))
	}
	q.head = (q.head + entryWords) % (queueEntries * entryWords)
	q.held = false
	c.writeHead(n)
}

// receive takes a port's next MAD, and passes over every other packet.
func (c *chip) receive(n attrs.PortNum, p *hw.Packet) bool {
	tail := c.portField(n, "RcvHdrTail").Get()
	c.device.Fence()
	for range queueEntries {
		if c.queues[n].head == tail || tail >= queueEntries*entryWords {
			break
		}
		c.queues[n].held = true
		if c.parse(n, c.headEntry(n), p) {
			return true
		}
		c.release(n)
	}
	return false
}

// A MAD's packet, without a global route header.
const (
	lrhSize     = len(attrs.LRH{})
	bthSize     = len(attrs.BTH{})
	headersSize = lrhSize + bthSize + len(attrs.DETH{})
	icrcSize    = 4

	nextIsBTH    = 2
	opcodeUDSend = 0x64
)

// parse reports whether an entry is a MAD that qib_ud_rcv would take, and puts it in p.
func (c *chip) parse(n attrs.PortNum, e *entry, p *hw.Packet) bool {
	isWhole := e.packetSize() == headersSize+attrs.MADSize+icrcSize && e.headerOffset()+headersSize <= entrySize
	if e.hasErrors() || !e.isOrdinary() || !e.usesEager() || !isWhole {
		return false
	}
	headers := e[e.headerOffset():]
	lrh := (*attrs.LRH)(headers)
	bth := (*attrs.BTH)(headers[lrhSize:])
	deth := (*attrs.DETH)(headers[lrhSize+bthSize:])
	if lrh.NextHeader() != nextIsBTH || bth.Opcode() != opcodeUDSend || bth.DestQP() > 1 {
		return false
	}
	payload := c.memory.Bytes[eagerOffset(n, e.eagerIndex()):][:attrs.MADSize]
	*p = hw.Packet{
		MAD: append(p.MAD[:0], payload...), Port: n,
		SLID: lrh.SLID(), DLID: lrh.DLID(), SL: lrh.SL(), PKey: bth.PKey(),
	}
	isForQP0 := bth.DestQP() == 0
	if !isForQP0 {
		p.QP = deth.SourceQP()
		p.QKey = deth.QKey()
	}
	return isForQP0 == (lrh.VL() == attrs.ManagementVL) && isForQP0 == p.MAD.Class().IsSMP()
}
