// Package qib is the QLogic 7322: its register map, and the sequences that a map
// cannot hold. The functions named in comments are those of Linux's qib driver.
package qib

import (
	_ "embed"
	"fmt"
	"io"
	"time"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/regs"
)

//go:embed qib7322.toml
var registerMap string

const numPorts = 2

// Memory is the host's memory that the chip reaches by DMA.
type Memory struct {
	Bytes   []byte // at least MemorySize
	Address uint64 // on the bus; a multiple of 4096
}

// chip is the map's operations with three of them replaced, and the transport.
type chip struct {
	regs.Operations
	device *regs.Device
	memory Memory

	guid        attrs.GUID
	queues      [numPorts + 1]queue // by port
	lastServed  attrs.PortNum
	sendBuffers [numPorts + 1]struct{ management, data sendBuffer }
	packet      []byte
}

// options adds the map and its Go to the options that say where the chip is.
func (c *chip) options(options regs.Options) regs.Options {
	if options.Map == "" {
		options.Map = "qib7322.toml"
		options.MapText = registerMap
	}
	options.Hooks = &regs.Hooks{Open: c.open, Identify: c.identify, Reset: c.reset, Attach: c.attach, Interrupt: c.interrupt}
	return options
}

// Check is for a section's Check.
func Check(s *daemon.Setup, options regs.Options) error {
	return mapped.Check(s, new(chip).options(options), false)
}

// Dump is for a section's Dump.
func Dump(options regs.Options, out io.Writer) error {
	return regs.Dump(new(chip).options(options), out)
}

// Open is for a section's Open.
func Open(s *daemon.Setup, options regs.Options, memory Memory) error {
	if len(memory.Bytes) < MemorySize || memory.Address%pageSize != 0 {
		return fmt.Errorf("the chip needs %d bytes of memory that start a page", MemorySize)
	}
	c := &chip{memory: memory}
	device, err := regs.Open(c.options(options))
	if err != nil {
		return err
	}
	s.OnClose(device)
	s.Device = device
	s.Transport = c
	return nil
}

func (c *chip) open(device *regs.Device, byMap regs.Operations) (regs.Operations, error) {
	c.device = device
	c.Operations = byMap
	return c, nil
}

// field returns a register of the whole chip, or a field of one.
func (c *chip) field(name string) regs.Field { return c.device.Field(name) }

// portField returns port n's copy of a register or a field.
func (c *chip) portField(n attrs.PortNum, name string) regs.Field {
	return c.device.Field(name).Port(n)
}

// reset takes the chip from power-on to ports that poll.
func (c *chip) reset() error {
	c.startReceiving()
	c.startSending()
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		if err := c.startLink(n); err != nil {
			return err
		}
	}
	return nil
}

// attach picks up what a killed process has left half done.
func (c *chip) attach() error {
	c.findSendBuffers()
	for n := attrs.PortNum(1); n <= numPorts; n++ {
		c.resumeQueue(n)
		c.disarm(c.sendBuffers[n].management)
		c.disarm(c.sendBuffers[n].data)
		c.portField(n, "IBPCSConfig.Resets").Set(0)
		c.portField(n, "IB_SDTEST_IF_TX.CREDIT_CHANGE").Set(0)
		if err := c.showLink(n); err != nil {
			return err
		}
	}
	c.updateSendStatus()
	return c.keepWatch()
}

// keepWatch makes smad look at the chip each second, since one that has been
// reset does not interrupt.
func (c *chip) keepWatch() error {
	c.device.After(time.Second, c.keepWatch)
	return nil
}

func (c *chip) interrupt(cause string, n attrs.PortNum, _ uint64) error {
	if cause == "Link" {
		return c.showLink(n)
	}
	return nil
}

// Ready implements hw.Transport.
func (c *chip) Ready() <-chan struct{} { return c.device.Ready() }
