// Package mapped is the daemon's section for a chip behind a window of
// registers, which is [regs] in smad. A vendor who adds Go to a register map
// embeds [Section] in a section of their own.
package mapped

import (
	"fmt"
	"io"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/hw/regs"
)

// BackEnd returns [regs] as smad has it.
func BackEnd() daemon.BackEnd {
	return daemon.BackEnd{Name: "regs", New: func() daemon.Section { return new(Section) }}
}

// Section holds the keys that say where a chip is. They mean what the fields of
// regs.Options do.
type Section struct {
	Window    string          `toml:"window"`
	UIOMap    uint8           `toml:"uio-map"`
	Map       string          `toml:"map"`
	Interrupt string          `toml:"interrupt"`
	Poll      daemon.Duration `toml:"poll"`
	Timeout   daemon.Duration `toml:"timeout"`
}

// Options returns what the section and the daemon's own settings say, for regs.Open.
func (c *Section) Options(s *daemon.Setup) regs.Options {
	return regs.Options{
		Window:    s.Path(c.Window),
		UIOMap:    int(c.UIOMap),
		Map:       s.Path(c.Map),
		Interrupt: s.Path(c.Interrupt),
		Poll:      c.Poll.Duration,
		Timeout:   c.Timeout.Duration,
		StateFile: s.StateFile,
		KeepKeys:  s.KeepKeys,
		Log:       s.Log,
		Files:     s,
		Trace:     s.Trace,
		ShowKeys:  s.ShowKeys,
	}
}

// Check implements daemon.Checker.
func (c *Section) Check(s *daemon.Setup) error {
	if c.Window == "" {
		return s.Errorf("[regs] needs a window")
	}
	return Check(s, c.Options(s), s.WantsTransport)
}

// Check is [Section.Check] for options that a vendor has changed. Only --check
// refuses a map that cannot work, so that one which has always started still does.
func Check(s *daemon.Setup, options regs.Options, needsMailbox bool) error {
	if options.MapText == "" {
		s.ReadsAtStart(options.Map)
	}
	if !s.Strict {
		if options.MapText != "" || s.Starting {
			return nil // Open reports what is wrong, and a reload cannot change a map in the program
		}
		_, err := regs.CheckMap(options.Map)
		return err
	}
	unmapped, err := regs.Check(options, needsMailbox)
	fmt.Fprint(s.Notes, unmapped)
	return err
}

// Dump implements daemon.Dumper.
func (c *Section) Dump(s *daemon.Setup, out io.Writer) error { return regs.Dump(c.Options(s), out) }

// Open implements daemon.Section. The transport is the map's mailbox.
func (c *Section) Open(s *daemon.Setup) error {
	device, err := regs.Open(c.Options(s))
	if err != nil {
		return err
	}
	s.OnClose(device)
	s.Device = device
	if s.WantsTransport {
		s.Transport, err = device.Mailbox()
	}
	return err
}
