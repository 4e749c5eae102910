// Package exec_test judges smad exec by stock programs, and by system calls of its own.
package exec_test

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

// A test that makes its own system calls runs twice: once to start a bench, and
// once more under smad exec, with smad's path in clientVariable.
const clientVariable = "SMAD_TEST_CLIENT"

// The main thread runs no test, so that a test knows that its threads are others.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	if isClient() {
		m.Run()
		return
	}
	// Under nohup, or a shell's &, the tests' processes would inherit these as ignored.
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
	peertest.Main(m)
}

func isClient() bool { return os.Getenv(clientVariable) != "" }

// clientCommand returns the command that runs the test again on H0.
func clientCommand(sim *peertest.Sim) *exec.Cmd {
	t := sim.T
	self, err := os.Executable()
	peertest.Must(t, err)
	cmd := sim.Exec("H0", self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Env, clientVariable+"="+peertest.Smad(t))
	return cmd
}

func runAsClient(sim *peertest.Sim) {
	t := sim.T
	if out, status := finish(t, clientCommand(sim)); status != 0 || !strings.Contains(out, "--- PASS: "+t.Name()) {
		t.Errorf("under smad exec, with status %d:\n%s", status, out)
	}
}

// outside reports whether this is the first run of a test, and if so makes the second.
func outside(t *testing.T, flags ...string) bool {
	if isClient() {
		return false
	}
	runAsClient(smallFabric(t, flags...))
	return true
}

// smallFabric makes the test parallel, and starts a bench of H0 to H7, L0 to L3, C0 and C1.
func smallFabric(t *testing.T, flags ...string) *peertest.Sim {
	t.Helper()
	t.Parallel()
	return peertest.StartSim(t, peertest.FatTree(4, 2), flags...)
}

// managed makes the test parallel, and returns a fat tree that opensm, under
// smad exec on H0, has brought up.
func managed(t *testing.T, radix int) (*peertest.Sim, *peertest.OpenSM) {
	t.Helper()
	t.Parallel()
	sim := peertest.StartSim(t, peertest.FatTree(radix, 2))
	return sim, sim.ExecOpenSM("H0", "").WaitUp()
}

// oneLine returns the command "smad sim TOPOLOGY -- sh -ec script", in which $0 is
// smad. Its Dir is its TMPDIR too.
func oneLine(t *testing.T, script string, flags ...string) *exec.Cmd {
	smad := peertest.Smad(t)
	dir := t.TempDir()
	topology := filepath.Join(dir, "fabric.topo")
	peertest.Must(t, os.WriteFile(topology, []byte(peertest.FatTree(4, 2)), 0o644))
	cmd := exec.Command(smad, slices.Concat([]string{"sim"}, flags, []string{topology, "--", "sh", "-ec", script, smad})...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME=", "TMPDIR="+dir, "OSM_TMP_DIR="+dir, "OSM_CACHE_DIR="+dir)
	return cmd
}

// shell returns a command that runs a script on a node. $0 is smad.
func shell(sim *peertest.Sim, node, script string) *exec.Cmd {
	return sim.Exec(node, "sh", "-ec", script, peertest.Smad(sim.T))
}

// exitStatus waits for a process.
func exitStatus(t testing.TB, p *peertest.Process) int {
	t.Helper()
	err := p.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		peertest.Must(t, err)
	}
	return p.Cmd.ProcessState.ExitCode()
}

func wantStatus(t testing.TB, p *peertest.Process, want int) {
	t.Helper()
	if got := exitStatus(t, p); got != want {
		t.Errorf("status %d, want %d, after:\n%s", got, want, p.Output())
	}
}

// finish runs a command, and returns its output and exit status.
func finish(t testing.TB, cmd *exec.Cmd) (string, int) {
	t.Helper()
	p := peertest.Start(t, cmd)
	status := exitStatus(t, p)
	return p.Output(), status
}

// succeed runs a command that must exit with 0, and returns its output.
func succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	p := peertest.Start(t, cmd)
	wantStatus(t, p, 0)
	return p.Output()
}

func wantCount(t testing.TB, output, pattern string, want int) {
	t.Helper()
	const mostShown = 3000
	if got := len(regexp.MustCompile(pattern).FindAllString(output, -1)); got != want {
		t.Errorf("%d of %q, want %d, in:\n%s", got, pattern, want, output[max(0, len(output)-mostShown):])
	}
}

// printedText waits until a process has printed a match, and returns its group.
func printedText(p *peertest.Process, pattern string) string {
	p.WaitFor(pattern)
	return regexp.MustCompile(pattern).FindStringSubmatch(p.Output())[1]
}

// printedPID waits until a process has printed the line "label PID".
func printedPID(t testing.TB, p *peertest.Process, label string) int {
	t.Helper()
	pid, err := strconv.Atoi(printedText(p, label+` (\d+)\r?\n`))
	peertest.Must(t, err)
	return pid
}

// processState returns a letter such as T for stopped, or "" if the process has ended.
func processState(pid int) string {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // it may have gone
	_, afterName, _ := strings.Cut(string(stat), ") ")
	state, _, _ := strings.Cut(afterName, " ")
	return strings.TrimPrefix(state, "Z")
}

func awaitEnd(t testing.TB, what string, pid int) {
	t.Helper()
	peertest.Eventually(t, what+" to end", func() bool { return processState(pid) == "" })
}

// asNobody makes cmd run, in its Dir, as a user without privileges.
func asNobody(t *testing.T, cmd *exec.Cmd) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		peertest.Skip(t, "changing user needs root")
	}
	peertest.Must(t, os.Chmod(filepath.Dir(cmd.Dir), 0o755))
	peertest.Must(t, os.Chown(cmd.Dir, nobody, nobody))
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

// startForbidding starts a process for which some system calls fail with EPERM,
// as a container's policy would have it.
func startForbidding(t *testing.T, cmd *exec.Cmd, calls ...uint32) *peertest.Process {
	code := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range calls {
		code = append(code,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
	}
	code = append(code, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}

	started := make(chan *peertest.Process, 1)
	go func() {
		defer close(started)
		runtime.LockOSThread() // for good, so that the filter ends with this thread
		if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
			return
		}
		_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program)))
		if errno == 0 {
			started <- peertest.Start(t, cmd)
		}
	}()
	p := <-started
	if p == nil {
		t.Fatal("cannot start a process under a filter")
	}
	return p
}
