package opa_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestOpaFMFollowsTheFabricsLife(t *testing.T) {
	t.Parallel()
	const group = "ff12:401b:8001::77"
	f := startBench(t, 4)
	f.startManager()
	verified := func(what string) {
		t.Helper()
		f.Ctl("Verify " + what + " within=50s")
	}
	f.Ctl("Until set LinearForwardingTable L3 50s")
	f.Ctl("Until active 50s")
	peertest.WantText(t, f.Ctl("Until master 50s"), `at "H0"[1]`)
	f.Ctl("Until quiet 50s")

	peertest.WantText(t, f.Ctl("Join H1 "+group), "joined")
	f.Ctl("Join H6 " + group)
	verified("multicast")

	// Once opa-fm has missed H6, it drops its membership, and will not set ClientReregister.
	f.logs(func() { f.Ctl("Power L3 off") }, sweepEnd+`\. 5 SWs, 6 HFIs`)
	f.Ctl("Until trap 128 50s")
	f.Ctl("Remove H7")
	f.Ctl(`Add Hca 1 "new" [1] "L3"[2]`)
	f.Ctl("Power L3 on")
	f.Ctl("Until active 50s")
	verified("unicast")
	verified("multicast") // H6 has joined again
	f.Ctl("Leave H6 " + group)

	f.Ctl("Until quiet 50s")
	f.Ctl("Save tree.fabric")
	text, err := os.ReadFile(filepath.Join(f.Dir, "tree.fabric"))
	peertest.Must(t, err)
	twin := fabric{Sim: peertest.StartSim(t, string(text))}
	twin.Ctl("Verify unicast")
	query := f.ask("L3", "linfdb")
	if got, want := twin.tool(query), f.tool(query); got != want {
		t.Errorf("%s prints\n%s\nand before printed\n%s", query, got, want)
	}
}
