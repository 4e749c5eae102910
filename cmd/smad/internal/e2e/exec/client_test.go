package exec_test

import (
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

// The tests here make their own system calls, so each runs twice: once to start
// a bench, and once more under smad exec, with smad's path in clientVariable.
const clientVariable = "SMAD_TEST_CLIENT"

// outside runs the test again on H0, and reports whether this was the first run.
func outside(t *testing.T, flags ...string) bool {
	if os.Getenv(clientVariable) != "" {
		return false
	}
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	cmd := peertest.StartSim(t, peertest.FatTree(4, 2), flags...).Exec("H0", self, "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(cmd.Env, clientVariable+"="+peertest.Smad(t))
	out, _ := finish(t, cmd)
	wantCount(t, out, "--- PASS: "+t.Name(), 1)
	return true
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ctl(t *testing.T, command string) {
	t.Helper()
	must(t, exec.Command(os.Getenv(clientVariable), "ctl", command).Run())
}

func open(t *testing.T, name string, flags int) int {
	t.Helper()
	fd, err := unix.Open("/dev/infiniband/"+name, unix.O_RDWR|unix.O_CLOEXEC|flags, 0)
	must(t, err)
	return fd
}

// openAgent returns a umad file whose agent 0 sends SMPs.
func openAgent(t *testing.T, flags int) int {
	t.Helper()
	fd, registration := open(t, "umad0", flags), [40]byte{}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), 0xc0281b04, uintptr(unsafe.Pointer(&registration))); errno != 0 {
		t.Fatal(errno)
	}
	return fd
}

func askNeighbour(t *testing.T, fd int) {
	t.Helper()
	header := make([]byte, 64)
	binary.NativeEndian.PutUint32(header[8:], 60_000)
	header[28], header[29] = 0xff, 0xff
	_, err := unix.Write(fd, append(header, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeDescription, 0).Direct(1)...))
	must(t, err)
}

func readable(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	n, _ := unix.Poll(fds, 0)
	return n == 1
}

func TestReadAndPoll(t *testing.T) {
	if outside(t) {
		return
	}
	fd, buffer := openAgent(t, unix.O_NONBLOCK), make([]byte, 320)
	if _, err := unix.Read(fd, buffer); !errors.Is(err, unix.EAGAIN) || readable(fd) {
		t.Errorf("an empty file: %v, readable %v", err, readable(fd))
	}
	askNeighbour(t, fd)
	if _, err := unix.Read(fd, buffer[:100]); !errors.Is(err, unix.EINVAL) || !readable(fd) {
		t.Errorf("a short buffer: %v, readable %v", err, readable(fd))
	}
	if n, err := unix.Read(fd, buffer); n != 320 || string(buffer[128:131]) != "L0\x00" || readable(fd) {
		t.Errorf("read %d, %v: %q, readable %v", n, err, buffer[128:131], readable(fd))
	}
	if _, _, errno := unix.Syscall(unix.SYS_WRITE, uintptr(fd), 8, 320); errno != unix.EFAULT {
		t.Errorf("a bad address: %v", errno)
	}

	ctl(t, `Delay "L0" 200ms`)
	must(t, unix.SetNonblock(fd, false))
	askNeighbour(t, fd)
	if n, err := unix.Read(fd, buffer); n != 320 {
		t.Errorf("a blocking read: %d, %v", n, err)
	}
}

// The runtime stops the world with signals, which a blocked read must survive.
func TestSignalRestartsABlockedRead(t *testing.T) {
	if outside(t) {
		return
	}
	fd, thread, result := openAgent(t, 0), make(chan int), make(chan error)
	go func() {
		runtime.LockOSThread()
		thread <- unix.Gettid()
		_, err := unix.Read(fd, make([]byte, 320))
		result <- err
	}()
	for tid, end := <-thread, time.Now().Add(300*time.Millisecond); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		must(t, unix.Tgkill(os.Getpid(), tid, syscall.SIGURG))
	}
	askNeighbour(t, fd)
	must(t, <-result)
}

func TestIsSMHasOneHolder(t *testing.T) {
	if outside(t) {
		return
	}
	first := open(t, "issm0", 0)
	if _, err := unix.Open("/dev/infiniband/issm0", unix.O_RDWR|unix.O_NONBLOCK, 0); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("a second open gave %v", err)
	}
	// A program that waits for it can still handle a signal.
	waiter := peertest.Start(t, exec.Command("sh", "-c", `trap 'echo handled; exit' USR1; echo waiting; true <>/dev/infiniband/issm0; echo handled`))
	waiter.WaitFor("waiting")
	waiter.Signal(syscall.SIGUSR1)
	waiter.WaitFor("handled")

	waiter = peertest.Start(t, exec.Command("sh", "-c", `echo waiting; true <>/dev/infiniband/issm0`))
	waiter.WaitFor("waiting")
	copied, err := unix.FcntlInt(uintptr(first), unix.F_DUPFD_CLOEXEC, 0)
	must(t, errors.Join(err, unix.Close(first)))
	if mask, _ := os.ReadFile("/sys/class/infiniband/smad0/ports/1/cap_mask"); !waiter.Running() || mask[9] != 'e' {
		t.Errorf("a close that was not the last let go: capabilities %s", mask)
	}
	must(t, unix.Close(copied))
	must(t, waiter.Wait())
	must(t, unix.Close(open(t, "issm0", unix.O_NONBLOCK)))
}

func TestOrdinaryFilesInTheReservedRange(t *testing.T) {
	if outside(t) {
		return
	}
	var ends [2]int
	must(t, unix.Pipe(ends[:]))
	must(t, errors.Join(unix.Dup3(ends[0], 960, 0), unix.Dup3(ends[1], 961, 0)))
	if fd := open(t, "umad0", 0); fd != 962 {
		t.Errorf("descriptor %d, want the first free one", fd)
	}
	text := make([]byte, 2)
	_, writeErr := unix.Write(961, []byte("ok"))
	if _, err := unix.Read(960, text); string(text) != "ok" {
		t.Errorf("read %q: %v, %v", text, writeErr, err)
	}
}

func TestVerbsEvents(t *testing.T) {
	if outside(t, "--fabric=opa") {
		return
	}
	response := new([2]uint32)
	var pin runtime.Pinner
	pin.Pin(response)
	defer pin.Unpin()
	getContext := binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(make([]byte, 4), 4), 2)
	_, err := unix.Write(open(t, "uverbs0", 0), binary.NativeEndian.AppendUint64(getContext, uint64(uintptr(unsafe.Pointer(response)))))
	must(t, err)

	ctl(t, `Baselid "H0"[1] 77`)
	event := make([]byte, 16)
	_, err = unix.Read(int(response[0]), event)
	if port, kind := binary.NativeEndian.Uint64(event), binary.NativeEndian.Uint32(event[8:]); port != 1 || kind != 11 {
		t.Errorf("event %d on port %d, %v; want a LID change on port 1", kind, port, err)
	}
	if lid, err := os.ReadFile("/sys/class/infiniband/hfi1_0/ports/1/lid"); string(lid) != "0x4d\n" {
		t.Errorf("the LID is %q, %v", lid, err)
	}
}

// The test plays a container runtime that forbids the seccomp call.
func TestSaysWhenSeccompIsForbidden(t *testing.T) {
	t.Parallel()
	cmd := peertest.StartSim(t, peertest.FatTree(4, 2)).Exec("H0", "true")
	type result struct {
		out []byte
		err error
	}
	done := make(chan result)
	go func() {
		runtime.LockOSThread() // for good, so that the filter ends with this thread
		code := []unix.SockFilter{
			{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
			{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_SECCOMP, Jf: 1},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
			{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		}
		program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
		r := result{err: unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)}
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno == 0 {
			r.out, r.err = cmd.CombinedOutput()
		}
		done <- r
	}()
	r := <-done
	if wantCount(t, string(r.out), "does not allow seccomp notification.*ibsim-run", 1); cmd.ProcessState.ExitCode() != 125 {
		t.Errorf("%v, want status 125", r.err)
	}
}
