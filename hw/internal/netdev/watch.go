package netdev

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Watch calls changed, from another goroutine, after any netdev has changed,
// come or gone, until the result is closed. The caller looks for itself, so a
// lost message does no harm.
func Watch(changed func()) (io.Closer, error) {
	f, err := socket(unix.AF_NETLINK, unix.NETLINK_ROUTE, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: unix.RTMGRP_LINK})
	if err != nil {
		return nil, fmt.Errorf("watching netdevs: %w", err)
	}
	go func() {
		for {
			var ignored [1]byte
			if _, err := f.Read(ignored[:]); err != nil && !errors.Is(err, unix.ENOBUFS) {
				return
			}
			changed()
		}
	}()
	return f, nil
}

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
