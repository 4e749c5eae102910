//go:build arm || 386 || mips || mipsle

package supervisor

import "golang.org/x/sys/unix"

const sysFstatat = unix.SYS_FSTATAT64

// oldPathCalls are the forms without a directory, which musl and others use.
var oldPathCalls = map[int32]pathCall{
	unix.SYS_OPEN:   {do: (*supervisor).open, path: 0, operand: 1},
	unix.SYS_STAT64: {do: (*supervisor).stat, path: 0, operand: 1},
	unix.SYS_ACCESS: {do: (*supervisor).access, path: 0, operand: 1},
}
