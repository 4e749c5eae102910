package window_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/smad/smad/hw/regs/internal/window"
	"github.com/smad/smad/internal/peertest"
)

var must = peertest.Must

// sysfs makes files as Linux shows them, and returns their folder.
func sysfs(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func TestSmallBARStartsInsideItsPage(t *testing.T) {
	page := make([]byte, os.Getpagesize())
	copy(page[0x240:], "\x01\x02\x03\x04\x05\x06\x07\x08")
	dir := sysfs(t, map[string]string{
		"resource": "0x00000000fe000000 0x00000000feffffff 0x0000000000040200\n" +
			"0x00000000fd000240 0x00000000fd00027f 0x0000000000040200\n",
		"resource1_wc": string(page),
	})
	link := filepath.Join(t.TempDir(), "chip")
	must(t, os.Symlink(filepath.Join(dir, "resource1_wc"), link))
	extent, err := window.Locate(link, 0)
	must(t, err)
	file, err := os.OpenFile(link, os.O_RDWR, 0)
	must(t, err)
	defer file.Close()
	w, err := window.Map(file, extent.Offset, 0x40, true)
	must(t, err)
	defer w.Close()

	if got, err := w.Load(0, 8); got != 0x0102030405060708 {
		t.Errorf("the first register reads %#x: %v", got, err)
	}
	for at, size := range map[uint32]int{0x40: 4, 0x2: 4, 0x4: 8, 0x0: 2, 0xfffffffc: 4} {
		if w.Store(at, size, 0) == nil {
			t.Errorf("%d bytes at %#x were written", size, at)
		}
	}
}

func TestUIOMapStartsAtItsOffset(t *testing.T) {
	page := int64(os.Getpagesize())
	dir := sysfs(t, map[string]string{"maps/map2/offset": "0x300\n", "maps/map2/size": fmt.Sprintf("%#016x\n", page)})
	got, err := window.LocateUIO(dir, 2)
	if want := (window.Extent{Offset: 2*page + 0x300, Size: page - 0x300}); got != want {
		t.Errorf("got %+v, want %+v: %v", got, want, err)
	}
	if _, err := window.LocateUIO(dir, 1); err == nil {
		t.Error("a map that does not exist was found")
	}
}
