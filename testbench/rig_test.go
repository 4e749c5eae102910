package testbench_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// line is A - S - T - C, with B on S too. BringUp from A gives these LIDs.
const (
	line = `
Hca 1 "A"
[1] "S"[1]
Switch 4 "S"
[1] "A"[1]
[2] "B"[1]
[3] "T"[1]
Hca 1 "B"
[1] "S"[2]
Switch 3 "T"
[1] "S"[3]
[2] "C"[1]
Hca 1 "C"
[1] "T"[2]
`
	lidOfA attrs.LID = 1
	lidOfS attrs.LID = 2
	lidOfB attrs.LID = 3
	lidOfT attrs.LID = 4
	lidOfC attrs.LID = 5
)

// rig is a bench with a host on its first node.
type rig struct {
	*testing.T
	bench    *testbench.Bench
	host     *testbench.Host
	omniPath bool
}

func newRig(t *testing.T, topology string, options testbench.Options) rig {
	t.Helper()
	bench, err := testbench.New(topology, options)
	peertest.Must(t, err)
	t.Cleanup(bench.Close)
	host, err := bench.Attach("")
	peertest.Must(t, err)
	return rig{T: t, bench: bench, host: host, omniPath: options.OmniPath}
}

func newActiveRig(t *testing.T, options testbench.Options) rig {
	t.Helper()
	r := newRig(t, line, options)
	peertest.Must(t, r.host.BringUp())
	return r
}

// onBothFabrics runs a test on an active line of each kind.
func onBothFabrics(t *testing.T, test func(r rig)) {
	t.Run("InfiniBand", func(t *testing.T) { test(newActiveRig(t, testbench.Options{})) })
	t.Run("OmniPath", func(t *testing.T) { test(newActiveRig(t, testbench.Options{OmniPath: true})) })
}

// run runs a command that must succeed, and returns what it prints.
func (r rig) run(command string) string {
	r.Helper()
	var out strings.Builder
	if err := r.bench.Run(command, &out); err != nil {
		r.Fatalf("%s: %v", command, err)
	}
	return out.String()
}

func (r rig) wantOutput(command string, parts ...string) {
	r.Helper()
	peertest.WantText(r, r.run(command), parts...)
}

func (r rig) wantFailure(command, cause string) {
	r.Helper()
	if err := r.bench.Run(command, nil); err == nil || !strings.Contains(err.Error(), cause) {
		r.Errorf("%s: got error %v, want %q", command, err, cause)
	}
}

func (r rig) newSMP(method attrs.Method, id attrs.ID, modifier uint32) attrs.MAD {
	if r.omniPath {
		return stl.NewSMP(method, id, modifier)
	}
	return attrs.NewSMP(method, id, modifier)
}

// wantStatus sends a request, and returns its reply.
func (r rig) wantStatus(want attrs.Status, to attrs.LID, request attrs.MAD) attrs.MAD {
	r.Helper()
	reply, err := r.host.Request(to, request)
	if err != nil || reply.Status() != want {
		r.Fatalf("%v: got %v and error %v, want status %v", request, reply, err, want)
	}
	return reply
}

func (r rig) wantNoReply(to attrs.LID, request attrs.MAD) {
	r.Helper()
	if reply, err := r.host.Request(to, request); !errors.Is(err, testbench.ErrNoReply) {
		r.Errorf("%v: got %v and error %v, want no reply", request, reply, err)
	}
}

func (r rig) port(node string, number attrs.PortNum) (p hw.Port) {
	r.Helper()
	var readErr error
	peertest.Must(r, r.bench.Inspect(node, func(d hw.Device) { p, readErr = d.Port(number) }))
	peertest.Must(r, readErr)
	return p
}
