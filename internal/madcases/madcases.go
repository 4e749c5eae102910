// Package madcases is one table of what a program sees of Linux's MAD layer and of
// its sysfs. It makes plain system calls, so the same cases run against a real
// kernel and against the model behind smad exec.
package madcases

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

var cases = []struct {
	name string
	run  func(*port)
}{
	{"registration rules", registrationRules},
	{"agents get the lowest free ID", agentIDs},
	{"the header is short until P_Keys are enabled", headerSizes},
	{"bad writes", badWrites},
	{"a bad read leaves the message", badReads},
	{"poll, seek and other ioctls", otherCalls},
	{"writev sends each buffer", vectors},
	{"writev of one array ends at a refused MAD", writeArray},
	{"readv into one array ends at a short message", readArray},
	{"readv loses nothing to a bad buffer", readIntoBadArray},
	{"issm has one holder", isSM},

	{"a response needs a send that waits", responseNeedsWait},
	{"a time-out hands the header back", timeoutReport},
	{"a TID can wait only once", duplicateTID},
	{"a zero-hop SMP needs no time-out", zeroHopWithoutTimeout},
	{"a zero-hop SMP never times out", zeroHopNeverTimesOut},
	{"nobody refuses a zero-hop SMP", zeroHopUnclaimed},
	{"a MAD leaves on its agent's QP", ownQueuePair},
	{"an RMPP agent sends only RMPP classes", rmppAgentAndOtherClass},
	{"requests go to their server, and are retried", servedRequest},
	{"a Get that nobody takes is refused", unclaimedRequest},
	{"RMPP carries a whole message", wholeMessage},
	{"a program can do RMPP itself", ownSegments},

	{"sysfs has these files", sysfsFiles},
	{"the kinds of stat agree", deviceFileStat},
	{"a file that is read again is current", heldFile},
}

// Run runs every case on port 1 of an InfiniBand adapter, such as smad0. The port
// must be Active and cabled to a switch of fewer than 200 ports, and no manager may
// be running on it.
func Run(t *testing.T, device string) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(findPort(t, device)) })
	}
}

// port is the port under test.
type port struct {
	*testing.T
	device string
	index  string // the N in umadN
	lid    uint16
}

const madClass = "/sys/class/infiniband_mad"

func findPort(t *testing.T, device string) *port {
	p := &port{T: t, device: device}
	folders, err := filepath.Glob(madClass + "/umad*")
	p.must(err)
	for _, folder := range folders {
		if p.line(folder+"/ibdev") == device && p.line(folder+"/port") == "1" {
			p.index = strings.TrimPrefix(filepath.Base(folder), "umad")
		}
	}
	if p.index == "" {
		t.Fatalf("no umad file belongs to port 1 of %s", device)
	}
	p.lid = uint16(p.number(p.folder() + "/lid"))
	return p
}

func (p *port) must(err error) {
	p.Helper()
	peertest.Must(p, err)
}

// folder returns the port's folder in sysfs.
func (p *port) folder() string { return "/sys/class/infiniband/" + p.device + "/ports/1" }

func (p *port) line(path string) string {
	p.Helper()
	text, err := os.ReadFile(path)
	p.must(err)
	return strings.TrimSuffix(string(text), "\n")
}

func (p *port) number(path string) uint64 {
	p.Helper()
	n, err := strconv.ParseUint(p.line(path), 0, 64)
	p.must(err)
	return n
}

func (p *port) eventually(what string, done func() bool) {
	p.Helper()
	peertest.Eventually(p, what, done)
}
