package netdev

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// retryPause is how long Retry waits.
const retryPause = 500 * time.Millisecond

// Watcher follows the netdevs of a namespace.
type Watcher struct {
	file *os.File
}

// Watch calls changed, from another goroutine, after any netdev or tc filter has
// changed, come or gone, until the watcher is closed. The caller looks for
// itself, so a lost message does no harm.
func Watch(changed func()) (*Watcher, error) {
	groups := &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK | unix.RTMGRP_TC}
	file, err := socket(unix.AF_NETLINK, unix.NETLINK_ROUTE, groups)
	if err != nil {
		return nil, fmt.Errorf("watching netdevs: %w", err)
	}
	w := &Watcher{file: file}
	go w.run(changed)
	return w, nil
}

func (w *Watcher) run(changed func()) {
	var ignored [1]byte
	for {
		_, err := w.file.Read(ignored[:])
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			_ = w.file.SetReadDeadline(time.Time{}) // if it is closed, the next Read says so
		case errors.Is(err, unix.ENOBUFS): // messages were lost
		case err != nil:
			return
		}
		changed()
	}
}

// Retry has changed called soon even if nothing changes. It is for a caller that
// could not act on the last change.
func (w *Watcher) Retry() {
	_ = w.file.SetReadDeadline(time.Now().Add(retryPause)) // a closed watcher has nothing to retry
}

// Close stops the calls, but does not wait for one that has begun.
func (w *Watcher) Close() error { return w.file.Close() }

// socket returns a raw socket that Go's poller serves, bound to address if
// there is one.
func socket(family, protocol int, address unix.Sockaddr) (*os.File, error) {
	fd, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, protocol)
	if err != nil {
		return nil, err
	}
	if address != nil {
		if err := unix.Bind(fd, address); err != nil {
			return nil, errors.Join(err, unix.Close(fd))
		}
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}
