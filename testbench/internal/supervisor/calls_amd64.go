package supervisor

import "golang.org/x/sys/unix"

const sysFstatat = unix.SYS_NEWFSTATAT

// oldPathCalls are the forms without a directory, which musl and others use.
var oldPathCalls = map[int32]pathCall{
	unix.SYS_OPEN:   {do: (*supervisor).open, path: 0, operand: 1},
	unix.SYS_STAT:   {do: (*supervisor).stat, path: 0, operand: 1},
	unix.SYS_LSTAT:  {do: (*supervisor).stat, path: 0, operand: 1},
	unix.SYS_ACCESS: {do: (*supervisor).access, path: 0, operand: 1},
}
