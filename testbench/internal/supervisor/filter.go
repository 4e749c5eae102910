package supervisor

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// Device files get descriptors in this range, the top of what select can take,
// so that reads and writes of all others run at full speed.
const (
	firstDescriptor = 960
	lastDescriptor  = 1023
)

// auditArch names the system call convention of each CPU that is supported.
var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM,
	"ppc64": unix.AUDIT_ARCH_PPC64, "ppc64le": unix.AUDIT_ARCH_PPC64LE, "riscv64": unix.AUDIT_ARCH_RISCV64,
}

// Offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
)

// argOffset returns the offset of the lower half of an argument.
func argOffset(i int) uint32 {
	if cpu.IsBigEndian {
		return uint32(20 + 8*i)
	}
	return uint32(16 + 8*i)
}

type program = []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func verdict(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// when runs body, which must end in a verdict, if the loaded word passes a test.
func when(test uint16, k uint32, body ...program) program {
	b := slices.Concat(body...)
	return append(program{{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(b))}}, b...)
}

func filter(arch uint32) program {
	allow, notify := verdict(unix.SECCOMP_RET_ALLOW), verdict(unix.SECCOMP_RET_USER_NOTIF)
	rules := load(numberOffset)
	for _, number := range []uint32{unix.SYS_READ, unix.SYS_WRITE, unix.SYS_IOCTL} {
		rules = append(rules, when(unix.BPF_JEQ, number, load(argOffset(0)),
			when(unix.BPF_JGT, lastDescriptor, allow), when(unix.BPF_JGE, firstDescriptor, notify), allow)...)
	}
	for _, number := range slices.Sorted(maps.Keys(pathCalls)) {
		body := notify
		if flags := pathCalls[number].atFlags; flags != 0 {
			// With an empty path it is fstat, which is common and needs no help.
			body = slices.Concat(load(argOffset(flags)), when(unix.BPF_JSET, unix.AT_EMPTY_PATH, allow), notify)
		}
		rules = append(rules, when(unix.BPF_JEQ, uint32(number), body)...)
	}
	// Without RDMA netlink, libibverbs looks for devices in sysfs.
	refuse := verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT))
	rules = append(rules, when(unix.BPF_JEQ, unix.SYS_SOCKET, load(argOffset(0)),
		when(unix.BPF_JEQ, unix.AF_NETLINK, load(argOffset(2)), when(unix.BPF_JEQ, unix.NETLINK_RDMA, refuse), allow), allow)...)
	return slices.Concat(load(archOffset), when(unix.BPF_JEQ, arch, rules, allow), allow)
}

// installFilter puts the calling thread, and all that it starts, under the
// filter. It returns the descriptor on which their calls arrive.
func installFilter() (int, error) {
	arch, ok := auditArch[runtime.GOARCH]
	if !ok {
		return 0, fmt.Errorf("the system calls of %s are not known", runtime.GOARCH)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, os.NewSyscallError("prctl", err)
	}
	code := filter(arch)
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// A call that we have received must not be interrupted and repeated: it
	// would send a MAD twice, or lose one.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	_ = unix.IoctlSetInt(int(fd), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // only faster, and new in Linux 6.6
	return int(fd), nil
}

// filteredThread is the one thread of this process that is under the filter. It
// is there to start the command, which inherits the filter.
type filteredThread struct {
	listener int
	work     chan func()
	end      func()
}

// newFilteredThread returns a thread even if it could not be given the filter.
func newFilteredThread() (*filteredThread, error) {
	t, installed := &filteredThread{work: make(chan func())}, make(chan error)
	t.end = sync.OnceFunc(func() { close(t.work) })
	go t.run(installed)
	return t, <-installed
}

// run leaves its thread locked, so that the runtime ends it.
func (t *filteredThread) run(installed chan<- error) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// The main thread never ends, so hold it while another is picked.
		defer runtime.UnlockOSThread()
		other := make(chan error)
		go t.run(other)
		installed <- <-other
		return
	}
	var err error
	t.listener, err = installFilter()
	installed <- err
	for f := range t.work {
		f()
	}
}

func (t *filteredThread) do(f func()) {
	done := make(chan struct{})
	t.work <- func() {
		f()
		close(done)
	}
	<-done
}
