// Package sock holds what every listening socket of smad has in common.
package sock

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"time"
)

// maxAddress is what sun_path holds, less the zero that ends a path.
const maxAddress = len(syscall.RawSockaddrUnix{}.Path) - 1

// Listen binds a Unix stream socket: an abstract name, which starts with @, or
// a path with mode 0600. It replaces a socket that a killed process left.
func Listen(address string) (*net.UnixListener, error) {
	isPath := !strings.HasPrefix(address, "@")
	if isPath && len(address) > maxAddress {
		return nil, fmt.Errorf("%s is too long for a socket: it has %d bytes, and %d fit", address, len(address), maxAddress)
	}
	if isPath && isAbandoned(address) {
		_ = os.Remove(address) // if this fails, so does the bind
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if errors.Is(err, syscall.EADDRINUSE) {
		if isPath && !isSocket(address) {
			return nil, fmt.Errorf("%s is in use by a file that is no socket", address)
		}
		return nil, fmt.Errorf("%s is in use: another smad is running under that name", address)
	}
	if err != nil {
		return nil, err
	}
	if !isPath {
		return listener, nil
	}
	if err := os.Chmod(address, 0o600); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

func isSocket(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == os.ModeSocket
}

// isAbandoned reports whether path is a socket on which nobody listens.
func isAbandoned(path string) bool {
	if !isSocket(path) {
		return false
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path}) // net.Dial would link the DNS resolver
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// acceptPause is how long AcceptAll waits for a descriptor to come free.
const acceptPause = 10 * time.Millisecond

// AcceptAll calls welcome with each new connection, one after the other, until
// the listener is closed. It outlasts a full table of descriptors.
func AcceptAll[Conn net.Conn](accept func() (Conn, error), welcome func(Conn)) {
	for {
		conn, err := accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		welcome(conn)
	}
}
