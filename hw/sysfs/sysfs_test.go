package sysfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/sysfs"
)

func device(t *testing.T) sysfs.Dir {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"node_type": "1: CA", "node_desc": "db 1\n", "parent": "eth0",
		"node_guid": "7411:d8ff:fe34:3f67", "sys_image_guid": "0002:c903:0000:0001",
		"ports/1/state": "4: ACTIVE", "ports/1/phys_state": "5: LinkUp", "ports/1/lid": "0x1c", "ports/1/sm_lid": "0x1",
		"ports/1/lid_mask_count": "2", "ports/1/sm_sl": "3", "ports/1/cap_mask": "0x00010000",
		"ports/1/gids/0": "fe80:0000:0000:0000:7411:d8ff:fe34:3f67",
		"ports/1/gids/1": "0000:0000:0000:0000:0000:0000:0000:0000",
		"ports/1/gids/2": "fe80:0000:0000:0000:0000:0000:0000:0000",
		"ports/1/gids/3": "0000:0000:0000:0000:0000:ffff:c000:0201",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return sysfs.Dir(dir)
}

func TestRead(t *testing.T) {
	d := device(t)
	node := sysfs.Node{Type: attrs.CA, GUID: 0x7411d8fffe343f67, SystemImageGUID: 0x0002c90300000001}
	copy(node.Description[:], "db 1")
	if got, err := d.Node(); got != node || err != nil {
		t.Errorf("node %+v, %v", got, err)
	}
	port := sysfs.Port{State: attrs.Active, Phys: attrs.LinkUp, LID: 28, SMLID: 1, LMC: 2, SMSL: 3, CapMask: 1 << 16}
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
	d := device(t)
	if _, err := d.Port(2); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing port gave %v", err)
	}
	if err := os.WriteFile(string(d)+"/ports/1/lid", []byte("many\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Port(1); err == nil || !strings.Contains(err.Error(), "ports/1/lid") {
		t.Errorf("a bad LID gave %v", err)
	}
}
