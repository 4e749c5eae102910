// Package linux_test runs the soft switch and the rxe device under stock opensm.
package linux_test

import (
	"regexp"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func addVeth(t *testing.T, a, b string, mtu int) {
	veth := netlink.NewVeth(netlink.LinkAttrs{Name: a, MTU: mtu, TxQLen: -1})
	veth.PeerName = b
	must(t, netlink.LinkAdd(veth))
}

func link(t *testing.T, name string) netlink.Link {
	t.Helper()
	l, err := netlink.LinkByName(name)
	must(t, err)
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
