// Package qib_test runs the 7322's daemon on the strict model of the chip, cabled
// to a bench that opensm manages.
package qib_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/qibmodel"
	"github.com/smad/smad/testbench"
)

func TestMain(m *testing.M) { peertest.Main(m) }

var must = peertest.Must

const (
	example  = "github.com/smad/smad/agent/daemon/mapped/qib7322"
	nodeGUID = 0x0011750000701234
)

var ports = []attrs.PortNum{1, 2}

// The chip's port n is on the switch's port n+1, and the manager runs on H.
const topology = `speed=7
Switch 4 "S"
[1] "H"[1]

Hca 1 "H"
[1] "S"[1]
`

const config = `control = "ctl.sock"
state.file = "state"

[qib]
board = "."
timeout = "5s" # the chip is a process, and may have to wait for a CPU
`

type rig struct {
	*peertest.Sim
	bench   *testbench.Bench
	board   *qibmodel.Board
	daemon  *peertest.Process
	bounces [3]int // of each port, while it was brought up
}

func newRig(t *testing.T) *rig {
	r := &rig{Sim: peertest.NewSim(t)}
	// A test's own folder has too long a name for a socket.
	r.Dir = filepath.Join(os.TempDir(), "smad-"+rand.Text()[:10])
	must(t, os.Mkdir(r.Dir, 0o700))
	t.Cleanup(func() { os.RemoveAll(r.Dir) })
	must(t, os.WriteFile(r.path("qib.toml"), []byte(config), 0o600))
	if out, err := exec.Command("go", "build", "-o", r.path("qib7322"), example+"/internal/onmodel").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}

	var err error
	r.bench, err = testbench.New(topology, testbench.Options{RealTime: true, SocketName: r.Name})
	must(t, err)
	t.Cleanup(r.bench.Close)
	must(t, r.bench.Run("Start", io.Discard))
	r.board, err = qibmodel.NewBoard(r.Dir, nodeGUID)
	must(t, err)
	t.Cleanup(func() {
		r.board.Close()
		if t.Failed() && r.daemon != nil {
			t.Logf("the last daemon said:\n%s", r.daemon.Output())
		}
		if violations := r.board.Violations(); violations != nil {
			t.Errorf("the daemon did what the driver never does:\n%s", strings.Join(violations, "\n"))
		}
	})
	for _, n := range ports {
		socket := r.path(fmt.Sprint("cable", uint8(n)))
		must(t, r.bench.UplinkSocket("S", n+1, socket))
		r.board.PlugIntoBench(n, socket)
	}
	r.start()
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.Dir, name) }

func (r *rig) command(args ...string) *exec.Cmd {
	return r.Command(append([]string{r.path("qib7322")}, args...)...)
}

// own runs one of the daemon's own commands, which must succeed.
func (r *rig) own(args ...string) string {
	r.T.Helper()
	out, err := r.command(args...).CombinedOutput()
	if err != nil {
		r.T.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func (r *rig) ctl(args ...string) string {
	r.T.Helper()
	return r.own(append([]string{"ctl", "--socket", r.path("ctl.sock")}, args...)...)
}

func (r *rig) launch() {
	r.daemon = peertest.Start(r.T, r.command("run", "--config", r.path("qib.toml")))
}

func (r *rig) start() {
	r.T.Helper()
	r.launch()
	r.daemon.WaitFor("serving")
}

func (r *rig) waitState(state attrs.PortState, which ...attrs.PortNum) {
	r.T.Helper()
	for _, n := range which {
		peertest.Eventually(r.T, fmt.Sprintf("port %d in %v", n, state), func() bool { return r.board.Settings(n).State == state })
	}
}

// tool runs one of infiniband-diags on H.
func (r *rig) tool(format string, args ...any) string {
	r.T.Helper()
	return r.ExecTool("H", fmt.Sprintf(format, args...))
}
