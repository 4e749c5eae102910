package daemon

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (*Config, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("smad.toml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("smad.toml")
}

func TestMistakesAreRefused(t *testing.T) {
	const device = "[regs]\nwindow = 'w'\n"
	for text, want := range map[string]string{
		device + "windoe = 'w'\n[metric]":   "smad.toml:3: \"regs.windoe\" is an unknown key\nsmad.toml:4: \"metric\" is an unknown key",
		device + "timeout = 100":            `smad.toml:3: toml: "100" is not a positive time with a unit`,
		device + "timeout = 0.5":            `smad.toml:3: toml: "0.5" is not a positive time`,
		device + "poll = true":              `smad.toml:3: toml: "true" is not a positive time`,
		device + `poll = "1\ts"`:            `smad.toml:3: toml: "1\ts" is not a positive time`,
		device + "[log]\nlevel = 3":         `smad.toml:4: toml: "3" is not "debug"`,
		device + "poll = '-1s'":             "smad.toml:3: ",
		device + "uio-map = -1":             "smad.toml:3: ",
		device + "window = 'x'":             "smad.toml:3: ",
		device + "map = 'none'":             "none: no such file",
		device + "[log]\nlevel = 'loud'":    "smad.toml:4: ",
		device + "[metrics]\nlisten = 'me'": `smad.toml:4: toml: "me" is not a port`,
		device + "[state]\nfile = ''":       "[state] needs a file",
		"gid-traps = 'yes'":                 "smad.toml:1: ",
		"\xff\xfe[\x00":                     "smad.toml:1: ",
		"[regs]":                            "smad.toml: [regs] needs a window",
		"":                                  "want one device",
	} {
		c, err := load(t, text)
		if err == nil {
			err = c.Check(io.Discard)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestValues(t *testing.T) {
	for written, want := range map[string]string{
		"9316": "127.0.0.1:9316", "'9316'": "127.0.0.1:9316", "':9316'": "127.0.0.1:9316", "'0.0.0.0:1'": "0.0.0.0:1", "'[::1]:2'": "[::1]:2",
	} {
		c, err := load(t, "\ufeffControl = '@name'\r\n[State]\r\nfile = 'a/state'\r\n[metrics]\r\nlisten = "+written)
		if err != nil || c.Metrics.Listen.address != want || c.Control != "@name" || c.State.File != "a/state" {
			t.Errorf("listen = %s: got %+v, %v", written, c, err)
		}
	}
}

// The reference file must be valid as it is and with every line uncommented,
// must show the real defaults, and must name every key.
func TestReferenceConfiguration(t *testing.T) {
	path := filepath.Join("..", "..", "packaging", "smad.toml")
	text, _ := os.ReadFile(path)
	shipped, err := Load(path)
	if err == nil {
		err = shipped.Check(io.Discard)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z\[])`).ReplaceAllString(string(text), "$1")
	full, fullErr := load(t, uncommented)
	if err := cmp.Or(err, fullErr); err != nil {
		t.Fatal(err)
	}
	if shipped.Control != full.Control || shipped.GIDTraps != full.GIDTraps || shipped.Log != full.Log || shipped.State != full.State {
		t.Errorf("the defaults are\n%+v, but the file shows\n%+v", shipped, full)
	}
	var walk func(reflect.Type, string)
	walk = func(section reflect.Type, text string) {
		for field := range section.Fields() {
			key, inner := field.Tag.Get("toml"), field.Type
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			if _, rest, isSection := strings.Cut(text, "\n["+key+"]\n"); isSection {
				own, _, _ := strings.Cut(rest, "\n[")
				walk(inner, "\n"+own)
			} else if key != "" && !strings.Contains(text, "\n"+key+" = ") {
				t.Errorf("%s does not show %q of %v", path, key, section)
			}
		}
	}
	walk(reflect.TypeFor[Config](), uncommented)
}
