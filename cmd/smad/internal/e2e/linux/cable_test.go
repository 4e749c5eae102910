package linux_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/cabled"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
)

// memorySwitch is a vendor's section, for a switch that has neither links nor a transport.
type memorySwitch struct{}

func (*memorySwitch) Open(s *daemon.Setup) error {
	counters := hw.CounterSet{Counters: []hw.CounterInfo{{Kind: hw.SymbolErrors, Bits: 64}}}
	s.Device = struct {
		*mem.Device
		*mem.Counters
	}{
		Device:   mem.New(mem.Switch(4), 0x7700),
		Counters: mem.NewCounters(counters),
	}
	return nil
}

var vendorProgram = daemon.Program{
	Name: "vendor",
	BackEnds: []daemon.BackEnd{
		{Name: "memory", New: func() daemon.Section { return new(memorySwitch) }},
		cabled.BackEnd(),
	},
}

// runVendorDaemon serves until stop is called, or the test ends.
func runVendorDaemon(t *testing.T, config string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := vendorProgram.Run(ctx, daemon.Options{Config: config, Stderr: t.Output()}); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func TestOpenSMManagesADeviceOnCables(t *testing.T) {
	t.Parallel()
	config := daemonConfig(t, "", "[memory]\n[cables]\nports = { 1 = \"p:1\", 2 = \"p2\", 4 = \"p4\" }")
	dir := filepath.Dir(config)
	stop := runVendorDaemon(t, config)
	s := peertest.StartSim(t, "speed=7\nHca 1 \"H0\"\n\nHca 1 \"H1\"\n\nHca 1 \"H2\"\n",
		"--uplink=H0:1=unix:"+dir+"/p:1", "--uplink=H1:1=unix:"+dir+"/p2", "--uplink=H2:1=UNIX:"+dir+"/p4")
	awaitPorts(s, "Initialize", 6)
	sm := s.OpenSM("H0", "transaction_timeout 2000").WaitUp()
	awaitPorts(s, "Active", 6)

	// QP 1 crosses the switch both ways, by the tables that opensm wrote.
	peertest.WantText(t, s.Tool("H2", "saquery NR "+lidOf(s, "H1")), "H1")
	peertest.WantFields(t, s.Tool("H1", "smpquery portinfo "+lidOf(s, "H2")), "LinkState", "Active", "LinkSpeedActive", "10.0 Gbps")
	sm.WantNoErrors()

	s.WantCheckToPass(s.CheckCommand("H2"), "link.ends-agree", "performance.class")

	s.Tool("H0", "ibportstate -D 0,1 2 disable")
	peertest.Eventually(t, "H1 to lose its link", func() bool { return linkState(s, "H1") == "Down" })
	s.Tool("H0", "ibportstate -D 0,1 2 enable")
	sm.WaitLog(`Received Generic Notice.* num:128 `, 1)
	awaitPorts(s, "Active", 6)

	stop()
	peertest.Eventually(t, "H0 to lose its link", func() bool { return linkState(s, "H0") == "Down" })
	runVendorDaemon(t, config)
	peertest.Eventually(t, "H0's link to return", func() bool { return linkState(s, "H0") != "Down" })
}

func TestCablesSectionNamesTheCause(t *testing.T) {
	t.Parallel()
	for ports, want := range map[string]string{
		`{}`:                    "needs ports",
		`{ 0 = "a" }`:           `"0" is not a port number`,
		`{ one = "a" }`:         `"one" is not a port number`,
		`{ 1 = "" }`:            "port 1 needs one socket",
		`{ 1 = "a", 2 = "a" }`:  "port 2 needs one socket",
		`{ 1 = "a", 01 = "b" }`: "port 1 needs one socket",
		`{ 5 = "a" }`:           "the device has ports 1 to 4",
	} {
		config := daemonConfig(t, "", fmt.Sprintf("[memory]\n[cables]\nports = %s", ports))
		err := vendorProgram.Run(t.Context(), daemon.Options{Config: config, Stderr: t.Output()})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", ports, err, want)
		}
	}
}
