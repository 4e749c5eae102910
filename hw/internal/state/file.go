package state

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// maxFileSize is above the size of a 254-port switch with every table written.
	maxFileSize = 64 << 20
	// maxLinks is the most symbolic links that Linux follows in one path.
	maxLinks = 40
)

// BootID returns an epoch for hardware that loses its state with the host.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id)), err
}

// file is a state file that this process has for itself.
type file struct {
	path string // without symbolic links, since a rename would replace the link
	lock *os.File
}

// openFile keeps a second process off the file. The file itself is replaced all
// the time, so the lock is on one beside it.
func openFile(path string) (*file, error) {
	target, err := followLinks(path)
	if err != nil {
		return nil, fmt.Errorf("state file: %w", err)
	}
	lock, err := os.OpenFile(target+".lock", os.O_CREATE|os.O_RDWR|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("state file: %w", err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		lock.Close()
		return nil, fmt.Errorf("state file %s is in use by another process: %w", path, err)
	}
	return &file{path: target, lock: lock}, nil
}

// followLinks is filepath.EvalSymlinks for a file that need not exist yet.
func followLinks(path string) (string, error) {
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // it is not a link
		}
		if filepath.IsAbs(target) {
			path = target
		} else {
			path = dir + "/" + target // Join would drop a ".." that follows a link
		}
	}
	return "", fmt.Errorf("%s: %w", path, unix.ELOOP)
}

func (f *file) read() ([]byte, error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("state file %s is not a regular file", f.path)
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, maxFileSize))
}

// replace leaves the old contents or the new, whenever the process or the power
// fails. Even after an error, replaced may say that the new are in place.
func (f *file) replace(data []byte) (replaced bool, err error) {
	// The folder is opened first, so that a lack of descriptors changes nothing.
	dir, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return false, err
	}
	defer dir.Close()

	// The temporary name is fixed, so that kills leave no litter.
	temporary := f.path + ".new"
	err = writeNew(temporary, data)
	if err == nil {
		err = os.Rename(temporary, f.path)
	}
	if err != nil {
		os.Remove(temporary)
		return false, err
	}
	return true, dir.Sync()
}

func writeNew(path string, data []byte) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}

func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
