// Package systemd speaks to the service manager, as sd_notify(3) and
// sd_listen_fds(3) describe. Without one, it does nothing.
package systemd

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// sendTimeout bounds the wait for a manager whose queue is full.
const sendTimeout = time.Second

// Manager is the way to the service manager. It keeps one socket open, so that
// a full table of descriptors does not starve the watchdog.
type Manager struct {
	log     *slog.Logger
	address string
	socket  *os.File // nil if there is no manager

	stored   []*storedFile
	openings map[string]int // how often Keep was asked for each path
}

// Connect finds the manager that started this process, if one did.
func Connect(log *slog.Logger) (*Manager, error) {
	m := &Manager{log: log, address: os.Getenv("NOTIFY_SOCKET"), openings: map[string]int{}}
	if m.address == "" {
		return m, nil
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("the socket to systemd: %w", err)
	}
	m.socket = os.NewFile(uintptr(fd), "notify")
	timeout := unix.NsecToTimeval(sendTimeout.Nanoseconds())
	_ = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &timeout) // every socket has this option
	m.stored = inheritFiles()
	return m, nil
}

// Close closes our copies of the socket and of the stored files.
func (m *Manager) Close() error {
	if m.socket == nil {
		return nil
	}
	for _, stored := range m.stored {
		_ = stored.file.Close()
	}
	return m.socket.Close()
}

// Notify sends lines such as "READY=1".
func (m *Manager) Notify(state string) { m.send(state, nil) }

func (m *Manager) send(state string, rights []byte) {
	if m.socket == nil {
		return
	}
	err := withDescriptor(m.socket, func(fd int) error {
		return unix.Sendmsg(fd, []byte(state), rights, &unix.SockaddrUnix{Name: m.address}, 0)
	})
	if err != nil {
		m.log.Warn("cannot notify systemd", "err", err)
	}
}

// withDescriptor calls use while f is sure to be open. Unlike f.Fd, it never
// makes the file blocking.
func withDescriptor(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	if err := raw.Control(func(fd uintptr) { useErr = use(int(fd)) }); err != nil {
		return err
	}
	return useErr
}

// WatchdogLimit returns how long the manager waits for "WATCHDOG=1", or 0 if it does not.
func WatchdogLimit() time.Duration {
	if os.Getenv("WATCHDOG_PID") != "" && !isOwnPID("WATCHDOG_PID") {
		return 0
	}
	micros, err := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64)
	if err != nil || micros <= 0 {
		return 0
	}
	return time.Duration(micros) * time.Microsecond
}

func isOwnPID(variable string) bool { return os.Getenv(variable) == strconv.Itoa(os.Getpid()) }
