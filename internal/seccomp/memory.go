package seccomp

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// Peek fills b from the caller's memory.
func (c *Call) Peek(address uint64, b []byte) error {
	if len(b) == 0 {
		return nil
	}
	local, remote := vectors(address, b)
	n, err := unix.ProcessVMReadv(int(c.Thread), local[:], remote[:], 0)
	return checkWhole(n, len(b), err)
}

// Poke stores b in the caller's memory.
func (c *Call) Poke(address uint64, b []byte) error {
	if len(b) == 0 {
		return nil
	}
	if !c.Alive() {
		return unix.ESRCH
	}
	local, remote := vectors(address, b)
	n, err := unix.ProcessVMWritev(int(c.Thread), local[:], remote[:], 0)
	return checkWhole(n, len(b), err)
}

func vectors(address uint64, b []byte) (local [1]unix.Iovec, remote [1]unix.RemoteIovec) {
	local[0].Base = &b[0]
	local[0].SetLen(len(b))
	remote[0] = unix.RemoteIovec{Base: uintptr(address), Len: len(b)}
	return local, remote
}

func checkWhole(moved, wanted int, err error) error {
	if err == nil && moved < wanted {
		return unix.EFAULT
	}
	return err
}

// Path reads a C string. It reads no page beyond the string's last.
func (c *Call) Path(address uint64) (string, error) {
	const step = 256 // divides every page size
	var text []byte
	for len(text) < unix.PathMax {
		chunk := make([]byte, step-address%step)
		if err := c.Peek(address, chunk); err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(chunk, []byte{0})
		text = append(text, before...)
		if ended {
			return string(text), nil
		}
		address += uint64(len(chunk))
	}
	return "", unix.ENAMETOOLONG
}
