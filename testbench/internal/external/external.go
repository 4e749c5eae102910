// Package external puts a node's hardware in a register window, so that its
// agent can be another program.
package external

import (
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/chip"
	"github.com/smad/smad/testbench/internal/fabric"
)

// The files in a node's folder. The map is the user's, and may be missing.
const (
	windowFile    = "regs"
	interruptFile = "irq"
	mapFile       = "map.toml"
)

// mailbox stands in for the node's agent. It implements fabric.SMA.
type mailbox struct {
	chip      *chip.Chip
	commanded func(attrs.PortNum, hw.Command)
}

// Attach takes n's agent away, and moves its hardware into dir as it is. Call it
// under the fabric's lock, and detach without.
func Attach(n *fabric.Node, dir string, gidTraps bool, log *slog.Logger) (detach func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	options := chip.Options{
		Window:    filepath.Join(dir, windowFile),
		Interrupt: filepath.Join(dir, interruptFile),
		Log:       log.With("node", n.ID),
	}
	if _, err := os.Lstat(filepath.Join(dir, mapFile)); err == nil {
		options.Map = filepath.Join(dir, mapFile)
	}
	c, err := chip.Create(options, n.Hardware())
	if err != nil {
		return nil, err
	}
	if err := writeConfigs(dir, n, options.Map != "", gidTraps); err != nil {
		c.Close()
		return nil, err
	}
	ownChip, ownAgent := n.Chip, n.SMA
	restore := func() { n.Replace(ownChip, ownAgent, false) }
	commanded := func(port attrs.PortNum, command hw.Command) { n.Port(port).Commanded(command) }
	n.Replace(c, mailbox{chip: c, commanded: commanded}, true)
	n.Fabric.OnLostMemory(restore)

	var running sync.WaitGroup
	running.Go(func() {
		for c.Wait() {
			n.Fabric.Do(n.Wake)
		}
	})
	return func() {
		c.Stop()
		running.Wait()
		n.Fabric.Do(func() {
			restore() // what still reads the node must not find the window unmapped
			c.Close()
		})
	}, nil
}

func (m mailbox) Handle(_ time.Duration, p *hw.Packet) bool {
	m.chip.Deliver(p)
	return false
}

func (m mailbox) Poll(_ time.Duration, p *hw.Packet) bool { return m.chip.Step(p, m.commanded) }

func (mailbox) NextWake() (time.Duration, bool) { return 0, false }
