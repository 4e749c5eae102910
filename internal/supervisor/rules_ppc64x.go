//go:build ppc64 || ppc64le

package supervisor

import "golang.org/x/sys/unix"

const (
	sysStat              = unix.SYS_STAT
	sysLstat             = unix.SYS_LSTAT
	preadOffsetArgument  = 3
	statfsBufferArgument = 1
)

func cpuRules() map[uint32]rule {
	return map[uint32]rule{
		unix.SYS_STATFS:     {answer: (*call).statfs},
		unix.SYS_FSTAT:      {answer: (*call).fstat},
		unix.SYS_NEWFSTATAT: {answer: (*call).fstatat},
		unix.SYS__LLSEEK:    {answer: (*call).rewind, zeroArguments: []int{1, 2, 4}},
	}
}
