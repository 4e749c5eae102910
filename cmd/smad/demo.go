package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

const demoTopology = `
speed=7
Hca 1 "manager"
[1] "left"[1]
Switch 3 "left"
[1] "manager"[1]
[2] "right"[2]
[3] "right"[3]
Switch 3 "right"
[1] "server"[1]
[2] "left"[2]
[3] "left"[3]
Hca 1 "server"
[1] "right"[1]
`

// The bring-up gives LIDs in order of distance from the manager.
const demoServerLID = 4

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Bring a small fabric up, pull a cable and try a wrong M_Key",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.OutOrStdout()) },
	}
}

// demo shows an excerpt of the bench's own trace after each step.
type demo struct {
	out     io.Writer
	trace   bytes.Buffer
	bench   *testbench.Bench
	manager *testbench.Host
	key     attrs.MKey // that the manager knows
}

func runDemo(out io.Writer) (err error) {
	d := &demo{out: out}
	if d.bench, err = testbench.New(demoTopology, testbench.Options{Trace: &d.trace}); err != nil {
		return err
	}
	defer d.bench.Close()
	if d.manager, err = d.bench.Attach("manager"); err != nil {
		return err
	}
	fmt.Fprint(out, "Four agents:  manager --- left === right --- server\n")
	for _, step := range []func() error{d.bringUp, d.pullCable, d.tryWrongKey} {
		if err := step(); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "\nTo put a real manager on a fabric, see: smad sim --help\n")
	return nil
}

func (d *demo) bringUp() error {
	if err := d.manager.BringUp(); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\n1. %d SMPs give out LIDs and routes, and make every link Active. The last two:\n", strings.Count(d.trace.String(), " sends "))
	lines := strings.SplitAfter(d.trace.String(), "\n")
	d.trace.Reset()
	d.trace.WriteString(strings.Join(lines[len(lines)-5:], ""))
	d.show("LID", "PortState", "LinkWidthActive")
	return nil
}

func (d *demo) pullCable() error {
	fmt.Fprint(d.out, "\n2. A cable between the switches is pulled. Both tell the manager, which represses the traps:\n")
	err := errors.Join(d.bench.Run(`Unlink "left"[3]`, d.out), d.repress())
	d.show("Trap", "Type", "LID")
	return err
}

func (d *demo) tryWrongKey() error {
	fmt.Fprint(d.out, "\n3. The server is locked with an M_Key. A wrong key gets no reply, only a trap; the right one works:\n")
	d.key = 0xfeed
	if err := d.bench.Run(fmt.Sprintf(`MKey "server" %d 2`, uint64(d.key)), d.out); err != nil {
		return err
	}
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 0)
	get.SetMKey(0xbad)
	if _, err := d.manager.Request(demoServerLID, get); !errors.Is(err, testbench.ErrNoReply) {
		return errors.New("the server answered a wrong key")
	}
	repressErr := d.repress()
	get.SetMKey(d.key)
	_, err := d.manager.Request(demoServerLID, get)
	d.show("Trap", "Type", "Method", "AttributeID", "MKeyProtectBits", "MKeyViolations")
	return errors.Join(repressErr, err)
}

// repress answers the traps that have arrived, and lets their pacing interval pass.
func (d *demo) repress() (err error) {
	for len(d.manager.Inbox()) > 0 {
		trap := <-d.manager.Inbox()
		trap.SetMethod(attrs.MethodTrapRepress)
		trap.SetMKey(d.key)
		err = errors.Join(err, d.manager.Send((*attrs.Notice)(trap.Data()).IssuerLID(), trap))
	}
	d.bench.Advance(2 * time.Second)
	return err
}

// show prints and empties the trace, keeping only the named fields.
func (d *demo) show(fields ...string) {
	for line := range strings.Lines(d.trace.String()) {
		words := strings.Fields(line)
		if !strings.Contains(words[0], "=") {
			fmt.Fprintln(d.out, "  ", strings.Join(words[1:], " ")) // without the time
			continue
		}
		words = slices.DeleteFunc(words, func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return !slices.Contains(fields, name)
		})
		if len(words) > 0 {
			fmt.Fprintln(d.out, "      ", strings.Join(words, " "))
		}
	}
	d.trace.Reset()
}
