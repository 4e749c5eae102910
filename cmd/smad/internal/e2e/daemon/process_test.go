package daemon_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

const debugLog = "[log]\nlevel = 'debug'\n"

// smallPipe returns a pipe that is full after one page.
func smallPipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	_, err = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
	must(t, err)
	return reader, writer
}

func TestTheLogsReaderMayStallOrLeave(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.configure("H1", debugLog)
	for _, leaves := range []bool{false, true} {
		reader, writer := smallPipe(t)
		cmd := r.daemonCommand("H1")
		cmd.Stderr = writer
		daemon := peertest.Start(t, cmd)
		_, err := bufio.NewReader(reader).ReadString('\n')
		must(t, err)
		if leaves {
			reader.Close()
		}
		for range os.Getpagesize() / 32 { // each line is longer than that
			r.get("H1", attrs.IDNodeInfo, 0)
		}
		daemon.Signal(syscall.SIGTERM)
		must(t, daemon.Wait())
	}
}

func TestSIGTERMEndsAWaitForTheConfiguration(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, unix.Mkfifo(r.path("smad.toml"), 0o600))
	daemon := peertest.Start(t, r.daemonCommand(""))
	// This returns once the daemon has opened the other end.
	writer, err := os.OpenFile(r.path("smad.toml"), os.O_WRONLY, 0)
	must(t, err)
	defer writer.Close()
	daemon.Signal(syscall.SIGTERM)
	if daemon.Wait() == nil {
		t.Error("it exited with 0")
	}
	peertest.WantText(t, daemon.Output(), "stopped without waiting for io.ReadAll")
}

func TestCtlWithAStalledOrDepartedReader(t *testing.T) {
	t.Parallel()
	bench := peertest.StartSim(t, peertest.FatTree(32, 2)) // its status is larger than any page
	start := func() (*peertest.Process, *os.File) {
		reader, writer := smallPipe(t)
		cmd := bench.Command(peertest.Smad(t), "ctl", "--json", "status")
		cmd.Stdout = writer
		ctl := peertest.Start(t, cmd)
		_, err := reader.Read(make([]byte, 1))
		must(t, err)
		return ctl, reader
	}

	ctl, _ := start()
	ctl.Signal(syscall.SIGTERM)
	_ = ctl.Wait()
	peertest.WantText(t, ctl.Output(), "output that its reader has not taken")

	ctl, reader := start()
	reader.Close()
	_ = ctl.Wait()
	if status := ctl.Cmd.ProcessState.ExitCode(); status != 128+int(syscall.SIGPIPE) || ctl.Output() != "" {
		t.Errorf("without a reader: status %d and %q", status, ctl.Output())
	}
}

func TestCtlFindsFilesFromItsOwnFolder(t *testing.T) {
	t.Parallel()
	bench := peertest.StartSim(t, peertest.FatTree(4, 2))
	bench.Dir = t.TempDir()
	must(t, os.WriteFile(bench.Dir+"/script", []byte("Unlink H1\n"), 0o600))
	bench.Ctl("!script")
	peertest.WantText(t, bench.Ctl("status", "H1"), "1 Down")
}

// fakeSystemd listens where the command will send its notifications.
type fakeSystemd struct {
	t      *testing.T
	socket net.PacketConn
}

func (r *rig) underSystemd(t *testing.T, cmd *exec.Cmd) fakeSystemd {
	socket, err := net.ListenPacket("unixgram", r.path("notify"))
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	cmd.Env = append(cmd.Env, "NOTIFY_SOCKET="+r.path("notify"), "WATCHDOG_USEC=60000")
	return fakeSystemd{t: t, socket: socket}
}

// expect passes over the watchdog's pings, unless one is wanted.
func (s fakeSystemd) expect(want string) {
	s.t.Helper()
	buffer := make([]byte, 1000)
	for {
		n, _, err := s.socket.ReadFrom(buffer)
		must(s.t, err)
		got := string(buffer[:n])
		if got == want {
			return
		}
		if got != "WATCHDOG=1" {
			s.t.Fatalf("systemd heard %s, want %s", got, want)
		}
	}
}

func TestSystemdHearsReadinessAndWatchdog(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	cmd := r.daemonCommand("H1")
	systemd := r.underSystemd(t, cmd)
	daemon := peertest.Start(t, cmd)
	systemd.expect("READY=1")
	systemd.expect("WATCHDOG=1")
	systemd.expect("WATCHDOG=1")
	daemon.Signal(syscall.SIGTERM)
	systemd.expect("STOPPING=1")
	must(t, daemon.Wait())
}

func TestAFullTableOfDescriptorsFailsOnlyWhatNeedsOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	cmd := r.daemonCommand("H1")
	systemd := r.underSystemd(t, cmd)
	daemon := peertest.Start(t, cmd)
	systemd.expect("READY=1")

	var limit unix.Rlimit
	must(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_NOFILE, nil, &limit))
	must(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 0, Max: limit.Max}, nil))
	status := peertest.Start(t, r.Command(peertest.Smad(t), "ctl", "--socket", r.socket("H1"), "status"))
	r.get("H1", attrs.IDNodeInfo, 0)
	for range 20 { // more than can have been queued before
		systemd.expect("WATCHDOG=1")
	}

	must(t, unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_NOFILE, &limit, nil))
	must(t, status.Wait())
	if !daemon.Running() {
		t.Error(daemon.Output())
	}
}

func TestTheControlSocketWaitsForRoomOnItsDisk(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		peertest.Skip(t, "a mount namespace needs root")
	}
	r := newRig(t, "H1")
	text, err := os.ReadFile(r.path("H1", "smad.toml"))
	must(t, err)
	must(t, os.WriteFile(r.path("H1", "smad.toml"), []byte(strings.Replace(string(text), "ctl.sock", "../run/ctl.sock", 1)), 0o600))
	const script = `mkdir run && mount -t tmpfs -o nr_inodes=2 none run && touch run/filler && exec "$@"`
	cmd := r.Command(append([]string{"sh", "-c", script, "sh"}, r.daemonCommand("H1").Args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	daemon := peertest.Start(t, cmd)
	daemon.WaitFor("(?s)no control socket until the disk has room.*serving")
	r.get("H1", attrs.IDNodeInfo, 0)

	disk := fmt.Sprintf("/proc/%d/cwd/run/", cmd.Process.Pid)
	must(t, os.Remove(disk+"filler"))
	peertest.Eventually(t, "the control socket", func() bool {
		_, err := r.TryCtl("--socket", disk+"ctl.sock", "status")
		return err == nil
	})
}

// The unit must not remove a state file on the RAM disk, nor close the UIO device.
func TestTheUnitKeepsWhatARestartNeeds(t *testing.T) {
	unit, err := os.ReadFile(peertest.Root() + "/cmd/smad/packaging/smad.service")
	must(t, err)
	peertest.WantText(t, string(unit), "\nRuntimeDirectoryPreserve=yes\n", "\nFileDescriptorStoreMax=")
}
