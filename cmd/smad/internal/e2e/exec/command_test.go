package exec_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

const execFailure = 125

func TestExitStatus(t *testing.T) {
	sim := smallFabric(t)
	smad := peertest.Smad(t)
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"--", "sh", "-c", "cat /sys/class/infiniband/*/node_desc; exit 7"}, 7, "^H0\n$"},
		{[]string{"env", "-i", "cat", "/sys/class/infiniband/smad0/ports/1/state"}, 0, "^2: INIT\n$"},
		{[]string{"sh", "-c", "kill -USR1 $$"}, 128 + int(syscall.SIGUSR1), "^$"},
		{[]string{"sh", "-c", "ulimit -n 256; true <>/dev/infiniband/umad0"}, 2, "descriptor from 960 to 1023; see ulimit -n"},
		{[]string{"no-such-program"}, 127, "no-such-program.*not found"},
		{[]string{peertest.WriteFile(t, "text", "")}, 126, "permission denied"},
		{[]string{writeProgram(t, "neither a script nor a binary")}, 126, "exec format error"},
		{[]string{"--node", "nobody", "true"}, execFailure, `node "nobody" not found`},
		{[]string{"--node", "H0[3]", "true"}, execFailure, `no port 3`},
		{[]string{"--socket", "missing.sock", "true"}, execFailure, `no daemon is running at /.*missing.sock`},
		{[]string{"--socket", "@" + sim.Name + ":smad-ctl", "true"}, execFailure, `offers no port`},
		{[]string{"--no-such-flag", "true"}, execFailure, "unknown flag"},
		{nil, execFailure, "want a command"},
	} {
		p := peertest.Start(t, sim.Command(append([]string{smad, "exec"}, c.args...)...))
		wantStatus(t, p, c.status)
		wantCount(t, p.Output(), c.output, 1)
	}
	out, _ := finish(t, peertest.NewSim(t).Command(smad, "sim", "fabric.topo", "--"))
	wantCount(t, out, "want a command after --", 1)
	p := peertest.Start(t, peertest.NewSim(t).Command(smad, "exec", "true"))
	wantStatus(t, p, execFailure)
	wantCount(t, p.Output(), "no bench is running", 1)
}

func writeProgram(t *testing.T, content string) string {
	path := peertest.WriteFile(t, "program", content)
	peertest.Must(t, os.Chmod(path, 0o700))
	return path
}

func TestCommandInheritsItsDescriptorsAndNoOthers(t *testing.T) {
	sim := smallFabric(t)
	const script = `"$@" sh -c 'cat <&3; ls /proc/$$/fd' 3<"$0" 7</dev/null`
	text := peertest.WriteFile(t, "text", "three\n")
	alone := succeed(t, sim.Command("sh", "-c", script, text, "env"))
	if got := succeed(t, sim.Command("sh", "-c", script, text, peertest.Smad(t), "exec")); got != alone {
		t.Errorf("under smad exec the output is %q, and otherwise %q", got, alone)
	}
}

// The supervisor's own descriptors then lie in the range whose calls it stops.
func TestManyInheritedDescriptors(t *testing.T) {
	const inherited = 965
	null, err := os.Open(os.DevNull)
	peertest.Must(t, err)
	defer null.Close()
	cmd := smallFabric(t).Exec("H0", "smpquery", "-t", "20000", "-D", "nodedesc", "0,1")
	cmd.ExtraFiles = slices.Repeat([]*os.File{null}, inherited)
	cmd.Env = append(cmd.Env, "GOMAXPROCS=1")
	wantCount(t, succeed(t, cmd), `\.L0\n`, 1)
}

func TestSaysWhenSeccompIsForbidden(t *testing.T) {
	p := startForbidding(t, smallFabric(t).Exec("H0", "true"), unix.SYS_SECCOMP)
	wantStatus(t, p, execFailure)
	wantCount(t, p.Output(), "does not allow seccomp notification.*ibsim-run", 1)
}

func TestSaysWhenMemoryIsOutOfReach(t *testing.T) {
	p := startForbidding(t, smallFabric(t).Exec("H0", "true"), unix.SYS_PROCESS_VM_READV)
	wantStatus(t, p, 0)
	wantCount(t, p.Output(), "may not be read.*ibsim-run", 1)
}

const jobScript = `
opensm -f opensm.log >/dev/null & echo $! >pid
until "$0" exec --node H5 -- ibstat | grep -q Active; do sleep 0.1; done
"$0" exec --node H5 -- smpquery -D nodedesc 0
smpquery -D nodedesc 0
"$0" exec --node H5 -- saquery -t 20000 -N | grep -c NodeRecord
exit 3`

func runJob(t *testing.T, cmd *exec.Cmd) {
	peertest.Need(t, "opensm", "saquery")
	p := peertest.Start(t, cmd)
	wantStatus(t, p, 3)
	wantCount(t, p.Output(), `^Node Description:\.+H5\nNode Description:\.+H2\n14\n$`, 1)
	text, err := os.ReadFile(filepath.Join(cmd.Dir, "pid"))
	peertest.Must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	peertest.Must(t, err)
	if processState(pid) != "" {
		t.Error("opensm has outlived the job")
	}
}

func TestOneLineJob(t *testing.T) {
	t.Parallel()
	runJob(t, oneLine(t, jobScript, "--node", "H2"))
}

func TestNeedsNoRoot(t *testing.T) {
	t.Parallel()
	cmd := oneLine(t, jobScript, "--node", "H2")
	asNobody(t, cmd)
	runJob(t, cmd)
}

func TestANestedExecLeavesItsDaemonsToTheOuterOne(t *testing.T) {
	t.Parallel()
	const script = `
mkfifo go done
"$0" exec --node H3 -- sh -c '(cat go; cat /sys/class/infiniband/smad0/node_desc >done) &'
echo returned >go
cat done`
	wantCount(t, succeed(t, oneLine(t, script)), "^returned\nH3\n$", 1)
}

func TestAnotherUserIsRefused(t *testing.T) {
	cmd := smallFabric(t).Exec("H0", "true")
	asNobody(t, cmd)
	p := peertest.Start(t, cmd)
	wantStatus(t, p, execFailure)
	wantCount(t, p.Output(), "belongs to user 0", 1)
}

func TestRootUsesAnotherUsersBench(t *testing.T) {
	t.Parallel()
	sim := peertest.NewSim(t)
	topology := filepath.Join(sim.Dir, "fabric.topo")
	peertest.Must(t, os.WriteFile(topology, []byte(peertest.FatTree(4, 2)), 0o644))
	cmd := sim.Command(peertest.Smad(t), "sim", "-s", "-n", topology)
	asNobody(t, cmd)
	sim.Process = peertest.Start(t, cmd)
	sim.WaitFor("Network simulator ready")
	wantCount(t, sim.ExecTool("H0", "ibnetdiscover"), `(?m)^Ca\s`, 8)
}

func TestNamesAndDescriptionsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	const latin1Name, description = "B\xe9", "caf\xe9 \"x\" %d"
	sim := peertest.StartSim(t, "Hca 1 \"A\"\n\nHca 1 \""+latin1Name+"\"\n")
	sim.Ctl("Describe", latin1Name, description)
	const nested = `"$0" exec --node "$1" -- cat /sys/class/infiniband/smad0/node_desc`
	out := succeed(t, sim.Exec("A", "sh", "-c", nested, peertest.Smad(t), latin1Name))
	if out != description+"\n" {
		t.Errorf("node_desc is %q, want %q", out, description)
	}
}

func TestOmniPathNodesHaveTheirOwnManagerDirectory(t *testing.T) {
	t.Parallel()
	const listOthers = "ls /var/lib | grep -vx opa-fm"
	const script = `
echo mine >/var/lib/opa-fm/smad-test
"$0" exec --node H0 -- cat /var/lib/opa-fm/smad-test
"$0" exec --node H1 -- ls /var/lib/opa-fm
` + listOthers
	others, _ := exec.Command("sh", "-c", listOthers).Output() // grep fails if there are none
	for _, user := range []string{"self", "nobody"} {
		t.Run(user, func(t *testing.T) {
			cmd := oneLine(t, script, "--fabric=opa")
			if user == "nobody" {
				asNobody(t, cmd)
			}
			probe := exec.Command("unshare", "-rm", "true")
			probe.SysProcAttr = cmd.SysProcAttr
			if probe.Run() != nil {
				peertest.Skip(t, "this user cannot make a mount namespace")
			}
			if out := succeed(t, cmd); out != "mine\n"+string(others) {
				t.Errorf("the output is %q", out)
			}
			if _, err := os.Stat("/var/lib/opa-fm/smad-test"); err == nil {
				t.Error("the host's directory was written")
			}
			if left := scratchFolders(cmd.Dir); left != nil {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func scratchFolders(tmpDir string) []string {
	folders, _ := filepath.Glob(filepath.Join(tmpDir, "smad-*")) // the pattern is valid
	return folders
}

// The inner bench and the daemon are under the filter of the supervisor that asks them.
func TestAJobMayStartItsOwnServers(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "smpquery", "ibnetdiscover")
	const script = `
IBSIM_SOCKNAME= "$0" sim --node H2 fabric.topo -- sh -c 'ibnetdiscover | grep -c ^Ca; cat /sys/class/infiniband/*/node_desc'
IBSIM_SOCKNAME= "$0" sim --fabric=opa fabric.topo -- ls /sys/class/infiniband
"$0" run --config chip/smad.toml 2>/dev/null &
until "$0" ctl --socket chip/ctl.sock status >/dev/null 2>&1; do sleep 0.01; done
"$0" exec --socket chip/ctl.sock -- smpquery -t 20000 -D nodedesc 0`
	out := succeed(t, oneLine(t, script, "--external=L1=chip"))
	wantCount(t, out, `^8\nH2\nhfi1_0\nNode Description:\.+L1\n$`, 1)
}
