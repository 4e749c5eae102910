package window

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// charDevices is where sysfs lists character devices by their numbers.
const charDevices = "/sys/dev/char"

// Extent says where in a file the registers are.
type Extent struct{ Offset, Size int64 }

// UIOFolder returns the folder in sysfs of a UIO device, or "" for any other file.
func UIOFolder(path string) string {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&fs.ModeCharDevice == 0 {
		return ""
	}
	number := uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // 32 bits on some CPUs
	folder := fmt.Sprintf("%s/%d:%d", charDevices, unix.Major(number), unix.Minor(number))
	if _, err := os.Stat(folder + "/event"); err != nil {
		return ""
	}
	return folder
}

// Locate finds the registers in a UIO device's map, a PCI resource or a plain file.
// Linux maps whole pages, so the first two may start inside one.
func Locate(path string, uioMap int) (Extent, error) {
	if folder := UIOFolder(path); folder != "" {
		return LocateUIO(folder, uioMap)
	}
	info, err := os.Stat(path)
	if err != nil {
		return Extent{}, err
	}
	extent := Extent{Offset: int64(uioMap * os.Getpagesize()), Size: math.MaxInt64}
	if !info.Mode().IsRegular() {
		return extent, nil // a device refuses a mapping that is too long by itself
	}
	extent.Size = info.Size() - extent.Offset
	extent.Offset += barOffset(path)
	return extent, nil
}

// LocateUIO is Locate for the UIO device that has a folder. Map N is at page N
// of the device; see Documentation/driver-api/uio-howto.rst in Linux.
func LocateUIO(folder string, uioMap int) (Extent, error) {
	attributes := fmt.Sprintf("%s/maps/map%d/", folder, uioMap)
	inPage, err := readNumber(attributes + "offset")
	if err != nil {
		return Extent{}, fmt.Errorf("the UIO device has no map %d: %w", uioMap, err)
	}
	size, err := readNumber(attributes + "size")
	if err != nil {
		return Extent{}, err
	}
	// Drivers differ in whether size counts the offset, but UIO maps it in whole pages.
	page := int64(os.Getpagesize())
	mapped := (size + page - 1) / page * page
	return Extent{Offset: int64(uioMap)*page + inPage, Size: mapped - inPage}, nil
}

func readNumber(path string) (int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(string(text)), 0, 64)
}

// barOffset returns where in its page a PCI BAR starts, or 0 if path is not one.
// Line N of the file "resource" starts with the address of "resourceN".
func barOffset(path string) int64 {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return 0
	}
	var bar uint
	if _, err := fmt.Sscanf(filepath.Base(path), "resource%1d", &bar); err != nil {
		return 0
	}
	text, err := os.ReadFile(filepath.Join(filepath.Dir(path), "resource"))
	lines := strings.Split(string(text), "\n")
	if err != nil || bar >= uint(len(lines)) {
		return 0
	}
	var start uint64
	if _, err := fmt.Sscanf(lines[bar], "0x%x", &start); err != nil {
		return 0
	}
	return int64(start % uint64(os.Getpagesize()))
}
