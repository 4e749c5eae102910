package systemd_test

import (
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/agent/daemon/internal/systemd"
	"github.com/smad/smad/internal/peertest"
)

// With keepVariable set, the test binary is a service that keeps the file that
// it names, and prints the next byte from it.
const keepVariable = "SMAD_TEST_KEEP"

func TestMain(m *testing.M) {
	path := os.Getenv(keepVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	if err := keepAndRead(path); err != nil {
		fmt.Print(err)
	}
}

func keepAndRead(path string) error {
	manager, err := systemd.Connect(slog.Default())
	if err != nil {
		return err
	}
	defer manager.Close()
	defer manager.Notify("READY=1")
	f, err := manager.Keep(path, func() (*os.File, error) { return os.Open(path) })
	if err != nil {
		return err
	}
	defer f.Close()
	manager.ForgetUnused()
	_, err = io.CopyN(os.Stdout, f, 1)
	return err
}

// fakeManager plays systemd's side of the descriptor store.
type fakeManager struct {
	t      *testing.T
	socket *net.UnixConn
	store  map[string]*os.File
}

// runService returns what one run of the service printed.
func (m *fakeManager) runService(path string) string {
	names := slices.Sorted(maps.Keys(m.store))
	service := exec.Command("sh", "-c", `LISTEN_PID=$$ exec "$0"`, os.Args[0])
	service.Env = append(os.Environ(),
		keepVariable+"="+path,
		"GORACE=atexit_sleep_ms=0",
		"NOTIFY_SOCKET="+m.socket.LocalAddr().String(),
		fmt.Sprint("LISTEN_FDS=", len(names)),
		"LISTEN_FDNAMES="+strings.Join(names, ":"))
	for _, name := range names {
		service.ExtraFiles = append(service.ExtraFiles, m.store[name])
	}
	out, err := service.Output()
	peertest.Must(m.t, err)
	for m.takeMessage() {
	}
	return string(out)
}

// takeMessage returns false after the service's last message.
func (m *fakeManager) takeMessage() bool {
	text := make([]byte, 256)
	control := make([]byte, 256)
	textSize, controlSize, _, _, err := m.socket.ReadMsgUnix(text, control)
	peertest.Must(m.t, err)
	message := string(text[:textSize])
	_, name, _ := strings.Cut(message, "FDNAME=")
	switch {
	case strings.HasPrefix(message, "FDSTORE=1\n"):
		headers, err := unix.ParseSocketControlMessage(control[:controlSize])
		peertest.Must(m.t, err)
		fds, err := unix.ParseUnixRights(&headers[0])
		peertest.Must(m.t, err)
		m.store[name] = os.NewFile(uintptr(fds[0]), name)
	case strings.HasPrefix(message, "FDSTOREREMOVE=1\n"):
		delete(m.store, name)
	}
	return message != "READY=1"
}

// A file's position shows whether it was kept open or opened again.
func TestAKeptFileStaysOpenAcrossRestarts(t *testing.T) {
	socket, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: fmt.Sprint("@systemd-test-", os.Getpid())})
	peertest.Must(t, err)
	defer socket.Close()
	manager := fakeManager{t: t, socket: socket, store: map[string]*os.File{}}
	device := peertest.WriteFile(t, "uio0", "abc")

	got := manager.runService(device) + manager.runService(device) + manager.runService(device)
	peertest.Must(t, os.Rename(peertest.WriteFile(t, "replacement", "xy"), device))
	got += manager.runService(device) + manager.runService(device)
	got += manager.runService(peertest.WriteFile(t, "uio1", "1"))
	if got != "abcxy1" || len(manager.store) != 1 {
		t.Errorf("the services read %q, and left %d files in the store", got, len(manager.store))
	}
}
