package web_test

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/topo"
)

const patientManager = "transaction_timeout 2000\nsubnet_timeout 15\n"

func generate(t testing.TB, shape string, options topo.Options) string {
	t.Helper()
	var text strings.Builder
	peertest.Must(t, topo.Generate(&text, shape, options))
	return text.String()
}

// TestPage uses one browser for all its parts, since starting one takes seconds.
func TestPage(t *testing.T) {
	first := startBrowser(t)
	for _, part := range []struct {
		name string
		run  func(*browser)
	}{
		{name: "follows opensm", run: followOpenSM},
		{name: "explains a dropped packet", run: explainDrop},
		{name: "draws a credit loop", run: drawCreditLoop},
		{name: "keeps descriptions as text and keys secret", run: keepTextAndKeys},
		{name: "works by keyboard", run: useKeyboard},
		{name: "shows a saved Omni-Path fabric", run: showSavedOmniPath},
		{name: "lays out each shape", run: layOutShapes},
		{name: "knows a torus that lacks cables", run: layOutBrokenTorus},
		{name: "tells equal descriptions apart", run: tellNodesApart},
		{name: "gives its stream up to another tab", run: giveStreamUp},
		{name: "opens the demo", run: openDemo},
	} {
		t.Run(part.name, func(t *testing.T) { part.run(first.newTab(t)) })
	}
}

func followOpenSM(b *browser) {
	s, address := startBench(b, generate(b, "fattree 4 3", topo.Options{Rate: "4xEDR"}))
	b.open(address)
	b.sees(".summary", "Waiting for a subnet manager")
	b.screenshot("waiting")
	s.OpenSM("H0", patientManager).WaitUp()
	b.sees(".summary", "All is well")
	b.sees(".panel", "20 switches, 16 hosts", "H0 master", "1,260 checked")
	b.mapHas("good") // the manager's badge
	b.mapLacks("bad")

	b.open(address + "#tab=node&node=L2&port=3")
	b.sees(".panel", "Switch of 4 ports", "Active 4xEDR", "LinkWidthActive4x", "XmitPkts")
	b.click("Forwarding table: LIDs by port")
	b.sees(".panel", "Port 4")
	b.click("Pull cable")
	b.sees(".summary", "1 link down")
	b.sees(".events", "port 3 is Down", "sent trap 128", "the manager repressed trap 128")
	b.mapHas("bad")
	b.screenshot("node")
	b.click("Traps")
	b.waitUntil(`!document.querySelector(".events").textContent.includes("trap 128")`)
	b.click("Traps")
	b.click("Restore cable")
	b.sees(".summary", "All is well")
	b.click("Apply")
	b.sees(".events", "raised trap 129")
	b.click("Power off")
	b.sees(".summary", "1 node off")
	b.click("Power on")
	b.sees(".summary", "All is well")

	for _, host := range []string{"H1", "H6", "H13"} {
		s.Ctl("Join", host, "ff12::1")
	}
	b.click("Routes")
	b.click("Multicast")
	b.sees(".panel", "3 members", "H13")
	b.screenshot("multicast")
	b.click("Routes per link")
	b.sees(".panel", "routes between hosts")
	b.screenshot("load")
	b.wantRequestsUnder(address)

	s.Ctl("Quit")
	b.sees(".summary", "Disconnected")
	b.screenshot("disconnected")
}

func explainDrop(b *browser) {
	s, address := startBench(b, peertest.FatTree(4, 2))
	peertest.Must(b, s.OpenSM("H0", patientManager, "--once").Wait())
	b.open(address + "#tab=routes&from=H0&to=H7")
	b.sees(".panel", "in 4 hops", "H0 [1] → L0 [1]")
	b.mapHas("accent")
	s.Ctl("Unlink L3[3]")
	s.Ctl("Unlink L3[4]")
	b.sees(".panel", "Dropped: the route leaves by", "which is Down")
	b.screenshot("dropped")

	s.Ctl("ReLink L3")
	b.click("Verify")
	b.sees(".panel", "Unicast: failed", "link-down", "is Init")
	b.screenshot("findings")
}

func drawCreditLoop(b *browser) {
	s, address := startBench(b, generate(b, "ring 7", topo.Options{Hosts: 2}))
	s.OpenSM("H0", patientManager).WaitUp()
	b.useTheme("dark")
	b.open(address)
	b.sees(".summary", "All is well")
	b.mapLacks("bad")
	b.click("Verify")
	b.sees(".panel", "Credit loops: failed", "from the SA", "7 channels wait for each other", "Unicast: ok")
	b.sees(".summary", "Verify fails")
	b.mapHas("bad")
	b.screenshot("credit-loop")
}

func keepTextAndKeys(b *browser) {
	const hostile = `<img src=x onerror="throw 1"><b>&amp;`
	s, address := startBench(b, peertest.FatTree(4, 2))
	s.OpenSM("H0", patientManager+"m_key 0x1234abcd\nm_key_protection_level 2\n").WaitUp()
	b.open(address + "#tab=node&node=H1")
	s.Ctl("Describe", "H1", hostile)
	b.sees(".panel h2", hostile)
	b.sees(".panel", "locked with an M_Key", "MKeyProtectBits2")
	_, _ = s.Try("H0", "smpquery -t 100 -y 0x77 -D nodedesc 0,1,2")
	b.sees(".events .key", "trap 256")
	b.command("MKey H2 0x1234abcd 2")
	b.sees(".console", "MKey H2 (hidden) 2")
	b.command("Save x keys")
	b.sees(".console", "not offered here")
	if page := evaluate[string](b, "document.body.innerHTML"); strings.Contains(page, "<img") || strings.Contains(page, "1234abcd") {
		b.Error("the page holds a description's markup, or a key")
	}
}

func useKeyboard(b *browser) {
	s, address := startBench(b, peertest.FatTree(4, 2))
	s.Ctl("Baselid H5 77")
	b.open(address)
	for text, node := range map[string]string{"77": "H5", "0x200001": "C0", "l2": "L2"} {
		b.shortcut("/")
		b.press(text)
		b.sees("[role=option]", node)
		b.press("\r")
		b.waitUntil(`location.hash === "#tab=node&node=%s"`, node)
	}
	b.open(address + "#tab=node&node=L2")
	b.shortcut("m")
	b.press(kb.ArrowRight)
	b.sees(".panel h2", "L3")
	b.press(kb.ArrowUp)
	b.sees(".panel h2", "C1")
	evaluate[bool](b, "history.back(), true")
	b.sees(".panel h2", "L3")

	b.command(`Add Hca 1 "new"`)
	b.sees(".console", `added "new"`)
	b.mapIs("9 hosts drawn")
	b.command("Remove L3")
	b.sees(".panel", "no such node")
	b.command("Wait 1000")
	b.click("Stop")
	b.sees(".console", "Stopped")
}

func showSavedOmniPath(b *browser) {
	original := peertest.StartSim(b, peertest.FatTree(4, 2), "--fabric=opa")
	original.Ctl("Unlink H3")
	original.Ctl("Save saved")
	saved, err := os.ReadFile(filepath.Join(original.Dir, "saved"))
	peertest.Must(b, err)
	_, address := startBench(b, string(saved))
	b.open(address)
	b.sees(".panel", "Omni-Path", "6 switches, 8 hosts", "opa-fm", "no cable leads thereH3")
	b.sees(".summary", "1 node cut off")
	b.open(address + "#tab=node&node=L0&port=3")
	b.sees(".panel", "NeighborNodeGUID")
	b.command("Inject L0[3] width-downgrade")
	b.sees(".ports", "3xEDR, could be 4xEDR")
	b.mapHas("warn")
	b.screenshot("omni-path")
}

func dumpsFolder() string {
	return cmp.Or(os.Getenv("SMAD_DUMPS"), filepath.Join(peertest.Root(), "../shared/topologies"))
}

func layOutShapes(b *browser) {
	for shape, want := range map[string]string{
		"fattree 12 3": "180 switches in tiers, with 0 hosts drawn",
		"mesh 6x4":     "24 switches in a grid, with 24 hosts drawn",
		"torus 4x3x3":  "36 switches in a grid",
		"dragonfly":    "36 switches in groups",
		"random 12 3":  "12 switches by their cables",
	} {
		s, address := startBench(b, generate(b, shape, topo.Options{}))
		b.open(address)
		b.mapIs(want)
		b.screenshot(shape)
		if shape == "fattree 12 3" {
			b.do(chromedp.Navigate(address + "#tab=node&node=L7"))
			b.mapIs("6 hosts drawn")
		}
		s.Kill()
	}
	// Dumps of real fabrics are not ours to ship, so there may be none. Those of
	// a hundred nodes or more will do.
	dumps, _ := filepath.Glob(filepath.Join(dumpsFolder(), "*-[1-9]??.topo"))
	for _, dump := range dumps {
		text, err := os.ReadFile(dump)
		peertest.Must(b, err)
		s, address := startBench(b, string(text))
		peertest.Must(b, s.OpenSM("", patientManager, "--once").Wait())
		b.open(address)
		b.sees(".panel", "none fails")
		b.mapIs("in tiers")
		b.screenshot(filepath.Base(dump))
		s.Kill()
	}
}

func layOutBrokenTorus(b *browser) {
	lacking := strings.NewReplacer(
		"[2]\t\"S1-0\"[3]\n", "", "[3]\t\"S0-0\"[2]\n", "",
		"[4]\t\"S3-3\"[5]\n", "", "[5]\t\"S3-2\"[4]\n", "")
	_, address := startBench(b, lacking.Replace(generate(b, "torus 6x5", topo.Options{})))
	b.open(address)
	b.sees(".panel", "58 join switches")
	b.mapIs("30 switches in a grid")
	b.screenshot("broken-torus")
}

func tellNodesApart(b *browser) {
	s, address := startBench(b, peertest.FatTree(4, 2))
	s.Ctl("Describe H0 ConnectX")
	s.Ctl("Describe H1 ConnectX")
	b.open(address + "#tab=node&node=L0")
	b.sees(".ports", "ConnectX 100000 [1]", "ConnectX 100002 [1]", "C0 [1]")
}

// A browser makes only six connections to a server, and each stream holds one.
func giveStreamUp(b *browser) {
	s, address := startBench(b, peertest.FatTree(4, 2))
	b.open(address)
	b.setHidden(true)
	b.newTab(b.TB).open(address)
	b.sees(".events", "another tab")
	s.Ctl("Unlink H3")
	b.setHidden(false)
	b.sees(".summary", "1 link down")
	if events := evaluate[string](b, `document.querySelector(".events").textContent`); strings.Contains(events, "is Down") {
		b.Error("the hidden tab kept its stream")
	}
}

func openDemo(b *browser) {
	demo := peertest.Start(b, peertest.NewSim(b).Command(peertest.Smad(b), "demo", "--web=0"))
	b.open(addressOf(demo) + "#tab=routes&from=H2&to=H13")
	b.sees(".summary", "1 slow link")
	b.command(`Unlink "L1"[3]`)
	b.sees(".panel", "Arrives", "L1 [4] →")
	b.sees(".events", "repressed")
	b.waitUntil(`document.querySelector(".summary").childElementCount === 2`)
	b.screenshot("demo")
	b.click("Verify")
	b.sees(".panel", "assumed, since no SA answers")
	demo.Signal(syscall.SIGINT)
	peertest.Must(b, demo.Wait())
}
