package qib

import (
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// sendBuffer is memory in the chip. A packet leaves when its last word is written there.
type sendBuffer struct {
	number int
	at     uint32
}

// startSending has the chip keep the state of its send buffers at the start of the memory.
func (c *chip) startSending() {
	clear(c.memory.Bytes[:pageSize])
	c.field("SendBufAvailAddr").Set(c.memory.Address)
	c.field("SendCtrl.SendBufAvailUpd").Set(1)
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		c.portField(n, "PortSendCtrl.SendEnable").Set(1)
	}
}

// findSendBuffers gives each port a small buffer, and its buffer for VL 15, which
// follows the large ones. See get_7322_chip_params and qib_7322_getsendbuf.
func (c *chip) findSendBuffers() {
	page := max(c.field("PageAlign").Get(), 1)
	largeStride := (c.field("SendBufSize.Large").Get() + page - 1) / page * page
	small := c.field("SendBufCnt.Small").Get()
	large := c.field("SendBufCnt.Large").Get()
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		index := uint64(n - 1)
		c.sendBuffers[n].data = sendBuffer{
			number: int(index),
			at:     uint32(c.field("SendBufBase.Small").Get() + index*page),
		}
		c.sendBuffers[n].management = sendBuffer{
			number: int(small + large + index),
			at:     uint32(c.field("SendBufBase.Large").Get() + (large+index)*largeStride),
		}
	}
}

// disarm empties a buffer that holds part of a packet, or one that cannot leave.
func (c *chip) disarm(buffer sendBuffer) {
	const disarm = 0x100
	c.field("SendCtrl.Disarm").Set(disarm | uint64(buffer.number))
}

// updateSendStatus makes the chip write the state of its buffers now, which it
// otherwise does only after several have been used.
func (c *chip) updateSendStatus() {
	updates := c.field("SendCtrl.SendBufAvailUpd")
	updates.Set(0)
	updates.Set(1)
	c.field("Scratch").Get() // a read does not overtake the chip's write
	c.device.Fence()
}

// The two bits that each buffer has in memory; see update_send_bufs.
const (
	generationBit = 1 // changes with each packet
	busyBit       = 2
)

func (c *chip) sendStatus(buffer sendBuffer) byte {
	const buffersInByte = 4
	return c.memory.Bytes[buffer.number/buffersInByte] >> (2 * (buffer.number % buffersInByte)) & (generationBit | busyBit)
}

// Send implements hw.Transport. It returns when the packet has left, so that no
// command to drop the link can overtake it.
func (c *chip) Send(p *hw.Packet) error {
	if p.Local {
		return nil // the chip has no software of its own to hand it to
	}
	if p.Port < 1 || p.Port > numPorts || len(p.MAD) != attrs.MADSize {
		return fmt.Errorf("cannot send %d bytes from port %d", len(p.MAD), p.Port)
	}
	return c.device.Do(func() error {
		d := attrs.Datagram{VL: attrs.ManagementVL, SL: p.SL, SLID: p.SLID, DLID: p.DLID, PKey: p.PKey, Payload: p.MAD}
		if p.MAD.Class().IsSMP() {
			return c.transmit(p.Port, c.sendBuffers[p.Port].management, &d)
		}
		var err error
		d.VL, err = c.laneOf(p.Port, p.SL)
		if err != nil || d.VL == attrs.ManagementVL {
			return err // a manager maps an SL to VL 15 to have its packets dropped
		}
		d.SourceQP = 1
		d.DestQP = p.QP
		d.QKey = p.QKey
		return c.transmit(p.Port, c.sendBuffers[p.Port].data, &d)
	})
}

func (c *chip) laneOf(n attrs.PortNum, sl uint8) (uint8, error) {
	var table attrs.SLtoVLTable
	err := c.ReadTable(hw.Table{Kind: hw.SLtoVL, Port: n}, 0, table[:])
	return table.VL(int(sl & 0xf)), err
}

// transmit follows qib_verbs_send_pio. The chip adds the CRCs.
func (c *chip) transmit(n attrs.PortNum, buffer sendBuffer, d *attrs.Datagram) error {
	c.packet = binary.LittleEndian.AppendUint64(c.packet[:0], controlWord(n, d.VL))
	end := len(c.packet) + headersSize + attrs.MADSize
	c.packet = d.Append(c.packet)[:end]

	before := c.sendStatus(buffer)
	lastWord := end - 4
	for offset := 0; offset < lastWord; offset += 8 {
		c.device.Store(buffer.at+uint32(offset), 8, binary.LittleEndian.Uint64(c.packet[offset:]))
	}
	c.device.Fence()
	c.device.Store(buffer.at+uint32(lastWord), 4, uint64(binary.LittleEndian.Uint32(c.packet[lastWord:])))

	err := c.device.Wait("the send buffer", func() bool {
		c.updateSendStatus()
		return c.sendStatus(buffer) == before&generationBit^generationBit
	})
	if err != nil {
		c.disarm(buffer)
		c.updateSendStatus()
	}
	return err
}

// controlWord is what goes before a packet; see qib_7322_setpbc_control.
func controlWord(n attrs.PortNum, vl uint8) uint64 {
	const (
		words     = (headersSize+attrs.MADSize)/4 + 1
		portShift = 32 + 26
		vlShift   = 32 + 27
		onVL15    = 1 << 63
	)
	word := uint64(words) | uint64(n-1)<<portShift
	if vl == attrs.ManagementVL {
		return word | onVL15
	}
	return word | uint64(vl)<<vlShift
}
