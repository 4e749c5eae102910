//go:build !amd64 && !arm && !386 && !mips && !mipsle

package supervisor

import "golang.org/x/sys/unix"

const sysFstatat = unix.SYS_NEWFSTATAT

var oldPathCalls map[int32]pathCall
