package agent_test

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/testbench"
)

var buildDir string

func TestMain(m *testing.M) {
	defer func() { os.RemoveAll(buildDir) }()
	m.Run()
}

var buildSmad = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "smad-build")
	if err != nil {
		return "", err
	}
	buildDir = dir
	path := filepath.Join(buildDir, "smad")
	build := exec.Command("go", "build", "-o", path, "../cmd/smad")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return path, nil
})

// startOnUmad has H served by the daemon, through a virtual umad device and sysfs.
func startOnUmad(t *testing.T, topology string, options testbench.Options) *testbench.Bench {
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_GET_NOTIF_SIZES, 0, 0); errno != unix.EFAULT {
		t.Skipf("smad exec needs seccomp, which an emulator lacks: %v", errno)
	}
	options.RealTime = true
	options.SocketName = "test-" + rand.Text()
	b := startBench(t, topology, options)
	if err := serveUmad(t, b, options.SocketName, "H"); err != nil {
		t.Fatal(err)
	}
	return b
}

func serveUmad(t *testing.T, b *testbench.Bench, socketName, node string) error {
	dir := t.TempDir()
	smad, err := buildSmad()
	if err != nil {
		return err
	}
	if err := b.External(node, dir); err != nil {
		return err
	}
	if err := b.Run("Start", nil); err != nil {
		return err
	}
	daemon := exec.Command(smad, "exec", "--node", node, "--", smad, "run", "--config", filepath.Join(dir, "smad-umad.toml"))
	daemon.Env = append(os.Environ(), "IBSIM_SOCKNAME="+socketName)
	stderr, err := daemon.StderrPipe()
	if err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return err
	}
	log := bufio.NewReader(stderr)
	t.Cleanup(func() {
		_ = daemon.Process.Signal(syscall.SIGTERM)
		rest, _ := io.ReadAll(log)
		if err := daemon.Wait(); err != nil || strings.Contains(string(rest), "ERROR") {
			t.Errorf("the daemon ended with %v, and logged:\n%s", err, rest)
		}
	})
	if line, _ := log.ReadString('\n'); !strings.Contains(line, "serving") {
		return fmt.Errorf("the daemon said: %s", line)
	}
	return nil
}
