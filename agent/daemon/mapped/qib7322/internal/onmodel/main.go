// Command onmodel is qib7322 for the tests: its bus and memory are the model's.
package main

import (
	"io"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/agent/daemon/mapped/qib7322/internal/qib"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/internal/qibmodel"
)

func main() {
	backEnd := daemon.BackEnd{Name: "qib", New: func() daemon.Section { return new(section) }}
	daemon.Program{Name: "qib7322", Version: "test", BackEnds: []daemon.BackEnd{backEnd}}.Main()
}

type section struct {
	mapped.Section
	Board string `toml:"board"` // the model's folder
}

func (c *section) Check(s *daemon.Setup) error { return qib.Check(s, c.Options(s)) }

func (c *section) Dump(s *daemon.Setup, out io.Writer) error {
	options, slot, err := c.plugIn(s)
	if err != nil {
		return err
	}
	defer slot.Close()
	return qib.Dump(options, out)
}

func (c *section) Open(s *daemon.Setup) error {
	options, slot, err := c.plugIn(s)
	if err != nil {
		return err
	}
	s.OnClose(slot)
	return qib.Open(s, options, qib.Memory{Bytes: slot.Memory, Address: qibmodel.MemoryBase})
}

func (c *section) plugIn(s *daemon.Setup) (regs.Options, *qibmodel.Slot, error) {
	slot, err := qibmodel.OpenSlot(s.Path(c.Board))
	options := c.Options(s)
	options.Bus = bus{slot}
	return options, slot, err
}

// bus is a regs.Bus and a hw.Notifier.
type bus struct{ *qibmodel.Slot }

func (b bus) Load(at uint32, size int) (uint64, error) { return b.Read(at, size), nil }

func (b bus) Store(at uint32, size int, value uint64) error {
	b.Write(at, size, value)
	return nil
}

func (b bus) Ready() <-chan struct{} { return b.Interrupts() }
