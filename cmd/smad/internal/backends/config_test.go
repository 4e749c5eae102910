package backends_test

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/cmd/smad/internal/backends"
	"github.com/smad/smad/internal/peertest"
)

// check runs --check on the text of a configuration.
func check(t *testing.T, text string) error {
	program := daemon.Program{Name: "smad", BackEnds: backends.All()}
	options := daemon.Options{Config: peertest.WriteFile(t, "smad.toml", text), Check: true, Stdout: io.Discard}
	return program.Run(t.Context(), options)
}

func TestSectionsAreChecked(t *testing.T) {
	const (
		valid      = "<nil>"
		regs       = "[regs]\nwindow = 'w'\n"
		rxe        = "[rxe]\ndevice = 'rxe0'\n"
		softSwitch = "[softswitch]\nports = ['a']\n"
	)
	verdicts := map[string]string{
		regs:                               valid,
		regs + "[umad]":                    valid,
		"[regs]":                           "smad.toml: [regs] needs a window",
		regs + "uio-map = -1":              "smad.toml:3: ",
		regs + "map = 'none'":              "none: no such file",
		regs + "[umad]\ndevice = '/dev/x'": "not a path",
		"[umad]":                           "want one device",
		rxe + "peers = ['FE80::1', '192.0.2.7/24']": valid,
		"[rxe]":                                  "[rxe] needs a device",
		rxe + "peers = []":                       "has no peers",
		rxe + "peers = ['host']":                 `"host" is not an address`,
		rxe + "peers = ['::ffff:192.0.2.1']":     "is not an address",
		rxe + "[umad]":                           "is its own transport",
		softSwitch + "guid = '0XAB'":             valid,
		"[softswitch]":                           "1 to 63 ports, not 0",
		"[softswitch]\nports = ['a', 'a']":       `"a" is listed twice`,
		softSwitch + "guid = '10'":               `smad.toml:3: toml: "10" is not a GUID`,
		softSwitch + "guid = '0x0'":              "is not a GUID",
		softSwitch + "[state]\nkeep-keys = true": "keep-keys does not work",
		softSwitch + "[umad]":                    "is its own transport",
		softSwitch + rxe:                         "want one device",
	}
	for text, want := range verdicts {
		if err := check(t, text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

// The reference file is valid as it is. With every line uncommented it has no
// unknown key or bad value, and shows every key of every back end.
func TestReferenceConfiguration(t *testing.T) {
	shipped, err := os.ReadFile("../../packaging/smad.toml")
	peertest.Must(t, err)
	peertest.Must(t, check(t, string(shipped)))

	uncommented := regexp.MustCompile(`(?m)^#([a-z\[])`).ReplaceAllString(string(shipped), "$1")
	// The sections are counted only after all of them have been read.
	peertest.WantText(t, fmt.Sprint(check(t, uncommented)), "want one device")

	for _, backEnd := range backends.All() {
		_, rest, _ := strings.Cut(uncommented, "\n["+backEnd.Name+"]")
		shown, _, _ := strings.Cut(rest, "\n[")
		for field := range reflect.TypeOf(backEnd.New()).Elem().Fields() {
			key := field.Tag.Get("toml")
			if key != "" && !strings.Contains(shown, "\n"+key+" = ") {
				t.Errorf("the reference file does not show %s.%s", backEnd.Name, key)
			}
		}
	}
}
