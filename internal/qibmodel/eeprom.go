package qibmodel

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// The EEPROM hangs on two GPIO pins, which software clocks by hand. See qib_twsi.c.
var (
	gpioOutputEnable = bits{lsb: 48, width: 16} // in EXTCtrl
	gpioIn           = bits{lsb: 48, width: 16} // in EXTStatus
)

const (
	sclPin         = 1 << 0
	sdaPin         = 1 << 1
	memBISTEndTest = 1 << 14 // in EXTStatus

	eepromAddress = 0xa2
	readBit       = 1
)

// phase is what the next byte on the wires means to the EEPROM.
type phase int

const (
	idle phase = iota
	takingDevice
	takingOffset
	takingData
	givingData
)

// eeprom is a two-wire EEPROM whose write-enable pin is off.
type eeprom struct {
	data   [256]byte
	offset uint8

	scl, sda bool // as the chip last drove them; true is released
	pullsSDA bool
	phase    phase
	next     phase // after this byte's acknowledgement
	clocks   int   // rising edges in this byte; the ninth is for the acknowledgement
	shift    byte
}

// newEEPROM lays out a struct qib_flash.
func newEEPROM(guid attrs.GUID) eeprom {
	const (
		versionAt  = 0
		checksumAt = 1
		lengthAt   = 2
		guidAt     = 3
		guidsAt    = 11
		commentAt  = 46
		usedLength = 82
	)
	e := eeprom{scl: true, sda: true}
	e.data[versionAt] = 2
	e.data[lengthAt] = usedLength
	binary.BigEndian.PutUint64(e.data[guidAt:], uint64(guid))
	e.data[guidsAt] = numPorts
	copy(e.data[commentAt:], "Tested successfully")
	var sum byte
	for _, b := range e.data[:usedLength] {
		sum += b
	}
	e.data[checksumAt] = ^sum
	return e
}

// driveGPIO passes a change of the pins on to the EEPROM, and shows their levels.
func (c *Chip) driveGPIO() {
	driven := gpioOutputEnable.of(c.values[extCtrl])
	high := c.values[gpioOut]
	if driven&high&(sclPin|sdaPin) != 0 {
		c.violate("an open-drain pin of the EEPROM was driven high")
	}
	levels := ^driven | high
	c.eeprom.drive(levels&sclPin != 0, levels&sdaPin != 0)
	if c.eeprom.pullsSDA {
		levels &^= sdaPin
	}
	c.values[extStatus] = memBISTEndTest | gpioIn.with(levels)
}

func (e *eeprom) drive(scl, sda bool) {
	clockStaysHigh := e.scl && scl
	switch {
	case clockStaysHigh && e.pullsSDA: // the wire cannot move
	case clockStaysHigh && e.sda && !sda: // start
		e.phase = takingDevice
		e.clocks = 0
	case clockStaysHigh && !e.sda && sda: // stop
		e.phase = idle
	case e.phase == idle:
	case !e.scl && scl:
		e.clockRises(sda)
	case e.scl && !scl:
		e.clockFalls()
	}
	e.scl = scl
	e.sda = sda
}

func (e *eeprom) clockRises(sda bool) {
	e.clocks++
	switch {
	case e.phase == givingData && e.clocks == 9 && sda: // not acknowledged
		e.next = idle
	case e.phase != givingData && e.clocks <= 8:
		e.shift <<= 1
		if sda {
			e.shift |= 1
		}
	}
}

func (e *eeprom) clockFalls() {
	if e.clocks == 8 {
		e.pullsSDA = e.endByte()
		return
	}
	if e.clocks == 9 {
		e.phase = e.next
		e.clocks = 0
	}
	e.pullsSDA = e.phase == givingData && e.data[e.offset]<<e.clocks&0x80 == 0
}

// endByte reports whether the EEPROM acknowledges the byte.
func (e *eeprom) endByte() bool {
	switch {
	case e.phase == givingData:
		e.offset++
		return false
	case e.phase == takingDevice && e.shift == eepromAddress:
		e.next = takingOffset
	case e.phase == takingDevice && e.shift == eepromAddress|readBit:
		e.next = givingData
	case e.phase == takingOffset:
		e.offset = e.shift
		e.next = takingData
	default:
		e.next = idle
		return false
	}
	return true
}
