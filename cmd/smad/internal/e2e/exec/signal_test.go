package exec_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/seccomp"
)

// eachWay runs a test with a script under smad exec, and again under smad sim -- CMD.
func eachWay(t *testing.T, test func(t *testing.T, command func(script string) *exec.Cmd)) {
	t.Parallel()
	t.Run("exec", func(t *testing.T) {
		sim := smallFabric(t)
		test(t, func(script string) *exec.Cmd { return shell(sim, "H0", script) })
	})
	t.Run("sim", func(t *testing.T) {
		t.Parallel()
		test(t, func(script string) *exec.Cmd { return oneLine(t, script) })
	})
}

// terminal is a pseudo-terminal, and the session leader that runs on it.
type terminal struct {
	*peertest.Process
	keyboard *os.File
}

func startOnTerminal(t *testing.T, cmd *exec.Cmd) *terminal {
	t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	peertest.Must(t, err)
	t.Cleanup(func() { keyboard.Close() })
	peertest.Must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	peertest.Must(t, err)
	screen, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	peertest.Must(t, err)
	defer screen.Close()

	cmd.Stdin = screen
	cmd.Stdout = screen
	cmd.Stderr = screen
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := peertest.Start(t, cmd)
	go func() { _, _ = io.Copy(p, keyboard) }() // it ends when the terminal does
	return &terminal{Process: p, keyboard: keyboard}
}

const (
	controlC = "\x03"
	controlZ = "\x1a"
)

func (term *terminal) typeText(t *testing.T, text string) {
	t.Helper()
	_, err := term.keyboard.WriteString(text)
	peertest.Must(t, err)
}

// startShellWith starts an interactive shell in which "$@" runs a job.
func startShellWith(t *testing.T, job *exec.Cmd) *terminal {
	t.Helper()
	peertest.Need(t, "bash")
	cmd := exec.Command("bash", append([]string{"--norc", "--noediting", "-i", "-s", "--"}, job.Args...)...)
	cmd.Dir = job.Dir
	cmd.Env = append(job.Env, "HISTFILE=/dev/null", "PS1=")
	return startOnTerminal(t, cmd)
}

// countVariable makes TestHelperCountsSignals run.
const countVariable = "SMAD_TEST_COUNT"

// TestHelperCountsSignals is a command that reports each signal, until SIGTERM.
func TestHelperCountsSignals(*testing.T) {
	if os.Getenv(countVariable) == "" {
		return
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals, unix.SIGINT, unix.SIGHUP, unix.SIGALRM, unix.SIGWINCH, unix.SIGCONT, unix.SIGUSR2, unix.SIGTERM)
	fmt.Println("counting")
	for sig := range signals {
		fmt.Println("got", unix.SignalName(sig.(unix.Signal)))
		if sig == unix.SIGTERM {
			return
		}
	}
}

func countingScript(t *testing.T) string {
	self, err := os.Executable()
	peertest.Must(t, err)
	return fmt.Sprintf("exec env %s=1 %s=1 %s -test.run=TestHelperCountsSignals </dev/null", countVariable, clientVariable, strconv.Quote(self))
}

func TestEachSignalArrivesOnce(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		term := startOnTerminal(t, command(countingScript(t)))
		smad := term.Cmd.Process.Pid
		term.WaitFor("counting")
		sent := map[unix.Signal]int{}
		// Signals are passed on in order, so after SIGUSR2 no copy is still to come.
		wantOneMore := func(sig unix.Signal) {
			t.Helper()
			sent[sig]++
			term.WaitForCount(term.Output, "got "+unix.SignalName(sig), sent[sig])
			sent[unix.SIGUSR2]++
			peertest.Must(t, unix.Kill(smad, unix.SIGUSR2))
			term.WaitForCount(term.Output, "got SIGUSR2", sent[unix.SIGUSR2])
			wantCount(t, term.Output(), "got "+unix.SignalName(sig), sent[sig])
		}
		term.typeText(t, controlC)
		wantOneMore(unix.SIGINT)
		for _, sig := range []unix.Signal{unix.SIGINT, unix.SIGHUP, unix.SIGALRM, unix.SIGWINCH, unix.SIGCONT} {
			peertest.Must(t, unix.Kill(smad, sig))
			wantOneMore(sig)
			peertest.Must(t, unix.Kill(-smad, sig))
			wantOneMore(sig)
		}
		peertest.Must(t, unix.Kill(smad, unix.SIGTERM))
		wantStatus(t, term.Process, 0)
	})
}

// The command stops at once. Its child first reads and writes files, as an editor
// does, and it must get to do so while the shell has the job stopped.
const tidyingScript = `
mkfifo resume
sh -c '
	trap "sleep 0.2; cat /proc/version >saved; echo tidied; trap - TSTP; kill -TSTP $$" TSTP
	echo child $$
	until test -e saved; do read -r line <resume || true; done' || true
cat /sys/class/infiniband/smad0/node_desc
exit 5`

func TestCtrlZAndFg(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		term := startShellWith(t, command(tidyingScript))
		term.typeText(t, `"$@"; echo "status $?"`+"\n")
		child := printedPID(t, term.Process, "child")
		peertest.Eventually(t, "the child to wait", func() bool { return waitsForFIFO(child) })
		term.typeText(t, controlZ)
		term.WaitFor(fmt.Sprint("status ", 128+int(unix.SIGTSTP)))
		term.WaitFor("tidied\r\n")
		peertest.Eventually(t, "the child to stop", func() bool { return processState(child) == "T" })
		term.typeText(t, `fg >/dev/null; echo "then $?"`+"\n")
		term.WaitFor(`H0\r\nthen 5`)
	})
}

func waitsForFIFO(pid int) bool {
	where, _ := os.ReadFile(fmt.Sprintf("/proc/%d/wchan", pid)) // it may have gone
	return string(where) == "wait_for_partner" || string(where) == "fifo_open"
}

func TestStopAndContinueByKill(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		cmd := command(`echo command $$; read -r line; echo "read $line"`)
		input, err := cmd.StdinPipe()
		peertest.Must(t, err)
		p := peertest.Start(t, cmd)
		smad := p.Cmd.Process.Pid
		commandPID := printedPID(t, p, "command")
		for _, target := range []int{smad, commandPID, -smad, smad} {
			peertest.Must(t, unix.Kill(target, unix.SIGTSTP))
			peertest.Eventually(t, "both to stop", func() bool { return processState(smad) == "T" && processState(commandPID) == "T" })
			peertest.Must(t, unix.Kill(target, unix.SIGCONT))
			peertest.Eventually(t, "both to continue", func() bool { return processState(smad) == "S" && processState(commandPID) == "S" })
			peertest.Eventually(t, "smad to pass SIGTSTP on again", func() bool { return catches(smad, unix.SIGTSTP) })
		}
		fmt.Fprintln(input, "on")
		wantStatus(t, p, 0)
		wantCount(t, p.Output(), "read on", 1)
	})
}

func catches(pid int, sig unix.Signal) bool {
	caught := seccomp.ReadFields(fmt.Sprintf("/proc/%d/status", pid)).Number("SigCgt", 16)
	return caught&(1<<(sig-1)) != 0
}

// The SIGCONT by which smad exec follows its command must not come back to that.
func TestACommandThatStopsAgainAtOnceStaysStopped(t *testing.T) {
	const stops = 20
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		p := peertest.Start(t, command(fmt.Sprintf(`echo command $$; for i in $(seq %d); do env echo stopping; kill -STOP $$; done`, stops)))
		smad := p.Cmd.Process.Pid
		commandPID := printedPID(t, p, "command")
		for i := 1; i <= stops; i++ {
			p.WaitForCount(p.Output, "stopping", i)
			peertest.Eventually(t, "both to stop", func() bool { return processState(smad) == "T" && processState(commandPID) == "T" })
			wantCount(t, p.Output(), "stopping", i)
			peertest.Must(t, unix.Kill(commandPID, unix.SIGCONT))
		}
		wantStatus(t, p, 0)
	})
}

// A shell ends a loop on Ctrl-C only if the command has died of the signal.
func TestCtrlCEndsAScriptsLoop(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		peertest.Need(t, "bash")
		job := command("echo waiting; exec sleep 600")
		cmd := exec.Command("bash", append([]string{"-c", `for i in 1 2; do "$@"; done`, "loop"}, job.Args...)...)
		cmd.Env = job.Env
		term := startOnTerminal(t, cmd)
		term.WaitFor("waiting")
		term.typeText(t, controlC)
		exitStatus(t, term.Process)
		wantCount(t, term.Output(), "waiting", 1)
	})
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		job := command("kill -HUP $$; kill -INT $$; kill -TSTP $$; echo alive")
		cmd := exec.Command("sh", append([]string{"-c", `trap '' HUP INT TSTP; exec "$@"`, "nohup"}, job.Args...)...)
		cmd.Env = job.Env
		wantCount(t, succeed(t, cmd), "^alive\n$", 1)
	})
}

func TestSIGTERMWhileTheBenchDoesNotAnswer(t *testing.T) {
	sim := smallFabric(t)
	// Its handler runs another program, while a third waits for the bench.
	running := peertest.Start(t, shell(sim, "H0", `
mkfifo go
trap 'kill $!; cat /proc/version; exit 6' TERM
(cat go; echo asking; exec cat /sys/class/infiniband/smad0/node_desc) &
echo ready
wait`))
	running.WaitFor("ready")
	sim.Signal(unix.SIGSTOP)
	peertest.Must(t, os.WriteFile(sim.Dir+"/go", nil, 0o600))
	running.WaitFor("asking")

	starting := peertest.Start(t, sim.Exec("H0", "echo", "started"))
	peertest.Eventually(t, "the supervisor to start", func() bool { return hasChild(starting.Cmd.Process.Pid) })
	peertest.Must(t, starting.Cmd.Process.Signal(unix.SIGTERM))
	wantStatus(t, starting, 128+int(unix.SIGTERM))
	wantCount(t, starting.Output(), "^$", 1)

	peertest.Must(t, running.Cmd.Process.Signal(unix.SIGTERM))
	wantStatus(t, running, 6)
	wantCount(t, running.Output(), "Linux version", 1)
}

func hasChild(parent int) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/status") // the pattern is valid
	return slices.ContainsFunc(files, func(file string) bool {
		return seccomp.ReadFields(file).Number("PPid", 10) == uint64(parent)
	})
}

func TestDaemonsAreServedAndSignalled(t *testing.T) {
	const script = `(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; cat /sys/class/infiniband/smad0/node_desc; exec sleep 600) & exit 4`
	p := peertest.Start(t, shell(smallFabric(t), "H6", script))
	p.WaitFor("H6")
	peertest.Must(t, p.Cmd.Process.Signal(unix.SIGTERM))
	wantStatus(t, p, 4)
}

func TestAKilledExecLeavesNothingBehind(t *testing.T) {
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		cmd := command(`ls -R /sys/devices/smad >/dev/null; setsid sleep 600 & echo daemon $!; echo supervisor $PPID; echo command $$; wait`)
		before, err := os.ReadDir(cmd.Dir)
		peertest.Must(t, err)
		p := peertest.Start(t, cmd)
		p.WaitFor("command")
		peertest.Must(t, p.Cmd.Process.Kill())
		for _, name := range []string{"command", "daemon", "supervisor"} {
			awaitEnd(t, "the "+name, printedPID(t, p, name))
		}
		if after, _ := os.ReadDir(cmd.Dir); len(after) != len(before) {
			t.Errorf("TMPDIR held %v, and holds %v", before, after)
		}
	})
}

func TestAKilledOmniPathBenchLeavesNoFolder(t *testing.T) {
	t.Parallel()
	cmd := oneLine(t, `"$0" exec --node H1 -- true; echo ready; sleep 600`, "--fabric=opa")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := peertest.Start(t, cmd)
	p.WaitFor("ready")
	if len(scratchFolders(cmd.Dir)) == 0 {
		t.Fatal("the bench has made no folder")
	}
	peertest.Must(t, unix.Kill(-p.Cmd.Process.Pid, unix.SIGKILL))
	peertest.Eventually(t, "the folder to go", func() bool { return len(scratchFolders(cmd.Dir)) == 0 })
}

// The signal comes at all stages of the start, which takes some 15 ms.
func TestASignalDuringTheStartIsNotLost(t *testing.T) {
	const runs = 60
	const step = 400 * time.Microsecond
	sim := smallFabric(t)
	for i := range runs {
		p := peertest.Start(t, sim.Exec("H0", "sleep", "600"))
		time.Sleep(time.Duration(i) * step)
		peertest.Must(t, unix.Kill(-p.Cmd.Process.Pid, unix.SIGTERM))
		const diedOfIt = -1
		if status := exitStatus(t, p); status != 128+int(unix.SIGTERM) && status != diedOfIt {
			t.Errorf("status %d after:\n%s", status, p.Output())
		}
	}
}
