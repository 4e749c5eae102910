package sysfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/peertest"
)

// The GUID and the capability mask of the device below.
const (
	nodeGUID = 0x7411d8fffe343f67
	capMask  = attrs.CapCommunicationManagement
)

// device makes the directory of an adapter with some ports, all alike.
func device(t *testing.T, ports int) sysfs.Dir {
	dir := sysfs.Dir(t.TempDir())
	write(t, dir, "node_type", "1: CA")
	write(t, dir, "node_desc", "db 1\n")
	write(t, dir, "parent", "eth0")
	write(t, dir, "node_guid", "7411:d8ff:fe34:3f67")
	write(t, dir, "sys_image_guid", "0002:c903:0000:0001")
	for n := 1; n <= ports; n++ {
		for name, text := range map[string]string{
			"state":          "4: ACTIVE",
			"phys_state":     "5: LinkUp",
			"lid":            "0x1c",
			"sm_lid":         "0x1",
			"lid_mask_count": "2",
			"sm_sl":          "3",
			"cap_mask":       "0x00010000",
			"gids/0":         "fe80:0000:0000:0000:7411:d8ff:fe34:3f67",
			"gids/1":         "0000:0000:0000:0000:0000:0000:0000:0000",
			"gids/2":         "fe80:0000:0000:0000:0000:0000:0000:0000",
			"gids/3":         "0000:0000:0000:0000:0000:ffff:c000:0201",
		} {
			write(t, dir, fmt.Sprintf("ports/%d/%s", n, name), text)
		}
	}
	return dir
}

// write ends the text with a newline, as the kernel does.
func write(t *testing.T, dir sysfs.Dir, name, text string) {
	path := filepath.Join(string(dir), name)
	peertest.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	peertest.Must(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
}

func TestRead(t *testing.T) {
	d := device(t, 1)
	node := sysfs.Node{Type: attrs.CA, GUID: nodeGUID, SystemImageGUID: 0x0002c90300000001}
	copy(node.Description[:], "db 1")
	if got, err := d.Node(); got != node || err != nil {
		t.Errorf("node %+v, %v", got, err)
	}
	port := sysfs.Port{State: attrs.Active, Phys: attrs.LinkUp, LID: 28, SMLID: 1, LMC: 2, SMSL: 3, CapMask: capMask}
	if got, err := d.Port(1); got != port || err != nil {
		t.Errorf("port %+v, %v", got, err)
	}
	if got, err := d.GIDs(1); fmt.Sprint(got) != "[fe80::7411:d8ff:fe34:3f67 ::ffff:192.0.2.1]" || err != nil {
		t.Errorf("GIDs %v, %v", got, err)
	}
	if got, err := d.Parent(); got != "eth0" || err != nil {
		t.Errorf("parent %q, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	d := device(t, 1)
	if _, err := d.Port(2); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing port gave %v", err)
	}
	write(t, d, "ports/1/lid", "many")
	if _, err := d.Port(1); err == nil || !strings.Contains(err.Error(), "ports/1/lid") {
		t.Errorf("a bad LID gave %v", err)
	}
}

func TestFreeSlotsAreNoGIDs(t *testing.T) {
	d := device(t, 1)
	write(t, d, "ports/1/gids/3", "2001:0db8:0000:0000:0000:0000:0000:0000") // on RoCE, an address like any other
	if got, err := d.GIDs(1); fmt.Sprint(got) != "[fe80::7411:d8ff:fe34:3f67 2001:db8::]" || err != nil {
		t.Errorf("under the default prefix: %v, %v", got, err)
	}
	write(t, d, "ports/1/gids/0", "2001:0db8:0000:0000:7411:d8ff:fe34:3f67")
	if got, err := d.GIDs(1); fmt.Sprint(got) != "[2001:db8::7411:d8ff:fe34:3f67]" || err != nil {
		t.Errorf("under a custom prefix: %v, %v", got, err)
	}
}

func TestUnknownCodesAreRead(t *testing.T) {
	d := device(t, 1)
	write(t, d, "ports/1/state", "9: UNKNOWN")
	write(t, d, "ports/1/phys_state", "11: <unknown>")
	if got, err := d.Port(1); got.State != 9 || got.Phys != 11 || err != nil {
		t.Errorf("port %+v, %v", got, err)
	}
}
