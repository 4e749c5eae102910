package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/ctl"
)

// nodeName is what status and watch call the daemon's one node.
const nodeName = "local"

// fullDiskRetry is the time between tries to make the socket on a full disk.
const fullDiskRetry = time.Second

// listenForCommands serves the control socket until the agent has stopped. The
// manager is served without one for as long as a full disk has no room for it.
func (d *Daemon) listenForCommands(ctx context.Context, helpers *sync.WaitGroup) error {
	if d.started.control == "" {
		return nil
	}
	err := d.bindControlSocket()
	if isDiskFull(err) {
		d.log.Error("no control socket until the disk has room", "err", err)
	} else if err != nil {
		return err
	}
	helpers.Go(func() {
		for d.control.Load() == nil {
			select {
			case <-ctx.Done():
				return
			case <-time.After(fullDiskRetry):
				_ = d.bindControlSocket() // the first failure was logged
			}
		}
		<-d.served // so that watchers get the last events
		d.control.Load().Close()
	})
	return nil
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func (d *Daemon) bindControlSocket() error {
	address := d.started.control
	if !isAbstract(address) {
		if err := os.MkdirAll(filepath.Dir(address), 0o700); err != nil {
			return fmt.Errorf("the folder of the control socket: %w", err)
		}
	}
	server, err := ctl.Listen(address, controlTarget{d})
	if err != nil {
		return err
	}
	d.control.Store(server)
	return nil
}

// controlTarget is the daemon as its control socket sees it.
type controlTarget struct{ *Daemon }

// Nodes implements ctl.Target.
func (t controlTarget) Nodes() []string { return []string{nodeName} }

// Inspect implements ctl.Target.
func (t controlTarget) Inspect(node string, fn func(hw.Device)) error {
	if node != nodeName {
		return fmt.Errorf("a daemon has one node, %q", nodeName)
	}
	return t.loop.call(context.Background(), func() error {
		fn(t.setup.Device)
		return nil
	})
}

// Command implements ctl.Commander.
func (t controlTarget) Command(ctx context.Context, args []string, out io.Writer) error {
	if len(args) == 0 {
		return errors.New("want a command; help lists them")
	}
	switch name := strings.ToLower(args[0]); {
	case name == "help" || name == "?":
		_, err := fmt.Fprintln(out, ctl.DaemonHelp)
		return err
	case name == "reload":
		return t.reloadCommand(ctx, args[1:], out)
	}
	return fmt.Errorf("a daemon has no command %q; help lists them", args[0])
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
