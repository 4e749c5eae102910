package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/ctl"
)

// nodeName is what status and watch call the daemon's one node.
const nodeName = "local"

// controlTarget is the daemon as its control socket sees it.
type controlTarget struct{ *Daemon }

// Nodes implements ctl.Target.
func (t controlTarget) Nodes() []string { return []string{nodeName} }

// Inspect implements ctl.Target.
func (t controlTarget) Inspect(node string, fn func(hw.Device)) error {
	if node != nodeName {
		return fmt.Errorf("a daemon has one node, %q", nodeName)
	}
	releaseGarbage() // the last client's
	return t.inspect(func() { fn(t.setup.Device) })
}

// inspect runs fn between two MADs, unless that would keep a client waiting for long.
func (t controlTarget) inspect(fn func()) error {
	// A daemon that serves is found to hang well before this.
	const factor = 3
	ctx, cancel := context.WithTimeoutCause(context.Background(), factor*t.loop.hangLimit(), errors.New("the daemon is still starting"))
	defer cancel()
	return t.loop.call(ctx, func() error {
		fn()
		return nil
	})
}

// Classes implements ctl.AgentView.
func (t controlTarget) Classes() []attrs.Class { return t.agent.Classes() }

// Services implements ctl.AgentView.
func (t controlTarget) Services(n attrs.PortNum) attrs.CapMask { return t.agent.Services(n) }

// Command implements ctl.Commander.
func (t controlTarget) Command(ctx context.Context, args []string, out io.Writer) error {
	if len(args) == 0 {
		return errors.New("want a command; help lists them")
	}
	releaseGarbage() // the last client's
	name := strings.ToLower(args[0])
	if name == "help" || name == "?" {
		_, err := fmt.Fprintln(out, ctl.DaemonHelp)
		return err
	}
	// A command would wait for as long as a start does, which may be for ever.
	if err := t.inspect(func() {}); err != nil {
		return err
	}
	switch name {
	case "status", "watch": // alone, they do not come here
		return fmt.Errorf("%s takes no arguments", args[0])
	case "port":
		return t.portCommand(ctx, args[1:])
	case "describe":
		return t.describeCommand(ctx, args[1:])
	case "reload":
		return t.reloadCommand(ctx, args[1:], out)
	}
	return fmt.Errorf("a daemon has no command %q; help lists them", args[0])
}

func (t controlTarget) portCommand(ctx context.Context, args []string) error {
	usage := errors.New("want port N enable, port N disable or port N reset")
	if len(args) != 2 {
		return usage
	}
	number, err := strconv.ParseUint(args[0], 10, 8)
	if err != nil {
		return fmt.Errorf("%q is not the number of a port", args[0])
	}
	port := attrs.PortNum(number)
	switch strings.ToLower(args[1]) {
	case "enable":
		return t.EnablePort(ctx, port)
	case "disable":
		return t.DisablePort(ctx, port)
	case "reset":
		return t.ResetPort(ctx, port)
	}
	return usage
}

func (t controlTarget) describeCommand(ctx context.Context, words []string) error {
	if len(words) == 0 {
		return errors.New("want describe TEXT")
	}
	return t.Describe(ctx, strings.Join(words, " "))
}

func (t controlTarget) reloadCommand(ctx context.Context, args []string, out io.Writer) error {
	if len(args) > 0 {
		return errors.New("reload takes no arguments")
	}
	needRestart, err := t.Reload(ctx)
	if err != nil {
		return err
	}
	text := "reloaded " + t.options.Config + "\n"
	if len(needRestart) > 0 {
		text += "these changes need a restart: " + strings.Join(needRestart, ", ") + "\n"
	}
	_, err = io.WriteString(out, text)
	return err
}
