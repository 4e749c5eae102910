package daemon_test

import (
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
)

// expectTrap waits for a trap, and represses those that it sees.
func (r *rig) expectTrap(want attrs.Trap) {
	r.t.Helper()
	for {
		m := r.next(attrs.MethodTrap)
		got := (*attrs.Notice)(m.Data()).Trap()
		m.SetMethod(attrs.MethodTrapRepress)
		r.deliver(m)
		if got == want {
			return
		}
	}
}

func (r *rig) wantPhys(port attrs.PortNum, want attrs.PhysState) {
	r.t.Helper()
	reply := r.request(attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, uint32(port)))
	if got := (*attrs.PortInfo)(reply.Data()).PhysState(); got != want {
		r.t.Errorf("port %d is %v, want %v", port, got, want)
	}
}

func TestPortsAndDescriptionFromGo(t *testing.T) {
	r := newRig(t).start()
	ctx := t.Context()
	peertest.Must(t, r.daemon.EnablePort(ctx, 1))
	r.wantPhys(1, attrs.LinkUp)

	peertest.Must(t, r.daemon.DisablePort(ctx, 1))
	r.expectTrap(attrs.TrapLinkState)
	r.wantPhys(1, attrs.Disabled)
	peertest.Must(t, r.daemon.EnablePort(ctx, 1))
	r.wantPhys(1, attrs.Polling)

	peertest.Must(t, r.daemon.Describe(ctx, "rack 7"))
	r.expectTrap(attrs.TrapLocalChange)
	peertest.WantText(t, r.ctl("status"), `"rack 7"`)

	r.stop()
	peertest.Must(t, r.wait())
	wantError(t, r.daemon.ResetPort(ctx, 1), "stopping")
}

func TestWrongCommandsChangeNothing(t *testing.T) {
	r := newRig(t).start()
	before := r.ctl("status")
	refusals := map[string]string{
		"port 0 disable":                      "the ports are 1 to 4",
		"port 5 enable":                       "the ports are 1 to 4",
		"port 257 disable":                    `"257" is not the number of a port`,
		"port 1":                              "want port N enable",
		"port 1 down":                         "want port N enable",
		"port 1 disable now":                  "want port N enable",
		"describe":                            "want describe TEXT",
		"describe " + strings.Repeat("é", 33): "66 bytes, and 64 fit",
		"describe a\x00b":                     "zero byte",
		"reload all":                          "no arguments",
		"Quit":                                `no command "Quit"`,
		"":                                    "want a command",
	}
	for command, want := range refusals {
		_, err := r.tryCtl(command)
		wantError(t, err, want)
	}
	if after := r.ctl("status"); after != before {
		t.Errorf("the status was\n%s\nand is\n%s", before, after)
	}
	peertest.WantText(t, r.ctl("HELP"), "port N disable", "describe TEXT", "reload")
}

func TestReloadTurnsGIDTrapsOn(t *testing.T) {
	r := newRig(t).start()
	r.configure("gid-traps = true\n[acme]")
	r.ctl("reload")
	peertest.Must(t, r.daemon.Do(t.Context(), func() error {
		r.chip.Raise(hw.Event{Kind: hw.MulticastCreated})
		return nil
	}))
	r.expectTrap(attrs.TrapMulticastCreated)
}
