package exec_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

func isSM(sim *peertest.Sim, node string) bool {
	return strings.Contains(sim.ExecTool(node, "smpquery -D portinfo 0"), "IsSM")
}

// Each client holds the device open until all have had their answer.
func TestManyClientsAtOnce(t *testing.T) {
	const clients, batch, leaves = 256, 16, 4
	peertest.Need(t, "smpquery")
	sim := smallFabric(t)
	release, held, err := os.Pipe()
	peertest.Must(t, err)
	defer release.Close()
	defer held.Close()
	var all []*peertest.Process
	for i := range clients {
		cmd := shell(sim, fmt.Sprint("L", i%leaves), "exec 3<>/dev/infiniband/umad0; smpquery -t 30000 -D nodedesc 0,1; cat")
		cmd.Stdin = release
		all = append(all, peertest.Start(t, cmd))
		if len(all)%batch == 0 {
			all[i].WaitFor("Node Description") // so as not to starve the other tests
		}
	}
	for i, p := range all {
		p.WaitFor(fmt.Sprintf(`\.H%d\n`, i%leaves*2))
	}
	held.Close()
	for _, p := range all {
		wantStatus(t, p, 0)
	}
}

func TestKilledManagerLosesIsSM(t *testing.T) {
	sim := smallFabric(t)
	launch := func(args ...string) *exec.Cmd {
		const script = `echo opensm $$; echo supervisor $PPID; exec "$@"`
		return sim.Exec("H0", append([]string{"sh", "-c", script, "sh"}, args...)...)
	}
	for _, victim := range []string{"opensm", "supervisor", "smad exec"} {
		opensm := sim.OpenSMUnder(launch, "H0", "").WaitUp() // the next finds its methods free
		if !isSM(sim, "H0") {
			t.Fatal("IsSM is not set")
		}
		pid := opensm.Cmd.Process.Pid
		if victim != "smad exec" {
			pid = printedPID(t, opensm.Process, victim)
		}
		peertest.Must(t, syscall.Kill(pid, syscall.SIGKILL))
		peertest.Eventually(t, "IsSM to clear after the kill of "+victim, func() bool { return !isSM(sim, "H0") })
		awaitEnd(t, "opensm", printedPID(t, opensm.Process, "opensm"))
		if exitStatus(t, opensm.Process) == 0 {
			t.Errorf("smad exec succeeded although %s was killed", victim)
		}
	}
}

func TestStoppedManagerHarmsNobody(t *testing.T) {
	sim, opensm := managed(t, 4)
	opensm.Signal(syscall.SIGSTOP)
	if out, err := sim.TryExec("H0", "sminfo -t 50"); err == nil {
		t.Errorf("a stopped manager answered: %s", out)
	}
	wantCount(t, sim.ExecTool("H0", "ibnetdiscover"), `(?m)^Ca\s`, 8)
	opensm.Signal(syscall.SIGCONT)
	wantCount(t, sim.ExecTool("H0", "sminfo"), "SMINFO_MASTER", 1)
}

func TestBenchStopsUnderACommand(t *testing.T) {
	sim, opensm := managed(t, 4)
	sim.Kill()
	wantStatus(t, opensm.Process, execFailure)
	wantCount(t, opensm.Output(), "the bench has stopped", 1)
}

// The bench is killed while it is receiving the program's calls itself, and may
// take one with it.
func TestFilesFailWhenABusyBenchIsKilled(t *testing.T) {
	if isClient() {
		pumpUntilEIO(t)
		return
	}
	sim := smallFabric(t)
	p := peertest.Start(t, clientCommand(sim))
	p.WaitFor("pumping")
	sim.Kill()
	wantStatus(t, p, execFailure)
	wantCount(t, p.Output(), "--- PASS", 1)
}

func pumpUntilEIO(t *testing.T) {
	signal.Ignore(unix.SIGTERM)
	fd := openAgent(t, 0)
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1)
	var err error
	for count := 0; err == nil; count++ {
		if count == 100 {
			fmt.Println("pumping")
		}
		err = writeSMP(fd, get)
		if err == nil {
			_, err = unix.Read(fd, make([]byte, packetSize))
		}
	}
	if !errors.Is(err, unix.EIO) {
		t.Errorf("the file gave %v", err)
	}
	peertest.Eventually(t, "a poll to return", func() bool { return readable(fd) })
	if _, err := os.ReadFile("/sys/class/infiniband/smad0/node_desc"); !errors.Is(err, unix.EIO) {
		t.Errorf("sysfs gave %v", err)
	}
}

// A TMPDIR in which nothing can be made stands for a full disk.
func TestNeedsNoDisk(t *testing.T) {
	t.Parallel()
	const script = `"$0" ctl Baselid H0 7; cat /sys/class/infiniband/*/ports/1/lid`
	for fabric, want := range map[string]string{"ib": "^0x7\n$", "opa": "^.*cannot make a folder.*/var/lib/opa-fm\n0x7\n$"} {
		cmd := oneLine(t, script, "--fabric="+fabric)
		cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(cmd.Dir, "missing"))
		wantCount(t, succeed(t, cmd), want, 1)
	}
}

// starve lets a process open no more files, until the result is called.
func starve(t *testing.T, pid int) (feed func()) {
	t.Helper()
	const leastForPoll = 3 // poll refuses more entries than the limit
	var old unix.Rlimit
	peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &old))
	peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: leastForPoll, Max: old.Max}, nil))
	return func() { peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &old, nil)) }
}

// benchVariable gives a client the bench's process ID.
const benchVariable = "SMAD_TEST_BENCH"

func TestOutOfDescriptorsFailsOnlyNewFilesAndRecovers(t *testing.T) {
	if !isClient() {
		sim := smallFabric(t)
		sim.Env = append(sim.Env, fmt.Sprint(benchVariable, "=", sim.Cmd.Process.Pid))
		runAsClient(sim)
		return
	}
	var bench int
	_, err := fmt.Sscan(os.Getenv(benchVariable), &bench)
	peertest.Must(t, err)
	for name, pid := range map[string]int{"the bench": bench, "the supervisor": os.Getppid()} {
		fd := openAgent(t, unix.O_NONBLOCK)
		feed := starve(t, pid)
		if _, err := unix.Open("/dev/infiniband/umad0", unix.O_RDWR, 0); !errors.Is(err, unix.ENFILE) && !errors.Is(err, unix.EMFILE) {
			t.Errorf("with %s out of descriptors, an open gave %v", name, err)
		}
		askNeighbour(t, fd)
		wantNeighbour(t, fd)
		_, err := os.ReadFile("/proc/version")
		peertest.Must(t, err)

		feed()
		if _, err := unix.Read(fd, make([]byte, packetSize)); !errors.Is(err, unix.EAGAIN) || readable(fd) {
			t.Errorf("after %s has recovered, a read gave %v; readable: %v", name, err, readable(fd))
		}
		peertest.Must(t, unix.Close(fd))
		peertest.Must(t, unix.Close(openAgent(t, 0)))
	}
}

// Each failed open makes smad warn, and together they are more than a pipe holds.
func TestTheReaderOfWarningsMayStallOrLeave(t *testing.T) {
	const script = `
(ulimit -n 256; for i in $(seq 1000); do true <>/dev/infiniband/umad0 || true; done) 2>/dev/null
sleep 600 & trap 'kill $!; exit 6' TERM; echo ready; wait`
	eachWay(t, func(t *testing.T, command func(string) *exec.Cmd) {
		for _, leaves := range []bool{false, true} {
			readEnd, writeEnd, err := os.Pipe()
			peertest.Must(t, err)
			defer readEnd.Close()
			cmd := command(script)
			cmd.Stderr = writeEnd
			p := peertest.Start(t, cmd)
			writeEnd.Close()
			if leaves {
				readEnd.Close()
			}
			p.WaitFor("ready")
			peertest.Must(t, p.Cmd.Process.Signal(unix.SIGTERM))
			wantStatus(t, p, 6)
		}
	})
}
