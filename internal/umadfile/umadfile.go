// Package umadfile is a program's side of Linux's /dev/infiniband/umadN files:
// how to find one, register on it, and frame a MAD. See ib_user_mad.h.
package umadfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

const class = "/sys/class/infiniband_mad"

// File is the umad file of one port.
type File struct {
	Path   string
	Device string
	Port   attrs.PortNum // 0 on a switch
}

// List returns every umad file.
func List() ([]File, error) {
	entries, err := os.ReadDir(class)
	if err != nil {
		return nil, fmt.Errorf("is the ib_umad module loaded? %w", err)
	}
	var files []File
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, "umad") {
			continue
		}
		port, err := strconv.ParseUint(readLine(name, "port"), 10, 8)
		if err != nil { // its device has just gone
			continue
		}
		files = append(files, File{
			Path:   filepath.Join("/dev/infiniband", name),
			Device: readLine(name, "ibdev"),
			Port:   attrs.PortNum(port),
		})
	}
	return files, nil
}

func readLine(entry, name string) string {
	text, _ := os.ReadFile(filepath.Join(class, entry, name))
	return strings.TrimSpace(string(text))
}

// Registration is struct ib_user_mad_reg_req2. With class 0, the agent only
// sends requests and gets their responses.
type Registration struct {
	id           uint32
	QP           attrs.QP
	Class        attrs.Class
	ClassVersion uint8
	_            uint16
	Flags        uint32
	Methods      [2]uint64
	OUI          uint32
	_            [4]uint8 // the RMPP version and padding
}

// Register adds an agent to a umad file, and returns its ID. As the file's first
// registration, it also selects the 64-byte header.
func Register(fd int, r Registration) (uint32, error) {
	// _IOWR(0x1b, 4, r). The two direction bits differ between CPUs, but
	// together they are the top two everywhere.
	const request = 0xc0000000 | unsafe.Sizeof(r)<<16 | 0x1b04
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(&r)))
	if errno != 0 {
		return 0, errno
	}
	return r.id, nil
}
