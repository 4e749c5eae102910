package supervisor

import "golang.org/x/sys/unix"

const (
	sysStat              = unix.SYS_STAT64
	sysLstat             = unix.SYS_LSTAT64
	preadOffsetArgument  = 4 // a 64-bit value starts in an even register
	statfsBufferArgument = 2
)

func cpuRules() map[uint32]rule {
	return map[uint32]rule{
		unix.SYS_STATFS64:  {answer: (*call).statfs},
		unix.SYS_FSTAT64:   {answer: (*call).fstat},
		unix.SYS_FSTATAT64: {answer: (*call).fstatat},
		unix.SYS__LLSEEK:   {answer: (*call).rewind, zeroArguments: []int{1, 2, 4}},
	}
}
