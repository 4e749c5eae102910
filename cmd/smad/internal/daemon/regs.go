package daemon

import (
	"fmt"
	"io"
	"strings"

	"github.com/smad/smad/hw/regs"
)

// regsSection is a chip behind a register window.
type regsSection struct {
	Window    string   `toml:"window"`
	UIOMap    uint8    `toml:"uio-map"`
	Map       string   `toml:"map"`
	Interrupt string   `toml:"interrupt"`
	Poll      duration `toml:"poll"`
	Timeout   duration `toml:"timeout"`
}

func (s *regsSection) provides() (device, transport bool) { return true, false }

func (s *regsSection) check(c *Config, notes io.Writer) error {
	if s.Window == "" {
		return fmt.Errorf("%s: [regs] needs a window", c.path)
	}
	saved, err := regs.CheckMap(c.resolve(s.Map))
	if len(saved) > 0 {
		fmt.Fprintf(notes, "These settings have no register. They are kept in the state file, and the chip never sees them:\n  %s\n", strings.Join(saved, " "))
	}
	return err
}

func (s *regsSection) open(c *Config, b *backEnd) error {
	device, err := regs.Open(regs.Options{
		Window: c.resolve(s.Window), UIOMap: int(s.UIOMap), Map: c.resolve(s.Map),
		Interrupt: c.resolve(s.Interrupt), Poll: s.Poll.Duration, Timeout: s.Timeout.Duration,
		StateFile: c.State.File, KeepKeys: c.State.KeepKeys, Log: b.log,
	})
	if err != nil {
		return err
	}
	b.device, b.closers = device, append(b.closers, device)
	return nil
}
