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
	"github.com/smad/smad/internal/cli"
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

const (
	// The bring-up gives LIDs in order of distance from the manager.
	demoServerLID attrs.LID  = 4
	demoKey       attrs.MKey = 0xfeed
	demoWrongKey  attrs.MKey = 0xbad
	// demoTrapInterval is longer than an agent waits between two traps.
	demoTrapInterval = 2 * time.Second
)

func demoCommand() *cobra.Command {
	var web string
	command := &cobra.Command{
		Use:   "demo",
		Short: "Bring a small fabric up, pull a cable and try a wrong M_Key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if web != "" {
				return runWebDemo(cmd.Context(), web, cmd.OutOrStdout())
			}
			return cli.UnlessStalled(cmd.Context(), func() error { return runDemo(cmd.OutOrStdout()) })
		},
	}
	command.Flags().StringVar(&web, "web", "", webUsage)
	return command
}

// demo shows an excerpt of the bench's own trace after each step.
type demo struct {
	story   bytes.Buffer
	trace   bytes.Buffer
	bench   *testbench.Bench
	manager *testbench.Host
	key     attrs.MKey // that the manager knows
}

func runDemo(out io.Writer) error {
	d := new(demo)
	err := d.play()
	_, writeErr := d.story.WriteTo(out)
	if err != nil {
		return err
	}
	return writeErr
}

func (d *demo) play() (err error) {
	d.bench, err = testbench.New(demoTopology, testbench.Options{Trace: &d.trace})
	if err != nil {
		return err
	}
	defer d.bench.Close()
	d.manager, err = d.bench.Attach("manager")
	if err != nil {
		return err
	}
	d.tell("Four agents:  manager --- left === right --- server")
	for _, step := range []func() error{d.bringUp, d.pullCable, d.tryWrongKey} {
		if err := step(); err != nil {
			return err
		}
	}
	d.tell("\nTo see a fabric in a browser, run: smad demo --web=0")
	d.tell("To put a real manager on a fabric, see: smad sim --help")
	return nil
}

func (d *demo) tell(format string, args ...any) { fmt.Fprintf(&d.story, format+"\n", args...) }

func (d *demo) bringUp() error {
	if err := d.manager.BringUp(); err != nil {
		return err
	}
	trace := d.takeTrace()
	smps := strings.Count(strings.Join(trace, "\n"), " sends ")
	d.tell("\n1. %d SMPs give out LIDs and routes, and make every link Active. The last two:", smps)
	const linesOfTwoSMPs = 4
	d.show(trace[len(trace)-linesOfTwoSMPs:], "LID", "PortState", "LinkWidthActive")
	return nil
}

func (d *demo) pullCable() error {
	d.tell("\n2. A cable between the switches is pulled. Both tell the manager, which represses the traps:")
	if err := d.bench.Run(`Unlink "left"[3]`, nil); err != nil {
		return err
	}
	if err := d.repressTraps(); err != nil {
		return err
	}
	d.show(d.takeTrace(), "Trap", "Type", "LID")
	return nil
}

func (d *demo) tryWrongKey() error {
	d.tell("\n3. The server is locked with an M_Key. A wrong key gets no reply, only a trap; the right one works:")
	d.key = demoKey
	if err := d.bench.Run(fmt.Sprintf(`MKey "server" %d 2`, uint64(d.key)), nil); err != nil {
		return err
	}
	if err := d.askServer(demoWrongKey); !errors.Is(err, testbench.ErrNoReply) {
		return errors.New("the server answered a wrong key")
	}
	if err := d.repressTraps(); err != nil {
		return err
	}
	if err := d.askServer(d.key); err != nil {
		return err
	}
	d.show(d.takeTrace(), "Trap", "Type", "Method", "AttributeID", "MKeyProtectBits", "MKeyViolations")
	return nil
}

func (d *demo) askServer(key attrs.MKey) error {
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 0)
	get.SetMKey(key)
	_, err := d.manager.Request(demoServerLID, get)
	return err
}

// repressTraps answers the traps that have arrived, and waits until more may come.
func (d *demo) repressTraps() error {
	for len(d.manager.Inbox()) > 0 {
		trap := <-d.manager.Inbox()
		issuer := (*attrs.Notice)(trap.Data()).IssuerLID()
		trap.SetMethod(attrs.MethodTrapRepress)
		trap.SetMKey(d.key)
		if err := d.manager.Send(issuer, trap); err != nil {
			return err
		}
	}
	d.bench.Advance(demoTrapInterval)
	return nil
}

// takeTrace returns the lines of the trace, and empties it.
func (d *demo) takeTrace() []string {
	lines := slices.Collect(strings.Lines(d.trace.String()))
	d.trace.Reset()
	return lines
}

// show tells lines of the trace, keeping only the named fields.
func (d *demo) show(trace []string, fields ...string) {
	for _, line := range trace {
		words := strings.Fields(line)
		if !strings.Contains(words[0], "=") {
			d.tell("   %s", strings.Join(words[1:], " ")) // without the time
			continue
		}
		words = slices.DeleteFunc(words, func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return !slices.Contains(fields, name)
		})
		if len(words) > 0 {
			d.tell("       %s", strings.Join(words, " "))
		}
	}
}
