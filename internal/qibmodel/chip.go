// Package qibmodel plays the QLogic 7322 for tests, as Linux's qib driver
// describes it. It shares nothing with the register map that it judges.
//
// The model is stricter than silicon can be: whatever the driver never does is
// noted as a violation. It leaves out the SerDes and their tuning, send DMA,
// MSI-X, user contexts, and the checks on a sent packet's headers.
package qibmodel

import (
	"fmt"
	"sync"
	"time"

	"github.com/smad/smad/attrs"
)

// MemoryBase is the bus address at which the chip sees the host's memory.
const MemoryBase = 0x4000_0000

const maxViolations = 100

// Bits of Control, ErrStatus and IntStatus.
const (
	syncReset    = 1 << 0
	resetNegated = 1 << 63
	rcvAvailInt  = 1 << 0 // for context 0; context 1 has the next bit
	errInt       = 1 << 29
	portErrInt   = 1 << 30 // for the first port, likewise
)

// Chip is one adapter with two ports. It is safe for concurrent use.
type Chip struct {
	memory    []byte
	interrupt chan struct{}

	mu         sync.Mutex
	values     map[uint32]uint64
	ports      [numPorts]*port
	buffers    [sendBuffers]sendBuffer
	eeprom     eeprom
	resets     int
	lastWrite  register
	violations []string
	// resetUnseen says that software has not read ErrStatus since Reset.
	resetUnseen bool
}

// New returns a chip at power-on. The GUID goes into its EEPROM. The chip
// reaches memory by DMA, at MemoryBase.
func New(guid attrs.GUID, memory []byte) *Chip {
	c := &Chip{
		memory:    memory,
		interrupt: make(chan struct{}, 1),
		eeprom:    newEEPROM(guid),
	}
	for i := range c.ports {
		c.ports[i] = &port{chip: c, index: uint32(i)}
	}
	c.reset()
	return c
}

// Reset returns every register to its power-on value, as a PCI reset does.
// That may be in the middle of a sequence, so nothing is a violation until
// software has read ErrStatus, and can know of it.
func (c *Chip) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reset()
	c.resetUnseen = true
}

func (c *Chip) reset() {
	c.resets++
	c.values = map[uint32]uint64{}
	for offset, r := range registers {
		c.values[offset] = r.powerOn
	}
	c.buffers = [sendBuffers]sendBuffer{}
	for _, p := range c.ports {
		p.reset()
	}
	c.driveGPIO()
}

// Violations lists what software has done that the driver never does.
func (c *Chip) Violations() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string(nil), c.violations...)
}

func (c *Chip) violate(format string, args ...any) {
	if !c.resetUnseen && len(c.violations) < maxViolations {
		c.violations = append(c.violations, fmt.Sprintf(format, args...))
	}
}

// Interrupts receives when the chip raises its interrupt line.
func (c *Chip) Interrupts() <-chan struct{} { return c.interrupt }

// Read reads 4 or 8 bytes. What may not be read gives all ones.
func (c *Chip) Read(offset uint32, size int) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	sizeMask := ^uint64(0) >> (64 - 8*size)
	if offset == errStatus {
		c.resetUnseen = false
	}
	r, exists := registers[offset]
	switch {
	case !exists:
		c.violate("read of %#x, where no register starts", offset)
	case r.access == writeOnly:
		c.violate("read of %s, which is write-only", r.name)
	case r.wide && size != registerSize:
		c.violate("read of %s in %d bytes, not 8", r.name, size)
	default:
		return c.values[offset] & sizeMask
	}
	return sizeMask
}

// Write writes 8 bytes to a register, or 4 or 8 to a send buffer. A write that
// breaks a rule of the bus is ignored.
func (c *Chip) Write(offset uint32, size int, value uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if offset >= smallBase && offset < sendBuffersEnd {
		c.lastWrite = register{}
		c.writeSendBuffer(offset, size, value)
		return
	}
	r, exists := registers[offset]
	switch {
	case !exists:
		c.violate("write to %#x, where no register starts", offset)
	case r.access == readOnly:
		c.violate("write to %s, which is read-only", r.name)
	case size != registerSize:
		c.violate("write to %s in %d bytes, not 8", r.name, size)
	case value&r.reserved != 0:
		c.violate("write of %#x to %s sets reserved bits", value, r.name)
	case r.separated && c.lastWrite.separated:
		c.violate("write to %s straight after one to %s", r.name, c.lastWrite.name)
	default:
		c.store(offset, value)
	}
	c.lastWrite = r
}

// store changes a register and does what that calls for.
func (c *Chip) store(offset uint32, value uint64) {
	old := c.values[offset]
	c.values[offset] = value
	switch offset {
	case control:
		if value&syncReset != 0 {
			c.reset()
		}
	case intClear:
		c.values[intStatus] &^= value
		c.updateInterrupt()
	case intMask, errMask:
		c.updateInterrupt()
	case errClear:
		c.values[errStatus] &^= value
	case extCtrl, gpioOut:
		c.driveGPIO()
	case sendCtrl:
		c.controlSending(value)
	case rcvHdrHead, rcvHdrHead + userStride:
		c.ports[(offset-userBase)/userStride].moveHead(value)
	}
	for _, p := range c.ports {
		p.stored(offset-p.index*portStride, old, value)
	}
}

// updateInterrupt latches the errors that are not masked, and raises the line if
// an enabled interrupt is pending. So an error that was not cleared comes again.
func (c *Chip) updateInterrupt() {
	if c.values[errStatus]&c.values[errMask] != 0 {
		c.values[intStatus] |= errInt
	}
	for _, p := range c.ports {
		if p.get(portErrStatus)&p.get(portErrMask) != 0 {
			c.values[intStatus] |= portErrInt << p.index
		}
	}
	if c.values[intStatus]&c.values[intMask] == 0 {
		return
	}
	select {
	case c.interrupt <- struct{}{}:
	default:
	}
}

// after runs a step later, under the lock, unless the chip is reset first.
func (c *Chip) after(delay time.Duration, step func()) {
	resets := c.resets
	time.AfterFunc(delay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.resets == resets {
			step()
		}
	})
}

// dma returns host memory at a bus address, or nil if there is none.
func (c *Chip) dma(what string, address uint64, size int) []byte {
	if address < MemoryBase || address-MemoryBase+uint64(size) > uint64(len(c.memory)) {
		c.violate("DMA to %s at %#x, outside the host's memory", what, address)
		return nil
	}
	return c.memory[address-MemoryBase:][:size]
}
