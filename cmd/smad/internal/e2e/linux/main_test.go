// Package linux_test runs the soft switch, the rxe device, the kernel driver and
// devices on cables under stock opensm.
package linux_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/internal/peertest"
)

// Tests move their threads to other network namespaces. The first thread must not
// be one of them: it never ends, and /proc/net shows its namespace.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) { peertest.Main(m) }

func addVeth(t *testing.T, a, b string, mtu int) {
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: a, MTU: mtu, TxQLen: -1})
	veth.PeerName = b
	peertest.Must(t, netlink.LinkAdd(veth))
}

func link(t *testing.T, name string) netlink.Link {
	t.Helper()
	l, err := netlink.LinkByName(name)
	peertest.Must(t, err)
	return l
}

// daemonConfig writes a configuration that keeps the daemon in the test's folder.
func daemonConfig(t *testing.T, top, backEnd string) string {
	return peertest.WriteFile(t, "smad.toml", "control = \"\"\n"+top+"\n[state]\nfile = \"state\"\n"+backEnd)
}

func startDaemon(s *peertest.Sim, config string) *peertest.Process {
	s.T.Helper()
	daemon := peertest.Start(s.T, s.Command(peertest.Smad(s.T), "run", "--config", config))
	daemon.WaitFor("serving")
	return daemon
}

// find returns the first group of a regular expression that must match.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %q in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}

// awaitPorts waits until H0 sees this many ports in a state.
func awaitPorts(s *peertest.Sim, state string, count int) {
	s.T.Helper()
	peertest.Eventually(s.T, fmt.Sprint(count, " ports in ", state), func() bool {
		links, _ := s.Try("H0", "iblinkinfo")
		return strings.Count(links, state+"/") == count
	})
}

func lidOf(s *peertest.Sim, node string) string {
	return peertest.Field(s.Tool(node, "smpquery -D portinfo 0"), "Lid")
}

func linkState(s *peertest.Sim, node string) string {
	return peertest.Field(s.Tool(node, "smpquery -D portinfo 0"), "LinkState")
}

func wantPerfqueryToTimeOut(t *testing.T, s *peertest.Sim, lid string) {
	t.Helper()
	out, err := s.Try("H0", "perfquery -e -t 100 "+lid+" 1")
	if err == nil || strings.Contains(out, "error status") {
		t.Errorf("without the daemon perfquery gave %v:\n%s", err, out)
	}
}

// scrape starts a program, which unlike an HTTP client is sure to be in the test's network namespace.
func scrape(t *testing.T, port int) string {
	return output(t, exec.Command("busybox", "wget", "-Y", "off", "-qO-", fmt.Sprintf("http://127.0.0.1:%d/metrics", port)))
}
