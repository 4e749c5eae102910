package daemon

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

type emptySection struct{}

func (*emptySection) Open(*Setup) error { return nil }

// smad's reference file shows every common key, with its real default.
func TestReferenceFileShowsTheDefaults(t *testing.T) {
	program := Program{Name: "smad", BackEnds: []BackEnd{{Name: "none", New: func() Section { return new(emptySection) }}}}
	read := func(text string) *config {
		c, err := program.readConfig(peertest.WriteFile(t, "smad.toml", text+"\n[none]"))
		peertest.Must(t, err)
		return c
	}
	shipped, err := os.ReadFile("../../cmd/smad/packaging/smad.toml")
	peertest.Must(t, err)
	common, _, _ := strings.Cut(string(shipped), "\n[regs]")
	shown := read(regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(common, "$1"))
	defaults := read("")

	if shown.control != defaults.control || shown.gidTraps != defaults.gidTraps || shown.hangAfter != defaults.hangAfter ||
		shown.log != defaults.log || shown.state != defaults.state {
		t.Errorf("the defaults are\n%+v, but the file shows\n%+v", defaults, shown)
	}
	manual, err := os.ReadFile("../../docs/daemon.md")
	peertest.Must(t, err)
	for key := range shown.written {
		peertest.WantText(t, string(manual), "| `"+key+"` |")
	}
}
