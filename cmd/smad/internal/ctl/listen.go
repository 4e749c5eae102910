package ctl

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// listen binds an abstract name, which starts with @, or a path with mode 0600.
func listen(address string) (*net.UnixListener, error) {
	isPath := !strings.HasPrefix(address, "@")
	if info, err := os.Lstat(address); isPath && err == nil && info.Mode().Type() == os.ModeSocket {
		conn, err := net.Dial("unix", address)
		if err == nil {
			_ = conn.Close()
		} else if errors.Is(err, unix.ECONNREFUSED) {
			_ = os.Remove(address) // left by a process that was killed
		}
	}
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, fmt.Errorf("%s is in use: another smad is running under that name", address)
	}
	if err == nil && isPath {
		if err = os.Chmod(address, 0o600); err != nil {
			_ = l.Close()
		}
	}
	return l, err
}

// trusted reports whether the peer is this user or root. An abstract socket has
// no permissions of its own.
func trusted(conn *net.UnixConn) (ok bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		cred, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		ok = err == nil && (cred.Uid == 0 || int(cred.Uid) == os.Geteuid())
	})
	return ok
}
