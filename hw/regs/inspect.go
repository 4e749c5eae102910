package regs

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/internal/closers"
)

// CheckMap reads the register map at path, or the reference map if path is
// empty. It returns the settings that the map leaves to the state file. Each line
// of an error starts with the file's name and a line number. [Check] is stricter.
func CheckMap(path string) (saved []string, err error) {
	m, err := layout.Load(path, reference)
	if err != nil {
		return nil, err
	}
	return m.Saved(), nil
}

// Unmapped lists what a map has no register for, by the keys that it would have.
type Unmapped struct {
	// Hardware lists the settings and tables that do nothing unless the chip acts
	// on them. They are kept in the state file, and the chip never sees them.
	Hardware []string
	// Withheld lists the map's capacities and features that are not advertised.
	Withheld []string
	// Others lists the settings that only the agent needs, or that this kind of chip lacks.
	Others []string
}

// String returns a paragraph for each list that is not empty.
func (u Unmapped) String() string {
	text := ""
	if u.Hardware != nil {
		text += "The chip must act on these settings, but they have no register. A manager's Set is saved, and does nothing:\n"
		text += "  " + strings.Join(u.Hardware, " ") + "\n"
	}
	if u.Withheld != nil {
		text += "The map states these, but lacks their tables or registers, so they are not advertised:\n"
		text += "  " + strings.Join(u.Withheld, " ") + "\n"
	}
	if u.Others != nil {
		text += "These settings need no register, and are kept in the state file:\n"
		text += "  " + strings.Join(u.Others, " ") + "\n"
	}
	return text
}

// Check reads the map that options name, and touches no hardware. Beyond what Open
// refuses, it refuses a map by which no manager could bring a port up: one without
// Arm, say, or without a mailbox if needsMailbox says that there is no other
// transport. Each line of an error starts with the file's name and a line number.
func Check(options Options, needsMailbox bool) (Unmapped, error) {
	var unmapped Unmapped
	m, err := options.loadMap()
	if err != nil {
		return unmapped, err
	}
	for _, name := range m.Saved() {
		if m.MustActOn(name) {
			unmapped.Hardware = append(unmapped.Hardware, name)
		} else {
			unmapped.Others = append(unmapped.Others, name)
		}
	}
	unmapped.Hardware = append(unmapped.Hardware, m.SavedTables()...)
	unmapped.Withheld = m.Withheld(needsMailbox)
	if options.Hooks == nil {
		err = m.NeedsGo()
	}
	return unmapped, errors.Join(err, m.Unworkable(needsMailbox))
}

// Dump prints the chip's registers by the names of the map, with their codes
// explained. It writes nothing to the chip, reads no register that a read clears,
// and runs no hook, so it may run beside the process that serves the chip.
func Dump(options Options, out io.Writer) error {
	options.Interrupt = ""
	options.Files = nil
	d := &Device{options: options, opened: new(closers.List)}
	defer d.Close()
	var err error
	d.m, err = options.loadMap()
	if err != nil {
		return err
	}
	if err := d.openBus(false); err != nil {
		return err
	}
	if err := d.checkID(); err != nil {
		return err
	}
	err = d.m.Dump(d.io, out, options.ShowKeys, state.PeekValues(options.StateFile))
	return cmp.Or(d.checkID(), err)
}
