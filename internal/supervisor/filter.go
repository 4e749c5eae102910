package supervisor

import (
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
)

// Device files get descriptors in this range, the top of what select can take,
// so that reads and writes of all others run at full speed.
const (
	firstDescriptor = 960
	lastDescriptor  = 1023
)

// noListener is the listener of a nested supervisor, which has no filter of its own.
const noListener seccomp.Listener = -1

// auditArch names the system call convention of each CPU that is supported.
var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM,
	"ppc64": unix.AUDIT_ARCH_PPC64, "ppc64le": unix.AUDIT_ARCH_PPC64LE, "riscv64": unix.AUDIT_ARCH_RISCV64,
}

// Offsets in struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// argOffset returns the offset of the lower half of an argument.
func argOffset(i int) uint32 {
	offset := uint32(argsOffset + 8*i)
	if cpu.IsBigEndian {
		offset += 4
	}
	return offset
}

type program = []unix.SockFilter

func load(offset uint32) program {
	return program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func verdict(action uint32) program { return program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// guard runs body, which must end in a verdict, if the loaded word passes a test.
func guard(test uint16, k uint32, body program) program {
	jump := unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(body))}
	return append(program{jump}, body...)
}

var (
	allow = verdict(unix.SECCOMP_RET_ALLOW)
	stop  = verdict(unix.SECCOMP_RET_USER_NOTIF)
)

// ifArgument runs body if an argument has a value, and otherwise allows the call.
func ifArgument(i int, value uint32, body program) program {
	return slices.Concat(load(argOffset(i)), guard(unix.BPF_JEQ, value, body), allow)
}

// program returns the filter's part for one call.
func (r rule) program() program {
	body := stop
	for _, i := range r.zeroArguments {
		body = ifArgument(i, 0, body)
	}
	for _, i := range r.reserved {
		body = slices.Concat(
			load(argOffset(i)),
			guard(unix.BPF_JGT, lastDescriptor, allow),
			guard(unix.BPF_JGE, firstDescriptor, body),
			allow,
		)
	}
	return body
}

func filter(arch uint32) program {
	rules := allRules()
	code := slices.Concat(
		load(archOffset),
		program{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: arch, Jt: 1}},
		allow, // a program for another CPU
		load(numberOffset),
	)
	for _, number := range slices.Sorted(maps.Keys(rules)) {
		code = append(code, guard(unix.BPF_JEQ, number, rules[number].program())...)
	}
	// Without RDMA netlink, libibverbs looks for devices in sysfs.
	refuse := verdict(unix.SECCOMP_RET_ERRNO | uint32(unix.EPROTONOSUPPORT))
	rdmaNetlink := ifArgument(0, unix.AF_NETLINK, ifArgument(2, unix.NETLINK_RDMA, refuse))
	return slices.Concat(code, guard(unix.BPF_JEQ, unix.SYS_SOCKET, rdmaNetlink), allow)
}

// installFilter puts the calling thread, and all that it starts, under the
// filter. It returns the descriptor on which their calls arrive.
func installFilter() (seccomp.Listener, error) {
	arch, ok := auditArch[runtime.GOARCH]
	if !ok {
		return noListener, fmt.Errorf("the system calls of %s are not known", runtime.GOARCH)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return noListener, os.NewSyscallError("prctl", err)
	}
	code := filter(arch)
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// A call that we have received must not be interrupted and repeated: it
	// would send a MAD twice, or lose one.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return noListener, os.NewSyscallError("seccomp", errno)
	}
	return seccomp.Listener(fd), nil
}
