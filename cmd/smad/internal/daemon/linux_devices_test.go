package daemon

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestLinuxDeviceSections(t *testing.T) {
	const rxe, softSwitch = "[rxe]\ndevice = 'rxe0'\n", "[softswitch]\nports = ['a']\n"
	for text, want := range map[string]string{
		rxe + "peers = ['FE80::1', '192.0.2.7/24']": "<nil>",
		softSwitch + "guid = '0XAB'":                "<nil>",
		"[rxe]":                                     "[rxe] needs a device",
		rxe + "peers = []":                          "has no peers",
		rxe + "peers = ['host']":                    `"host" is not an address`,
		rxe + "peers = ['::ffff:192.0.2.1']":        "is not an address",
		"[softswitch]":                              "1 to 63 ports, not 0",
		"[softswitch]\nports = ['a', 'a']":          `"a" is listed twice`,
		softSwitch + "guid = '10'":                  `smad.toml:3: toml: "10" is not a GUID`,
		softSwitch + "guid = '0x0'":                 "is not a GUID",
		softSwitch + "[state]\nkeep-keys = true":    "keep-keys does not work",
		softSwitch + rxe:                            "want one device",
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
