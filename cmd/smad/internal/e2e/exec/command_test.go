package exec_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// finish runs a command, and returns its output and exit status.
func finish(t *testing.T, cmd *exec.Cmd) (string, int) {
	t.Helper()
	p := peertest.Start(t, cmd)
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return p.Output(), cmd.ProcessState.ExitCode()
}

func TestExitStatus(t *testing.T) {
	t.Parallel()
	sim, smad := peertest.StartSim(t, peertest.FatTree(4, 2)), peertest.Smad(t)
	for _, c := range []struct {
		args   []string
		status int
		output string
	}{
		{[]string{"--", "sh", "-c", "cat /sys/class/infiniband/*/node_desc; exit 7"}, 7, "^H0\n$"},
		{[]string{"ls", "-l", "/dev/infiniband"}, 0, "^total 0\nc.* issm0\nc.* umad0\nc.* uverbs0\n$"},
		{[]string{"env", "-i", "cat", "/sys/class/infiniband/smad0/ports/1/state"}, 0, "^2: INIT\n$"},
		{[]string{"sh", "-c", "echo x >/sys/class/infiniband/smad0/ports/1/lid"}, 2, "Permission denied"},
		{[]string{"sh", "-c", "kill -USR1 $$"}, 128 + int(syscall.SIGUSR1), "^$"},
		{[]string{"sh", "-c", "ulimit -n 256; true <>/dev/infiniband/umad0"}, 2, "descriptor from 960 to 1023; see ulimit -n"},
		{[]string{"no-such-program"}, 127, "no-such-program.*not found"},
		{[]string{peertest.WriteFile(t, "text", "")}, 126, "permission denied"},
		{[]string{"--node", "nobody", "true"}, 125, `node "nobody" not found`},
		{[]string{"--node", "H0[3]", "true"}, 125, `no port 3`},
		{nil, 125, "want a command"},
	} {
		out, status := finish(t, sim.Command(append([]string{smad, "exec"}, c.args...)...))
		if wantCount(t, out, c.output, 1); status != c.status {
			t.Errorf("%q: status %d, want %d", c.args, status, c.status)
		}
	}
	out, _ := finish(t, peertest.NewSim(t).Command(smad, "sim", "fabric.topo", "--"))
	wantCount(t, out, "want a command after --", 1)
	out, status := finish(t, peertest.NewSim(t).Command(smad, "exec", "true"))
	if wantCount(t, out, "no bench is running", 1); status != 125 {
		t.Errorf("without a bench: status %d", status)
	}
}

// oneLine returns the command "smad sim TOPOLOGY -- sh -ec script", in which $0 is smad.
func oneLine(t *testing.T, script string, flags ...string) (*exec.Cmd, string) {
	smad, dir := peertest.Smad(t), t.TempDir()
	topology := filepath.Join(dir, "fabric.topo")
	if err := os.WriteFile(topology, []byte(peertest.FatTree(4, 2)), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(smad, slices.Concat([]string{"sim"}, flags, []string{topology, "--", "sh", "-ec", script, smad})...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "IBSIM_SOCKNAME=", "TMPDIR="+dir, "OSM_TMP_DIR="+dir, "OSM_CACHE_DIR="+dir)
	return cmd, dir
}

const jobScript = `
opensm -f opensm.log >/dev/null & echo $! >pid
until "$0" exec --node H5 -- ibstat | grep -q Active; do sleep 0.1; done
"$0" exec --node H5 -- smpquery -D nodedesc 0
smpquery -D nodedesc 0
"$0" exec --node H5 -- saquery -t 20000 -N | grep -c NodeRecord
exit 3`

func runJob(t *testing.T, cmd *exec.Cmd, dir string) {
	peertest.Need(t, "opensm", "saquery")
	out, status := finish(t, cmd)
	if wantCount(t, out, `^Node Description:\.+H5\nNode Description:\.+H2\n14\n$`, 1); status != 3 {
		t.Errorf("status %d, want the job's 3", status)
	}
	text, _ := os.ReadFile(filepath.Join(dir, "pid"))
	if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("opensm (%q) has outlived the job", text)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "smad-*")); left != nil {
		t.Errorf("left behind: %v", left)
	}
}

func TestOneLineJob(t *testing.T) {
	t.Parallel()
	cmd, dir := oneLine(t, jobScript, "--node", "H2")
	runJob(t, cmd, dir)
}

// asNobody makes cmd run, in dir, as a user without privileges.
func asNobody(t *testing.T, cmd *exec.Cmd, dir string) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		peertest.Skip(t, "changing user needs root")
	}
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, nobody, nobody)); err != nil {
		t.Fatal(err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func TestNeedsNoRoot(t *testing.T) {
	t.Parallel()
	cmd, dir := oneLine(t, jobScript, "--node", "H2")
	asNobody(t, cmd, dir)
	runJob(t, cmd, dir)
}

func TestAnotherUserIsRefused(t *testing.T) {
	t.Parallel()
	sim := peertest.StartSim(t, peertest.FatTree(4, 2))
	cmd := sim.Exec("H0", "true")
	asNobody(t, cmd, sim.Dir)
	out, status := finish(t, cmd)
	if wantCount(t, out, "belongs to user 0", 1); status != 125 {
		t.Errorf("status %d", status)
	}
}

func TestOmniPathNodesHaveTheirOwnManagerDirectory(t *testing.T) {
	t.Parallel()
	const script = `
before=$(ls /var/lib | grep -vx opa-fm)
echo mine >/var/lib/opa-fm/smad-test
"$0" exec --node H0 -- cat /var/lib/opa-fm/smad-test
"$0" exec --node H1 -- ls /var/lib/opa-fm
test "$before" = "$1"`
	for _, user := range []string{"self", "nobody"} {
		t.Run(user, func(t *testing.T) {
			cmd, dir := oneLine(t, script, "--fabric=opa")
			host, _ := exec.Command("sh", "-c", "ls /var/lib | grep -vx opa-fm").Output()
			if cmd.Args = append(cmd.Args, strings.TrimSpace(string(host))); user == "nobody" {
				asNobody(t, cmd, dir)
			}
			probe := exec.Command("unshare", "-rm", "true")
			if probe.SysProcAttr = cmd.SysProcAttr; probe.Run() != nil {
				peertest.Skip(t, "this user cannot make a mount namespace")
			}
			if out, status := finish(t, cmd); out != "mine\n" || status != 0 {
				t.Errorf("status %d, output %q", status, out)
			}
			if _, err := os.Stat("/var/lib/opa-fm/smad-test"); err == nil {
				t.Error("the host's directory was written")
			}
		})
	}
}

func TestDaemonsAreServedAndSignalled(t *testing.T) {
	t.Parallel()
	sim := peertest.StartSim(t, peertest.FatTree(4, 2))
	const script = `(while kill -0 $$ 2>/dev/null; do sleep 0.01; done; cat /sys/class/infiniband/smad0/node_desc; exec sleep 600) & exit 4`
	p := peertest.Start(t, sim.Exec("H6", "sh", "-c", script))
	p.WaitFor("H6")
	_ = p.Cmd.Process.Signal(syscall.SIGTERM)
	if _ = p.Wait(); p.Cmd.ProcessState.ExitCode() != 4 {
		t.Errorf("%v, want the command's status 4", p.Cmd.ProcessState)
	}

	p = peertest.Start(t, sim.Exec("H6", "sh", "-c", `trap 'echo hup' HUP; trap 'exit 5' TERM; echo ready; while :; do sleep 0.05; done`))
	p.WaitFor("ready")
	_ = p.Cmd.Process.Signal(syscall.SIGHUP)
	p.WaitFor("hup")
	_ = p.Cmd.Process.Signal(syscall.SIGTERM)
	if _ = p.Wait(); p.Cmd.ProcessState.ExitCode() != 5 {
		t.Errorf("%v, want the handler's status 5", p.Cmd.ProcessState)
	}
}
