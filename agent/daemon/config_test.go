package daemon_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/internal/peertest"
)

func TestMistakesAreRefusedWithFileAndLine(t *testing.T) {
	const device = "[acme]\nbus = 'b'\n"
	refusals := map[string]string{
		device + "buss = 'w'\n[metric]":     "acme.toml:3: \"acme.buss\" is an unknown key\nacme.toml:4: \"metric\" is an unknown key",
		device + "settle = 100":             `acme.toml:3: toml: "100" is not a positive time with a unit`,
		device + "settle = 0.5":             `acme.toml:3: toml: "0.5" is not a positive time`,
		device + "settle = true":            `acme.toml:3: toml: "true" is not a positive time`,
		device + `settle = "1\ts"`:          `acme.toml:3: toml: "1\ts" is not a positive time`,
		device + "settle = '-1s'":           "acme.toml:3: ",
		device + "bus = 'x'":                "acme.toml:3: ",
		device + "fans = -1":                "acme.toml: -1 fans",
		device + "[log]\nlevel = 3":         `acme.toml:4: toml: "3" is not "debug"`,
		device + "[log]\nlevel = 'loud'":    "acme.toml:4: ",
		device + "[metrics]\nlisten = 'me'": `acme.toml:4: toml: "me" is not a port`,
		device + "[state]\nfile = ''":       "[state] needs a file",
		"hang-after = '1ns'\n" + device:     "hang-after is at least",
		"gid-traps = 'yes'":                 `acme.toml:1: toml: cannot decode TOML string into "gid-traps", which is of type bool`,
		device + "fans = 'two'":             `acme.toml:3: toml: cannot decode TOML string into "acme.fans", which is of type int`,
		"acme = 5":                          "acme.toml:1: ",
		"\xff\xfe[\x00":                     "acme.toml:1: ",
		"":                                  "want one device",
		strings.Repeat("\n", 2<<20):         "at most 1 MiB",
	}
	r := newRig(t)
	r.options.Check = true
	for text, want := range refusals {
		r.write("acme.toml", text)
		err := r.program(nil).Run(t.Context(), r.options)
		if got := strings.ReplaceAll(fmt.Sprint(err), r.dir+"/", ""); !strings.Contains(got, want) {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestAFileAsAnEditorSavesIt(t *testing.T) {
	for _, listen := range []string{"0", "'0'", "':0'", "'localhost:0'", "'127.0.0.1:0'"} {
		r := newRig(t)
		r.write("acme.toml", "\ufeffControl = ''\r\n\r\n[State]\r\nFile = 'a/state'\r\n[ACME]\r\nFans = 2\r\n[metrics]\r\nlisten = "+listen)
		r.onOpen = func(s *daemon.Setup) error { return os.WriteFile(s.StateFile, nil, 0o600) }
		peertest.WantText(t, r.start().scrape(), `acme_fans{bus="i2c"} 2`)
		_, err := os.Stat(filepath.Join(r.dir, "a/state"))
		peertest.Must(t, err)
	}
}

func TestReload(t *testing.T) {
	r := newRig(t)
	r.write("firmware", "1")
	r.configure("[acme]\nfans = 1\nfirmware = 'firmware'")
	r.start()
	if out := r.ctl("reload"); strings.Contains(out, "restart") {
		t.Errorf("with no change: %s", out)
	}

	r.configure("log.json = true\n[acme]\nfans = -1")
	_, err := r.tryCtl("reload")
	wantError(t, err, "stays as it was", "-1 fans")
	r.waitLog(`level=ERROR msg="the configuration stays as it was"`)

	r.write("firmware", "2")
	r.configure("state.keep-keys = true\nlog = { level = 'debug', json = true }\n[acme]\nfans = 3\nbus = 'spi'\nfirmware = 'firmware'")
	want := []string{filepath.Join(r.dir, "firmware"), "acme.bus", "state.keep-keys"}
	needRestart, err := r.daemon.Reload(t.Context())
	if !slices.Equal(needRestart, want) {
		t.Errorf("got %q and %v, want %q", needRestart, err, want)
	}
	peertest.WantText(t, r.ctl("reload"), "need a restart: "+strings.Join(want, ", "))
	peertest.WantText(t, r.scrape(), `acme_fans{bus="i2c"} 3`)
	r.request(getNodeInfo())
	r.waitLog(`"level":"DEBUG","msg":"answered Get\(NodeInfo\)`)
}

// brokenLamp is a section whose hardware fails at a reload.
type brokenLamp struct{}

func (*brokenLamp) Open(*daemon.Setup) error { return nil }

func (*brokenLamp) Reload(daemon.Section) ([]string, error) { return nil, errors.New("no answer") }

func TestAReloadThatFailsHalfwaySaysWhatChanged(t *testing.T) {
	r := newRig(t)
	r.others = []daemon.BackEnd{{Name: "lamp", TransportOnly: true, New: func() daemon.Section { return &brokenLamp{} }}}
	r.configure("[acme]\nfans = 1\n[lamp]")
	r.start()
	r.configure("[acme]\nfans = 2\n[lamp]")
	_, err := r.tryCtl("reload")
	wantError(t, err, "[lamp]: no answer", "only these keys have their new values: acme.fans")
	peertest.WantText(t, r.scrape(), `acme_fans{bus="i2c"} 2`)
}
