package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/smad/smad/internal/ctl"
)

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
