package seccomp

import "golang.org/x/sys/unix"

// IsRead reports whether the call is read or readv.
func (c *Call) IsRead() bool { return c.Number == unix.SYS_READ || c.Number == unix.SYS_READV }

// IsWrite reports whether the call is write or writev.
func (c *Call) IsWrite() bool { return c.Number == unix.SYS_WRITE || c.Number == unix.SYS_WRITEV }
