// Command qib7322 is the daemon for QLogic's 7322 adapter: a register map, and Go
// for what is a sequence. It uses only smad's public packages.
//
// It follows Linux's qib driver and has run against a model of the chip, never
// against the silicon. It does not tune the SerDes, which a real link needs.
package main

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/agent/daemon/mapped/qib7322/internal/qib"
)

func main() {
	backEnd := daemon.BackEnd{Name: "qib", New: func() daemon.Section { return new(section) }}
	daemon.Program{Name: "qib7322", Version: "1.0", BackEnds: []daemon.BackEnd{backEnd}}.Main()
}

// section is [qib] in the configuration file: the keys of [regs], and two more.
type section struct {
	mapped.Section
	// Memory is a file whose pages the chip reaches by DMA, such as a u-dma-buf
	// device. They must be contiguous, and stay where they are between two runs.
	Memory        string `toml:"memory"`
	MemoryAddress uint64 `toml:"memory-address"` // on the bus
}

func (c *section) Check(s *daemon.Setup) error {
	if c.Window == "" || c.Memory == "" || c.MemoryAddress == 0 {
		return s.Errorf("[qib] needs a window, a memory and a memory-address")
	}
	return qib.Check(s, c.Options(s))
}

func (c *section) Dump(s *daemon.Setup, out io.Writer) error { return qib.Dump(c.Options(s), out) }

func (c *section) Open(s *daemon.Setup) error {
	file, err := os.OpenFile(s.Path(c.Memory), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, qib.MemorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	return qib.Open(s, c.Options(s), qib.Memory{Bytes: memory, Address: c.MemoryAddress})
}
