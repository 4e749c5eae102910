package systemd

import (
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// firstInherited is the number of the first descriptor that the manager passes.
const firstInherited = 3

// namePrefix marks the files that Keep stored, among any others that are passed.
const namePrefix = "kept-"

// storedFile is a file that the manager kept open for an earlier process.
type storedFile struct {
	name string
	file *os.File
	used bool
}

func inheritFiles() []*storedFile {
	count, _ := strconv.Atoi(os.Getenv("LISTEN_FDS"))
	names := strings.Split(os.Getenv("LISTEN_FDNAMES"), ":")
	if !isOwnPID("LISTEN_PID") || len(names) != count {
		return nil
	}
	_ = os.Unsetenv("LISTEN_PID") // the descriptors can be taken only once
	var stored []*storedFile
	for i, name := range names {
		if strings.HasPrefix(name, namePrefix) {
			fd := firstInherited + i
			unix.CloseOnExec(fd)
			stored = append(stored, &storedFile{name: name, file: os.NewFile(uintptr(fd), name)})
		}
	}
	return stored
}

// Keep returns the file at path from the manager's store. If it is not there,
// Keep opens it and stores it. The caller closes the file; the manager's copy
// stays open.
func (m *Manager) Keep(path string, open func() (*os.File, error)) (*os.File, error) {
	if m.socket == nil {
		return open()
	}
	m.openings[path]++
	name := fmt.Sprintf("%s%08x-%d", namePrefix, crc32.ChecksumIEEE([]byte(path)), m.openings[path])
	var found *storedFile
	for _, stored := range m.stored {
		// Any opening of a device that is still served has to stay open.
		if isFileAt(stored.file, path) {
			stored.used = true
			if stored.name == name {
				found = stored
			}
		}
	}
	if found != nil {
		return duplicate(found.file, path)
	}

	m.forget(func(stored *storedFile) bool { return stored.name == name }) // its device was replaced
	f, err := open()
	if err != nil {
		return nil, err
	}
	_ = withDescriptor(f, func(fd int) error { // f is open
		// Without FDPOLL=0 the manager would drop a UIO device that has no interrupt.
		m.send("FDSTORE=1\nFDPOLL=0\nFDNAME="+name, unix.UnixRights(fd))
		return nil
	})
	return f, nil
}

// ForgetUnused takes the files out of the store that Keep was not asked for.
func (m *Manager) ForgetUnused() {
	m.forget(func(stored *storedFile) bool { return !stored.used })
}

func (m *Manager) forget(isStale func(*storedFile) bool) {
	var rest []*storedFile
	for _, stored := range m.stored {
		if !isStale(stored) {
			rest = append(rest, stored)
			continue
		}
		m.Notify("FDSTOREREMOVE=1\nFDNAME=" + stored.name)
		_ = stored.file.Close()
	}
	m.stored = rest
}

func isFileAt(f *os.File, path string) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

func duplicate(f *os.File, name string) (*os.File, error) {
	var copied int
	err := withDescriptor(f, func(fd int) (err error) {
		copied, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the stored descriptor of %s: %w", name, err)
	}
	return os.NewFile(uintptr(copied), name), nil
}
