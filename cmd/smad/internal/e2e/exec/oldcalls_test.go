//go:build amd64 || ppc64 || ppc64le

package exec_test

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

// musl names files by the calls that take no folder.
func TestOldCalls(t *testing.T) {
	if outside(t) {
		return
	}
	path, err := unix.BytePtrFromString("/sys/class/infiniband/smad0")
	peertest.Must(t, err)
	var folder, link unix.Stat_t
	var target [unix.PathMax]byte
	for name, c := range map[string]struct {
		number uintptr
		second unsafe.Pointer // as a number, nil is O_RDONLY and F_OK
	}{
		"open":     {number: unix.SYS_OPEN},
		"access":   {number: unix.SYS_ACCESS},
		"stat":     {number: unix.SYS_STAT, second: unsafe.Pointer(&folder)},
		"lstat":    {number: unix.SYS_LSTAT, second: unsafe.Pointer(&link)},
		"readlink": {number: unix.SYS_READLINK, second: unsafe.Pointer(&target)},
	} {
		if _, _, errno := unix.Syscall(c.number, uintptr(unsafe.Pointer(path)), uintptr(c.second), unix.PathMax); errno != 0 {
			t.Errorf("%s: %v", name, errno)
		}
	}
	if folder.Mode&unix.S_IFMT != unix.S_IFDIR || link.Mode&unix.S_IFMT != unix.S_IFLNK {
		t.Errorf("stat gives mode %o, and lstat %o", folder.Mode, link.Mode)
	}
	if got := unix.ByteSliceToString(target[:]); got != "../../devices/smad/infiniband/smad0" {
		t.Errorf("the link leads to %q", got)
	}
}
