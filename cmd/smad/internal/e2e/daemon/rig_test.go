// Package daemon_test runs `smad run` as a process, against the bench's chips.
package daemon_test

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// Directed routes from H0 to the nodes that tests make external.
var routes = map[string][]attrs.PortNum{"L0": {1}, "H1": {1, 2}}

// hideReads is the protection level at which a Get needs the M_Key.
const hideReads = 2

var must = peertest.Must

// rig is a QDR fat tree in this process, with the test as the manager on H0. Each
// external node has a folder of its name in Dir.
type rig struct {
	*peertest.Sim
	bench *testbench.Bench
	host  *testbench.Host
	key   attrs.MKey // what requests carry
}

func newRig(t testing.TB, external ...string) *rig {
	r := &rig{Sim: peertest.NewSim(t)}
	// A test's own folder has too long a name for the control socket.
	r.Dir = filepath.Join(os.TempDir(), "smad-"+rand.Text()[:10])
	must(t, os.Mkdir(r.Dir, 0o700))
	t.Cleanup(func() { os.RemoveAll(r.Dir) })
	r.powerOn(external...)
	return r
}

func (r *rig) powerOn(external ...string) {
	const upToQDR = "speed=7\n"
	var err error
	r.bench, err = testbench.New(upToQDR+peertest.FatTree(8, 2), testbench.Options{RealTime: true, SocketName: r.Name})
	must(r.T, err)
	r.T.Cleanup(r.bench.Close)
	for _, node := range external {
		must(r.T, r.bench.External(node, r.path(node)))
	}
	r.host, err = r.bench.Attach("H0")
	must(r.T, err)
}

func (r *rig) path(parts ...string) string { return filepath.Join(r.Dir, filepath.Join(parts...)) }

// ownChip makes a node external, with another map than the reference map.
func (r *rig) ownChip(node, mapFile string) {
	text, err := os.ReadFile(mapFile)
	must(r.T, err)
	must(r.T, os.Mkdir(r.path(node), 0o700))
	must(r.T, os.WriteFile(r.path(node, "map.toml"), text, 0o600))
	must(r.T, r.bench.External(node, r.path(node)))
}

// configure adds lines to a node's configuration.
func (r *rig) configure(node, lines string) {
	text, err := os.ReadFile(r.path(node, "smad.toml"))
	must(r.T, err)
	must(r.T, os.WriteFile(r.path(node, "smad.toml"), append(text, lines...), 0o600))
}

func (r *rig) daemonCommand(node string) *exec.Cmd {
	return r.Command(peertest.Smad(r.T), "run", "--config", r.path(node, "smad.toml"))
}

// socket returns the control socket of a node's daemon.
func (r *rig) socket(node string) string { return r.path(node, "ctl.sock") }

// daemonCtl runs a command on a node's daemon, which must succeed.
func (r *rig) daemonCtl(node string, args ...string) string {
	r.T.Helper()
	return r.Ctl(append([]string{"--socket", r.socket(node)}, args...)...)
}

func (r *rig) console(command string) string {
	r.T.Helper()
	var out strings.Builder
	must(r.T, r.bench.Run(command, &out))
	return out.String()
}

func (r *rig) smp(node string, method attrs.Method, id attrs.ID, modifier uint32, data []byte) attrs.MAD {
	m := attrs.NewSMP(method, id, modifier).Direct(routes[node]...)
	m.SetMKey(r.key)
	copy(m.Data(), data)
	return m
}

func (r *rig) get(node string, id attrs.ID, modifier uint32) []byte {
	r.T.Helper()
	reply, err := r.host.Request(attrs.PermissiveLID, r.smp(node, attrs.MethodGet, id, modifier, nil))
	must(r.T, err)
	if reply.Status() != attrs.StatusOK {
		r.T.Fatalf("Get(%v) at %s: %v", id, node, reply.Status())
	}
	return reply.Data()
}

func (r *rig) portInfo(node string, port uint32) *attrs.PortInfo {
	r.T.Helper()
	return (*attrs.PortInfo)(r.get(node, attrs.IDPortInfo, port))
}

// waitTrap waits for a trap, and represses every one that it sees.
func (r *rig) waitTrap(number attrs.Trap, from attrs.LID) {
	r.T.Helper()
	peertest.Eventually(r.T, "trap "+number.Meaning(), func() bool {
		select {
		case m := <-r.host.Inbox():
			if m.Method() != attrs.MethodTrap {
				return false
			}
			notice := (*attrs.Notice)(slices.Clone(m.Data()))
			m.SetMethod(attrs.MethodTrapRepress)
			m.SetMKey(r.key)
			_ = r.host.Send(notice.IssuerLID(), m)
			return notice.Trap() == number && notice.IssuerLID() == from
		default:
			return false
		}
	})
}

// locked reports whether a node ignores a Get without its key. Requests are
// served in order, so the Get that follows shows that it was not merely late.
func (r *rig) locked(node string) bool {
	r.T.Helper()
	const (
		wrongKey = 0xbad
		probeTID = 0xbad00bad
	)
	probe := r.smp(node, attrs.MethodGet, attrs.IDNodeInfo, 0, nil)
	probe.SetMKey(wrongKey)
	probe.SetTID(probeTID)
	must(r.T, r.host.Send(attrs.PermissiveLID, probe))
	r.get(node, attrs.IDNodeInfo, 0)
	for len(r.host.Inbox()) > 0 {
		m := <-r.host.Inbox()
		if uint32(m.TID()) == probeTID {
			return false
		}
	}
	return true
}
