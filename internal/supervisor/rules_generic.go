//go:build arm64 || riscv64

package supervisor

import "golang.org/x/sys/unix"

const (
	preadOffsetArgument  = 3
	statfsBufferArgument = 1
)

// sysRenameat is the call's number on arm64. On riscv64 that number is unused.
const sysRenameat = 38

func cpuRules() map[uint32]rule {
	return map[uint32]rule{
		sysRenameat:         {answer: (*call).renameat},
		unix.SYS_STATFS:     {answer: (*call).statfs},
		unix.SYS_FSTAT:      {answer: (*call).fstat},
		unix.SYS_NEWFSTATAT: {answer: (*call).fstatat},
	}
}
