package daemon_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// setting is an attribute that opensm leaves alone, with its last acknowledged value.
type setting struct {
	node     string
	id       attrs.ID
	modifier uint32
	acked    []byte
}

// sender sends each request once, and waits for as long as a daemon may take to be
// killed and started again on a busy machine. Host.Request gives up after five seconds.
type sender struct {
	*rig
	tid uint32
}

func (s *sender) request(to setting, method attrs.Method, data []byte) (attrs.MAD, error) {
	s.tid++
	m := s.smp(to.node, method, to.id, to.modifier, data)
	m.SetTID(uint64(s.tid))
	if err := s.host.Send(attrs.PermissiveLID, m); err != nil {
		return nil, err
	}
	tooLate := time.After(time.Minute)
	for {
		select {
		case reply := <-s.host.Inbox():
			// A daemon answers again what its killed predecessor had in hand.
			if reply.Method().IsResponse() && uint32(reply.TID()) == s.tid {
				return reply, nil
			}
		case <-tooLate:
			return nil, testbench.ErrNoReply
		}
	}
}

// keepSetting changes settings until stop is set. Before each Set it checks that
// all earlier ones are in force. It returns how many were acknowledged.
func (r *rig) keepSetting(stop *atomic.Bool) (sets int, err error) {
	settings := []setting{
		{node: "L0", id: attrs.IDNodeDescription},                    // in the state file
		{node: "L0", id: attrs.IDLinearForwardingTable, modifier: 9}, // behind indirect registers
		{node: "H1", id: attrs.IDPKeyTable, modifier: 3},             // in plain registers
	}
	manager := &sender{rig: r}
	for ; ; sets++ {
		last := stop.Load()
		for _, s := range settings {
			reply, err := manager.request(s, attrs.MethodGet, nil)
			if err != nil || s.acked != nil && !bytes.Equal(reply.Data(), s.acked) {
				return sets, fmt.Errorf("%v at %s, acknowledged as %x, reads %x: %w", s.id, s.node, s.acked, []byte(reply), err)
			}
		}
		if last {
			return sets, nil
		}
		s := &settings[sets%len(settings)]
		s.acked = fmt.Appendf(nil, "%-64d", sets)
		if s.id == attrs.IDPKeyTable {
			s.acked = make([]byte, 64) // opensm would take a partition away again, but not a bare membership bit
			s.acked[2*(sets%32)] = 0x80
		}
		reply, err := manager.request(*s, attrs.MethodSet, s.acked)
		if err != nil || reply.Status() != attrs.StatusOK {
			return sets, fmt.Errorf("Set(%v) at %s got %x: %w", s.id, s.node, []byte(reply), err)
		}
	}
}

func (r *rig) lid(node string) (lid attrs.LID) {
	must(r.T, r.bench.Inspect(node, func(d hw.Device) {
		info := d.Info()
		p, _ := d.Port(info.FirstPort())
		lid = p.LID
	}))
	return lid
}

func TestTwoHundredKillsDuringSweeps(t *testing.T) {
	t.Parallel()
	const kills, duringBringUp = 200, 40
	r := newRig(t, "H1")
	r.ownChip("L0", exampleMap)
	r.key = 0x1122334455667788
	r.console("Start")
	nodes := []string{"L0", "H1"}
	daemons := []*peertest.Process{r.Daemon("L0"), r.Daemon("H1")}
	var bounces atomic.Int32 // seen by the neighbours
	r.bench.Watch(func(_ string, report agent.Report) {
		if report.Kind == agent.StateChanged && report.State < attrs.Armed {
			bounces.Add(1)
		}
	})

	// opensm always retries: it takes a count of 0 for 3. With this time-out, an SMP
	// that a kill loses stops the sweeps for longer than the test waits.
	sm := r.ExecOpenSM("H2", `m_key 0x1122334455667788
m_key_protection_level 2
m_key_lookup FALSE
qos TRUE
sweep_interval 1
force_heavy_sweep TRUE
transaction_timeout 600000`)
	sm.WaitLog("Entering DISCOVERING state", 1)

	var stop atomic.Bool
	var setter sync.WaitGroup
	var sets int
	defer setter.Wait()
	defer stop.Store(true)
	random := rand.New(rand.NewPCG(4, 200))
	sweeps := func() int { return strings.Count(sm.Log(), "SUBNET UP") }
	var kill, swept int
	// On a slow machine it takes more kills to span a few whole sweeps.
	for ; kill < kills || swept < 3 && kill < 5*kills; kill++ {
		if kill == duringBringUp {
			sm.WaitUp()
			setter.Go(func() {
				var err error
				if sets, err = r.keepSetting(&stop); err != nil {
					t.Error(err)
				}
			})
		}
		i := random.IntN(len(nodes))
		if kill%4 != 0 { // the others strike while it may still be starting
			daemons[i].WaitFor("serving")
		}
		time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
		if !daemons[i].Running() {
			t.Fatalf("the daemon of %s ended by itself:\n%s", nodes[i], daemons[i].Output())
		}
		daemons[i].Kill()
		if kill >= duringBringUp {
			peertest.WantText(t, r.console(fmt.Sprint("Send H31 ", r.lid("H1"))), `arrived at "H1"[1]`)
		}
		if swept < sweeps() { // asked for sooner, a sweep would cut the running one short
			swept = sweeps()
			sm.Signal(syscall.SIGHUP)
		}
		daemons[i] = peertest.Start(t, r.daemonCommand(nodes[i]))
	}
	stop.Store(true)
	setter.Wait()
	sm.WaitLog("SUBNET UP", sweeps()+1)

	sm.WantNoErrors()
	if traps := regexp.MustCompile(`.*(num:128|num:256|Removed port).*`).FindAllString(sm.Log(), 5); traps != nil || bounces.Load() != 0 {
		t.Errorf("%d links bounced, and opensm noticed %q", bounces.Load(), traps)
	}
	for _, node := range nodes {
		if !r.locked(node) {
			t.Errorf("%s answers without its key", node)
		}
	}
	t.Logf("%d kills, %d sweeps, %d Sets of our own", kill, swept, sets)
	if swept < 3 || sets < 3 {
		t.Error("too little happened for the kills to prove anything")
	}
}

func TestLinkChangeDuringTheGapIsTrapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, "L0")
	daemon := r.Daemon("L0")
	must(t, r.host.BringUp())
	daemon.Kill()
	r.console("Unlink L0[3]")
	daemon = r.Daemon("L0")
	r.waitTrap(attrs.TrapLinkState, r.lid("L0"))

	// The event is spent now, but no manager has cleared PortStateChange.
	r.get("L0", attrs.IDNodeInfo, 0)
	daemon.Kill()
	for len(r.host.Inbox()) > 0 {
		<-r.host.Inbox()
	}
	r.Daemon("L0")
	r.waitTrap(attrs.TrapLinkState, r.lid("L0"))
}

func TestDamagedStateIsRefusedUntilItIsReset(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	daemon := r.Daemon("H1")
	r.console("MKey H1 0xfeedface 2")
	r.key = 0xfeedface
	if !r.locked("H1") {
		t.Fatal("the key does not guard")
	}
	daemon.Kill()
	state := r.path("H1", "state")
	must(t, os.Truncate(state, 90))

	daemon = peertest.Start(t, r.daemonCommand("H1"))
	if daemon.Wait() == nil {
		t.Error("the daemon exited with 0")
	}
	peertest.WantText(t, daemon.Output(), state+": it is damaged")
	_, wayOut, _ := strings.Cut(daemon.Output(), "with: ")
	must(t, r.Command("sh", "-c", wayOut).Run())
	r.Daemon("H1")
	if r.locked("H1") {
		t.Error("the port is still locked")
	}
}

func TestDaemonRecoversWithItsChip(t *testing.T) {
	t.Parallel()
	r := newRig(t, "L0")
	daemon := r.Daemon("L0")
	must(t, r.host.BringUp())
	r.bench.Close()
	daemon.WaitFor("reads all ones")
	if out, err := r.TryCtl("--socket", r.path("L0", "ctl.sock"), "status"); err == nil || !strings.Contains(out, "reads all ones") {
		t.Errorf("status gave %v: %s", err, out)
	}
	r.powerOn("L0")
	daemon.WaitFor(`the chip is back.* reset=true`)
	if p := r.portInfo("L0", 0); p.LID() != 0 || p.MasterSMLID() != 0 {
		t.Errorf("after a power cycle the LIDs are %d and %d", p.LID(), p.MasterSMLID())
	}
	must(t, r.host.BringUp())
}

func TestWindowThatShrinksEndsBothSidesCleanly(t *testing.T) {
	t.Parallel()
	s := peertest.StartSim(t, peertest.FatTree(4, 2), "--external=H1=h1")
	config := "control = ''\nstate.file = 'state'\nregs.window = 'h1/regs'" // with no interrupt, it looks by itself
	must(t, os.WriteFile(filepath.Join(s.Dir, "smad.toml"), []byte(config), 0o600))
	daemon := s.Daemon(".")
	must(t, os.Truncate(filepath.Join(s.Dir, "h1", "regs"), 0))
	_, _ = s.TryCtl("Unlink H1")
	lastWords := map[*peertest.Process]string{
		daemon:    "smad: the device's memory is gone",
		s.Process: "smad: the register window of an external node was shortened",
	}
	for p, says := range lastWords {
		_ = p.Wait()
		if p.Cmd.ProcessState.ExitCode() != 1 {
			t.Errorf("%v ended with %v", p.Cmd.Args, p.Cmd.ProcessState)
		}
		peertest.WantText(t, p.Output(), says)
	}
}
