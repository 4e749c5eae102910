package check_test

import (
	"context"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/survey"
	"github.com/smad/smad/testbench"
)

// The client is on A, so the switch is at route 0,1, and B at 0,1,2.
const topology = `
Hca 1 "A"
[1] "S"[1]

Switch 4 "S"
[1] "A"[1]
[2] "B"[1]

Hca 1 "B"
[1] "S"[2]
`

const (
	theSwitch  = "0,1"
	theAdapter = "0,1,2"
)

// A flaw makes the bench's agents wrong, by standing between them and the client.
type flaw struct {
	// request may change what the agent gets, or drop it by returning false.
	request func(m attrs.MAD) bool
	// reply may change the answer to what the client sent, or drop it likewise.
	reply func(sent, reply attrs.MAD) bool
	trap  func(m attrs.MAD) bool
}

// benchWire is a madclient.Wire to a bench in this process.
type benchWire struct {
	host   *testbench.Host
	flaw   flaw
	closed chan struct{}

	mu   sync.Mutex
	sent map[uint32]attrs.MAD
}

func (w *benchWire) Send(departures []madclient.Departure) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range departures {
		w.sent[uint32(d.MAD.TID())] = slices.Clone(d.MAD)
		m := slices.Clone(d.MAD)
		if w.flaw.request == nil || w.flaw.request(m) {
			_ = w.host.Send(d.To, m) // a drop is a time-out
		}
	}
	return nil
}

func (w *benchWire) Receive() (madclient.Arrival, error) {
	for {
		select {
		case <-w.closed:
			return madclient.Arrival{}, net.ErrClosed
		case m := <-w.host.Inbox():
			if m.Method() != attrs.MethodTrap {
				if w.passReply(m) {
					return madclient.Arrival{MAD: m}, nil
				}
				continue
			}
			from := (*attrs.Notice)(m.Data()).IssuerLID()
			if w.passTrap(m) {
				return madclient.Arrival{MAD: m, From: from}, nil
			}
		}
	}
}

func (w *benchWire) passReply(m attrs.MAD) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flaw.reply == nil || w.flaw.reply(w.sent[uint32(m.TID())], m)
}

func (w *benchWire) passTrap(m attrs.MAD) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.flaw.trap == nil || w.flaw.trap(m)
}

func (w *benchWire) TakeTraps() error {
	w.host.SetSM(true)
	return nil
}

func (w *benchWire) Close() error {
	w.host.SetSM(false)
	w.host.Close()
	close(w.closed)
	return nil
}

// rig is a fabric that is up. Make it inside synctest.Test, where waiting is free.
type rig struct {
	*testbench.Bench
	t       *testing.T
	journal string
}

func newRig(t *testing.T, text string, options testbench.Options) rig {
	options.RealTime = true
	bench, err := testbench.New(text, options)
	peertest.Must(t, err)
	t.Cleanup(bench.Close)
	return rig{Bench: bench, t: t, journal: filepath.Join(t.TempDir(), "journal")}
}

func (r rig) up() rig {
	host, err := r.Attach("")
	peertest.Must(r.t, err)
	defer host.Close()
	peertest.Must(r.t, host.BringUp())
	return r
}

func (r rig) connect(f flaw, key attrs.MKey) (*madclient.Client, error) {
	host, err := r.Attach("")
	peertest.Must(r.t, err)
	wire := &benchWire{host: host, flaw: f, closed: make(chan struct{}), sent: map[uint32]attrs.MAD{}}
	return madclient.New(r.t.Context(), wire, madclient.Options{MKey: key, Timeout: time.Second, Outstanding: 4})
}

// run is one run of smad check.
type run struct {
	ctx    context.Context
	flaw   flaw
	key    attrs.MKey
	target string // "" for all, which only reads
}

func (r rig) try(options run) (*check.Report, error) {
	ctx := options.ctx
	if ctx == nil {
		ctx = r.t.Context()
	}
	client, err := r.connect(options.flaw, options.key)
	peertest.Must(r.t, err)
	defer client.Close()
	fabric, err := survey.Discover(ctx, client, func(int) {})
	peertest.Must(r.t, err)
	if options.target == "" {
		return check.Read(ctx, client, fabric, fabric.EndPorts(), func(int) {})
	}
	target, err := check.ParseTarget(options.target, false)
	peertest.Must(r.t, err)
	ports, err := target.Find(fabric)
	if err != nil {
		return nil, err
	}
	return check.Write(ctx, client, fabric, ports[0], check.WriteOptions{Journal: r.journal, Announce: func(string) {}})
}

func (r rig) check(options run) *check.Report {
	r.t.Helper()
	report, err := r.try(options)
	peertest.Must(r.t, err)
	return report
}

func outcome(report *check.Report, name string) check.Outcome {
	for _, tally := range report.Checks {
		if tally.Name == name {
			return tally.Outcome
		}
	}
	return "absent"
}

func text(report *check.Report) string {
	var out strings.Builder
	_ = report.WriteText(&out)
	return out.String()
}

func wantClean(t *testing.T, report *check.Report) {
	t.Helper()
	if report.Count(check.Fail)+report.Count(check.Warn) > 0 || report.Count(check.Pass) == 0 {
		t.Errorf("a good fabric got:\n%s", text(report))
	}
}

// settings is all that a manager can set on a node, read behind the agent's back.
type settings struct {
	Node   hw.NodeConfig
	Ports  []hw.Port
	Tables map[hw.Table]string
}

func (r rig) settings() map[string]settings {
	all := map[string]settings{}
	for _, name := range r.Nodes() {
		peertest.Must(r.t, r.Inspect(name, func(device hw.Device) { all[name] = readSettings(r.t, device) }))
	}
	return all
}

func readSettings(t *testing.T, device hw.Device) settings {
	node, err := device.Node()
	peertest.Must(t, err)
	s := settings{Node: node.NodeConfig, Tables: map[hw.Table]string{}}
	info := device.Info()
	for number := range info.Ports() {
		port, err := device.Port(number)
		peertest.Must(t, err)
		port.OPALink = hw.OPALink{}
		s.Ports = append(s.Ports, port)
	}
	for table, size := range info.Tables() {
		data := make([]byte, size)
		peertest.Must(t, device.ReadTable(table, 0, data))
		s.Tables[table] = string(data)
	}
	return s
}
