package qibmodel

import (
	"math"

	"github.com/smad/smad/attrs"
)

// port is one InfiniBand port, with the receive context of the same number.
type port struct {
	chip  *Chip
	index uint32
	cable Cable
	link
	context
}

func (c *Chip) port(n attrs.PortNum) *port { return c.ports[n-1] }

// get reads this port's copy of a register of the first port.
func (p *port) get(offset uint32) uint64 { return p.chip.values[offset+p.index*portStride] }

func (p *port) set(offset uint32, value uint64) { p.chip.values[offset+p.index*portStride] = value }

func (p *port) reset() {
	p.link = link{training: pollActive}
	p.context = context{}
	p.offer()
}

// stored acts on a write, if it was to one of this port's registers.
func (p *port) stored(offset uint32, old, value uint64) {
	switch offset {
	case portErrClear:
		p.set(portErrStatus, p.get(portErrStatus)&^value)
	case portErrMask:
		p.chip.updateInterrupt()
	case portRcvCtrl:
		p.controlReceiving(old, value)
	case ibcCtrlA:
		p.controlLink(value)
	case ibcCtrlB:
		p.checkRates(old, value)
		p.offer()
	case ibPCSConfig:
		p.followReset()
	case ibSDTestIfTx:
		if old&creditChange != 0 && value&creditChange == 0 {
			p.credits = p.writtenCredits()
		}
	}
}

func (p *port) count(counter Counter, n uint64) {
	value := p.get(uint32(counter)) + n
	if !counter.isWide() {
		value &= math.MaxUint32
	}
	p.set(uint32(counter), value)
}

// Count adds to a counter, as errors on the link or a long life would.
func (c *Chip) Count(n attrs.PortNum, counter Counter, amount uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.port(n).count(counter, amount)
}

// Fields of an arbitration entry.
var (
	entryWeight = bits{lsb: 0, width: 8}
	entryVL     = bits{lsb: 16, width: 3}
)

// Weight is an entry of an arbitration table.
type Weight struct{ VL, Weight uint8 }

// Settings is what a port's registers hold, those that software cannot read too.
type Settings struct {
	State            attrs.PortState
	LID, SendLID     attrs.LID
	LIDMask          uint16
	SendLIDMask      uint16
	MaxPacketWords   int
	VLs              int
	Credits          [dataVLs]int // as the link layer last took them over
	PhyErrorLimit    uint8
	OverrunLimit     uint8
	SleepsWhenDown   bool
	PKeys            [4]attrs.PKey
	VLHighLimit      uint8
	ArbiterEnabled   bool
	Low, High        [arbitrationEntries]Weight
	HeartbeatGUID    attrs.GUID
	Yellow, Green    bool // the LEDs
	TimesLinkWasLost int
}

// Settings reads a port behind software's back.
func (c *Chip) Settings(n attrs.PortNum) Settings {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.port(n)
	a := p.get(ibcCtrlA)
	b := p.get(ibcCtrlB)
	leds := c.values[extCtrl] >> (2 * p.index)
	return Settings{
		State:            attrs.Down + attrs.PortState(p.state),
		LID:              attrs.LID(dlid.of(b)),
		SendLID:          attrs.LID(p.get(sendIBSLIDAssign)),
		LIDMask:          uint16(dlidMask.of(b)),
		SendLIDMask:      uint16(p.get(sendIBSLIDMask)),
		MaxPacketWords:   int(maxPktLen.of(a)),
		VLs:              p.vls(),
		Credits:          p.credits.data,
		PhyErrorLimit:    uint8(phyErrThreshold.of(a)),
		OverrunLimit:     uint8(overrunThreshold.of(a)),
		SleepsWhenDown:   a&linkDownDefaultSleep != 0,
		PKeys:            p.pkeys(),
		VLHighLimit:      uint8(p.get(highPriorityLimit)),
		ArbiterEnabled:   p.get(portSendCtrl)&vlArbiterEnable != 0,
		Low:              p.weights(lowPriority),
		High:             p.weights(highPriority),
		HeartbeatGUID:    attrs.GUID(p.get(heartbeatGUID)),
		Yellow:           leds&1 != 0,
		Green:            leds&2 != 0,
		TimesLinkWasLost: int(p.get(uint32(IBLinkDownedCnt))),
	}
}

func (p *port) pkeys() [4]attrs.PKey {
	var keys [4]attrs.PKey
	for i := range keys {
		keys[i] = attrs.PKey(p.get(rcvPartitionKey) >> (16 * i))
	}
	return keys
}

func (p *port) weights(first uint32) [arbitrationEntries]Weight {
	var table [arbitrationEntries]Weight
	for i := range table {
		entry := p.get(first + uint32(i)*registerSize)
		table[i] = Weight{VL: uint8(entryVL.of(entry)), Weight: uint8(entryWeight.of(entry))}
	}
	return table
}
