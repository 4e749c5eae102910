package supervisor

import (
	"maps"

	"golang.org/x/sys/unix"
)

// rule says when the filter stops a system call, and what answers it.
type rule struct {
	answer func(*call) (int, error)
	// reserved limits it to calls in which these arguments are in the range of the device files.
	reserved []int
	// zeroArguments limits it to calls in which these arguments are 0.
	zeroArguments []int
}

func (*call) proceed() (int, error) { return 0, errNotOurs }

// allRules returns the calls that are stopped, by number.
func allRules() map[uint32]rule {
	rules := map[uint32]rule{
		unix.SYS_READ:     {answer: (*call).read, reserved: []int{0}},
		unix.SYS_WRITE:    {answer: (*call).write, reserved: []int{0}},
		unix.SYS_READV:    {answer: (*call).readv, reserved: []int{0}},
		unix.SYS_WRITEV:   {answer: (*call).writev, reserved: []int{0}},
		unix.SYS_PREADV2:  {answer: (*call).preadv2},
		unix.SYS_PWRITEV2: {answer: (*call).pwritev2, reserved: []int{0}},
		unix.SYS_IOCTL:    {answer: (*call).ioctl, reserved: []int{0}},

		// These are stopped only to end a lease, which remembers what a descriptor is.
		unix.SYS_CLOSE:       {answer: (*call).proceed, reserved: []int{0}},
		unix.SYS_DUP3:        {answer: (*call).proceed, reserved: []int{1}},
		unix.SYS_CLOSE_RANGE: {answer: (*call).proceed},

		unix.SYS_LSEEK:   {answer: (*call).rewind, zeroArguments: []int{1, 2}},
		unix.SYS_PREAD64: {answer: (*call).rewind, zeroArguments: []int{preadOffsetArgument}},
		unix.SYS_PREADV:  {answer: (*call).rewind, zeroArguments: []int{3}},

		unix.SYS_OPENAT:     {answer: (*call).openat},
		unix.SYS_OPENAT2:    {answer: (*call).openat2},
		unix.SYS_STATX:      {answer: (*call).statx},
		unix.SYS_FACCESSAT:  {answer: (*call).faccessat},
		unix.SYS_FACCESSAT2: {answer: (*call).faccessat2},
		unix.SYS_READLINKAT: {answer: (*call).readlinkat},
		unix.SYS_GETXATTR:   {answer: (*call).getxattr},
		unix.SYS_LGETXATTR:  {answer: (*call).getxattr},
		unix.SYS_LISTXATTR:  {answer: (*call).listxattr},
		unix.SYS_LLISTXATTR: {answer: (*call).listxattr},
		unix.SYS_MKDIRAT:    {answer: (*call).changeAt},
		unix.SYS_UNLINKAT:   {answer: (*call).changeAt},
		unix.SYS_RENAMEAT2:  {answer: (*call).renameat},

		unix.SYS_SECCOMP: {answer: (*call).noteSeccomp},

		unix.SYS_GETDENTS64: {answer: (*call).getdents},
		unix.SYS_CHDIR:      {answer: (*call).chdir},
		unix.SYS_FCHDIR:     {answer: (*call).fchdir},
		unix.SYS_GETCWD:     {answer: (*call).getcwd},
	}
	maps.Copy(rules, cpuRules())
	maps.Copy(rules, oldRules())
	return rules
}
