package qib

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
)

// The EEPROM's address on the two-wire bus, and the start of its struct qib_flash.
const (
	eepromWrite = 0xa2
	eepromRead  = 0xa3

	flashSize      = 128
	checksumOffset = 1
	lengthOffset   = 2
	guidOffset     = 3
)

// identify gives the node and its ports their GUIDs.
func (c *chip) identify(powerOn *mem.Device) error {
	bus := twoWire{
		pullData: c.field("EXTCtrl.PullSDA"), pullClock: c.field("EXTCtrl.PullSCL"),
		data: c.field("EXTStatus.SDA"), clock: c.field("EXTStatus.SCL"), device: c.device,
	}
	flash, err := bus.readEEPROM()
	if err != nil {
		return err
	}
	c.guid, err = parseFlash(flash)
	if err != nil {
		return err
	}
	powerOn.UpdateNode(func(node *hw.Node) {
		node.GUID = c.guid
		node.SystemImageGUID = c.guid
	})
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		powerOn.UpdatePort(n, func(p *hw.Port) { p.GUID = c.portGUID(n) })
	}
	return nil
}

func (c *chip) portGUID(n attrs.PortNum) attrs.GUID { return c.guid + attrs.GUID(n) - 1 }

// parseFlash checks the EEPROM's contents as qib_get_eeprom_info does.
func parseFlash(flash []byte) (attrs.GUID, error) {
	var sum byte
	for _, b := range flash[:min(int(flash[lengthOffset]), len(flash))] {
		sum += b
	}
	if checksum := flash[checksumOffset]; ^(sum - checksum) != checksum {
		return 0, errors.New("the EEPROM's checksum is wrong")
	}
	guid := binary.BigEndian.Uint64(flash[guidOffset:])
	if guid == 0 || guid == math.MaxUint64 {
		return 0, errors.New("the EEPROM holds no GUID")
	}
	return attrs.GUID(guid), nil
}

// twoWire works an I2C bus on two general-purpose pins, as qib_twsi.c does. A
// line is high unless someone pulls it low.
type twoWire struct {
	pullData, pullClock regs.Field
	data, clock         regs.Field
	device              *regs.Device
	err                 error
}

func (b *twoWire) readEEPROM() ([]byte, error) {
	b.free()
	b.start()
	b.write(eepromWrite)
	b.write(0) // the offset
	spin(addressTime)
	b.start()
	b.write(eepromRead)
	flash := make([]byte, flashSize)
	for i := range flash {
		flash[i] = b.read(i == len(flash)-1)
	}
	b.stop()
	return flash, b.err
}

const (
	settlingTime = 2 * time.Microsecond  // of a line
	addressTime  = 60 * time.Microsecond // for the EEPROM to take an offset
)

// spin waits for a time that is too short to sleep.
func spin(duration time.Duration) {
	start := time.Now()
	for time.Since(start) < duration {
	}
}

func (b *twoWire) setData(high bool) {
	b.pullData.Set(lowIf(high))
	spin(settlingTime)
}

// setClock waits for a device that holds the clock low.
func (b *twoWire) setClock(high bool) {
	b.pullClock.Set(lowIf(high))
	if high && b.err == nil {
		b.err = b.device.Wait("the EEPROM's clock", func() bool { return b.clock.Get() == 1 })
	}
	spin(settlingTime)
}

// lowIf returns what to write to the bit that pulls a line low.
func lowIf(high bool) uint64 {
	if high {
		return 0
	}
	return 1
}

// exchange sends one bit, and returns the one that is on the line meanwhile.
func (b *twoWire) exchange(high bool) byte {
	b.setData(high)
	b.setClock(true)
	bit := byte(b.data.Get())
	b.setClock(false)
	return bit
}

// free ends a transfer that a killed process has left, in which the EEPROM may hold the data line.
func (b *twoWire) free() {
	const bitsInTransfer = 9
	b.setClock(false)
	for range bitsInTransfer {
		b.exchange(true)
	}
}

func (b *twoWire) start() {
	b.setData(true)
	b.setClock(true)
	b.setData(false)
	b.setClock(false)
}

func (b *twoWire) stop() {
	b.setData(false)
	b.setClock(true)
	b.setData(true)
}

func (b *twoWire) write(value byte) {
	for bit := 7; bit >= 0; bit-- {
		b.exchange(value>>bit&1 == 1)
	}
	isAcknowledged := b.exchange(true) == 0
	if !isAcknowledged && b.err == nil {
		b.err = errors.New("the EEPROM does not answer")
	}
}

// read acknowledges each byte but the last.
func (b *twoWire) read(isLast bool) byte {
	var value byte
	for range 8 {
		value = value<<1 | b.exchange(true)
	}
	b.exchange(isLast)
	return value
}
