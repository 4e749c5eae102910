package exec_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madcases"
	"github.com/smad/smad/internal/peertest"
)

const (
	headerSize      = 64
	packetSize      = headerSize + attrs.MADSize
	firstDescriptor = 960
)

func ctl(t *testing.T, command string) {
	t.Helper()
	peertest.Must(t, exec.Command(os.Getenv(clientVariable), "ctl", command).Run())
}

func open(t *testing.T, name string, flags int) int {
	t.Helper()
	fd, err := unix.Open("/dev/infiniband/"+name, unix.O_RDWR|unix.O_CLOEXEC|flags, 0)
	peertest.Must(t, err)
	return fd
}

// openAgent returns a umad file whose agent 0 sends SMPs.
func openAgent(t *testing.T, flags int) int {
	t.Helper()
	const registerAgent2 = 0xc0281b04
	var registration [40]byte
	fd := open(t, "umad0", flags)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), registerAgent2, uintptr(unsafe.Pointer(&registration))); errno != 0 {
		t.Fatal(errno)
	}
	return fd
}

// writeSMP sends a directed-route SMP, and has the kernel wait a minute for its response.
func writeSMP(fd int, m attrs.MAD) error {
	header := make([]byte, headerSize)
	binary.NativeEndian.PutUint32(header[8:], 60_000)
	binary.BigEndian.PutUint16(header[28:], 0xffff)
	_, err := unix.Write(fd, append(header, m...))
	return err
}

func askNeighbour(t *testing.T, fd int) {
	t.Helper()
	peertest.Must(t, writeSMP(fd, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeDescription, 0).Direct(1)))
}

func readMAD(t *testing.T, fd int) attrs.MAD {
	t.Helper()
	b := make([]byte, headerSize+attrs.MaxMADSize)
	n, err := unix.Read(fd, b)
	peertest.Must(t, err)
	return b[headerSize:n]
}

func wantNeighbour(t *testing.T, fd int) {
	t.Helper()
	if got := string(readMAD(t, fd).Data()[:3]); got != "L0\x00" {
		t.Fatalf("the neighbour is %q", got)
	}
}

func readable(fd int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	n, _ := unix.Poll(fds, 0)
	return n == 1
}

// runKernelCases runs the table that a real kernel passes too.
func runKernelCases(t *testing.T, startSim func() *peertest.Sim) {
	if isClient() {
		madcases.Run(t, "smad0")
		return
	}
	sim := startSim()
	peertest.Must(t, sim.ExecOpenSM("H1", "", "--once").Wait())
	runAsClient(sim)
}

func TestBehavesAsTheKernel(t *testing.T) {
	runKernelCases(t, func() *peertest.Sim { return smallFabric(t) })
}

// startSimForbidding starts a bench that may not make some system calls.
func startSimForbidding(t *testing.T, calls ...uint32) *peertest.Sim {
	t.Parallel()
	sim := peertest.NewSim(t)
	topology := peertest.WriteFile(t, "fabric.topo", peertest.FatTree(4, 2))
	sim.Process = startForbidding(t, sim.Command(peertest.Smad(t), "sim", "-s", "-n", topology), calls...)
	sim.WaitFor("Network simulator ready")
	return sim
}

// Yama allows only an ancestor to reach a process's memory, and the bench is none.
func TestBehavesAsTheKernelIfTheBenchMayNotReachPrograms(t *testing.T) {
	runKernelCases(t, func() *peertest.Sim {
		return startSimForbidding(t, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV)
	})
}

// The bench then sees none of the programs, so the supervisor moves every MAD.
func TestBehavesAsTheKernelWithTheBenchInAnotherPIDNamespace(t *testing.T) {
	runKernelCases(t, func() *peertest.Sim {
		t.Parallel()
		if os.Geteuid() != 0 {
			peertest.Skip(t, "a PID namespace needs root")
		}
		sim := peertest.NewSim(t)
		topology := peertest.WriteFile(t, "fabric.topo", peertest.FatTree(4, 2))
		sim.Process = peertest.Start(t, sim.Command("unshare", "--pid", "--fork", "--mount-proc", peertest.Smad(t), "sim", "-s", "-n", topology))
		sim.WaitFor("Network simulator ready")
		return sim
	})
}

func TestBlockingReadWaitsForItsReply(t *testing.T) {
	if outside(t) {
		return
	}
	fd := openAgent(t, unix.O_NONBLOCK)
	ctl(t, `Delay "L0" 200ms`)
	peertest.Must(t, unix.SetNonblock(fd, false))
	askNeighbour(t, fd)
	wantNeighbour(t, fd)
}

// startRead returns once a thread of its own waits in a read.
func startRead(t *testing.T, fd int) (thread int, result <-chan error) {
	threads := make(chan int)
	results := make(chan error)
	go func() {
		runtime.LockOSThread()
		threads <- unix.Gettid()
		_, err := unix.Read(fd, make([]byte, packetSize))
		results <- err
	}()
	thread = <-threads
	peertest.Eventually(t, "the read to wait", func() bool {
		call, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/syscall", thread))
		return strings.HasPrefix(string(call), fmt.Sprintf("%d %#x ", unix.SYS_READ, fd))
	})
	return thread, results
}

// The runtime stops the world with signals, which a blocked read must survive.
func TestSignalRestartsABlockedRead(t *testing.T) {
	if outside(t) {
		return
	}
	fd := openAgent(t, 0)
	reader, result := startRead(t, fd)
	for range 30 {
		peertest.Must(t, unix.Tgkill(os.Getpid(), reader, syscall.SIGURG))
		time.Sleep(10 * time.Millisecond)
	}
	askNeighbour(t, fd)
	peertest.Must(t, <-result)
}

func hasIsSM(t *testing.T) bool {
	text, err := os.ReadFile("/sys/class/infiniband/smad0/ports/1/cap_mask")
	peertest.Must(t, err)
	mask, err := strconv.ParseUint(strings.TrimSpace(string(text)), 0, 32)
	peertest.Must(t, err)
	return attrs.CapMask(mask)&attrs.CapIsSM != 0
}

func TestASecondManagerWaitsForTheLastClose(t *testing.T) {
	if outside(t) {
		return
	}
	first := open(t, "issm0", 0)
	// A program that waits for it can still handle a signal.
	waiter := peertest.Start(t, exec.Command("sh", "-c", `trap 'echo handled; exit' USR1; echo waiting; true <>/dev/infiniband/issm0; echo handled`))
	waiter.WaitFor("waiting")
	waiter.Signal(syscall.SIGUSR1)
	waiter.WaitFor("handled")

	waiter = peertest.Start(t, exec.Command("sh", "-c", `echo waiting; true <>/dev/infiniband/issm0`))
	waiter.WaitFor("waiting")
	copied, err := unix.FcntlInt(uintptr(first), unix.F_DUPFD_CLOEXEC, 0)
	peertest.Must(t, err)
	peertest.Must(t, unix.Close(first))
	if !hasIsSM(t) || !waiter.Running() {
		t.Error("a close that was not the last let go")
	}
	peertest.Must(t, unix.Close(copied))
	peertest.Must(t, waiter.Wait())
	if hasIsSM(t) {
		t.Error("IsSM has outlived its holders")
	}
}

// The bench is answering reads and writes of a descriptor when it becomes another file.
func TestOrdinaryFilesInTheReservedRange(t *testing.T) {
	if outside(t) {
		return
	}
	var pipe [2]int
	peertest.Must(t, unix.Pipe(pipe[:]))
	peertest.Must(t, unix.Dup3(pipe[0], firstDescriptor, 0))
	fd := openAgent(t, 0)
	if fd != firstDescriptor+1 {
		t.Errorf("descriptor %d, want the first free one", fd)
	}
	askNeighbour(t, fd)
	wantNeighbour(t, fd)
	peertest.Must(t, unix.Dup3(pipe[1], fd, 0))
	_, err := unix.Write(fd, []byte("ok"))
	peertest.Must(t, err)
	text := make([]byte, 2)
	_, err = unix.Read(firstDescriptor, text)
	peertest.Must(t, err)
	if string(text) != "ok" {
		t.Errorf("read %q", text)
	}

	fd = openAgent(t, 0)
	askNeighbour(t, fd)
	wantNeighbour(t, fd)
	peertest.Must(t, unix.Close(fd))
	if _, err := unix.Read(fd, text); !errors.Is(err, unix.EBADF) {
		t.Errorf("a read after the close gave %v", err)
	}
}

// openEvents makes a verbs context, and returns the file for its events.
func openEvents(t *testing.T) int {
	const getContext, inWords, outWords = 0, 4, 2
	response := new([outWords]uint32)
	var pin runtime.Pinner
	pin.Pin(response)
	defer pin.Unpin()
	command := binary.NativeEndian.AppendUint32(nil, getContext)
	command = binary.NativeEndian.AppendUint16(command, inWords)
	command = binary.NativeEndian.AppendUint16(command, outWords)
	command = binary.NativeEndian.AppendUint64(command, uint64(uintptr(unsafe.Pointer(response))))
	_, err := unix.Write(open(t, "uverbs0", 0), command)
	peertest.Must(t, err)
	return int(response[0])
}

// Values of enum ibv_event_type.
const (
	eventLIDChange        = 11
	eventClientReregister = 17
)

func wantEvent(t *testing.T, events int, want uint32) {
	t.Helper()
	event := make([]byte, 16)
	_, err := unix.Read(events, event)
	peertest.Must(t, err)
	port := binary.NativeEndian.Uint64(event)
	kind := binary.NativeEndian.Uint32(event[8:])
	if port != 1 || kind != want {
		t.Errorf("event %d on port %d, want %d on port 1", kind, port, want)
	}
}

func TestVerbsEventOfANewLID(t *testing.T) {
	if outside(t, "--fabric=opa") {
		return
	}
	events := openEvents(t)
	ctl(t, `Baselid "H0"[1] 77`)
	wantEvent(t, events, eventLIDChange)
	if lid, err := os.ReadFile("/sys/class/infiniband/hfi1_0/ports/1/lid"); string(lid) != "0x4d\n" {
		t.Errorf("the LID is %q, %v", lid, err)
	}
}

// ask sends an SMP to the port's own agent, and returns the response.
func ask(t *testing.T, fd int, method attrs.Method, id attrs.ID, data []byte) attrs.MAD {
	t.Helper()
	request := attrs.NewSMP(method, id, 0).Direct()
	copy(request.Data(), data)
	peertest.Must(t, writeSMP(fd, request))
	response := readMAD(t, fd)
	if response.Status() != attrs.StatusOK {
		t.Fatalf("%v(%v) has status %v", method, id, response.Status())
	}
	return response
}

func TestVerbsEventOfClientReregister(t *testing.T) {
	if outside(t) {
		return
	}
	fd := openAgent(t, 0)
	info := (*attrs.PortInfo)(ask(t, fd, attrs.MethodGet, attrs.IDPortInfo, nil).Data())
	info.SetPortState(0)
	info.SetPhysState(0)
	info.SetLID(5)
	info.SetMasterSMLID(5)
	ask(t, fd, attrs.MethodSet, attrs.IDPortInfo, info[:])

	events := openEvents(t)
	info.SetClientReregister(true)
	ask(t, fd, attrs.MethodSet, attrs.IDPortInfo, info[:])
	wantEvent(t, events, eventClientReregister)
}

func TestSysfsShowsASetOnceItsReplyIsRead(t *testing.T) {
	if outside(t) {
		return
	}
	const idPKeyTable = 0x16
	ask(t, openAgent(t, 0), attrs.MethodSet, idPKeyTable, []byte{0xff, 0xff, 0x80, 0x07})
	if key, err := os.ReadFile("/sys/class/infiniband/smad0/ports/1/pkeys/1"); string(key) != "0x8007\n" {
		t.Errorf("P_Key 1 is %q, %v", key, err)
	}
}

func TestAProcessStopsWhileOneOfItsThreadsWaitsInARead(t *testing.T) {
	if !isClient() {
		p := peertest.Start(t, clientCommand(smallFabric(t)))
		smad := p.Cmd.Process.Pid
		client := printedPID(t, p, "reading")
		peertest.Must(t, unix.Kill(client, unix.SIGSTOP))
		peertest.Eventually(t, "smad exec to stop", func() bool { return processState(smad) == "T" })
		peertest.Must(t, unix.Kill(client, unix.SIGCONT))
		wantStatus(t, p, 0)
		wantCount(t, p.Output(), "--- PASS", 1)
		return
	}
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	fd := openAgent(t, 0)
	_, result := startRead(t, fd)
	fmt.Println("reading", os.Getpid())
	<-continued
	askNeighbour(t, fd)
	peertest.Must(t, <-result)
}

// A listing that is given up must not change the next, and one may move between threads.
func TestTheHostsFoldersListEachAdditionOnce(t *testing.T) {
	if outside(t) {
		return
	}
	for _, calls := range []int{1, 1, 1000} {
		fd, err := unix.Open("/dev", unix.O_RDONLY, 0)
		peertest.Must(t, err)
		var names []string
		for range calls {
			records := listOnANewThread(t, fd)
			if len(records) == 0 {
				break
			}
			_, _, names = unix.ParseDirent(records, -1, names)
		}
		peertest.Must(t, unix.Close(fd))
		wantCount(t, strings.Join(names, "\n"), "(?m)^infiniband$", 1)
	}
}

func listOnANewThread(t *testing.T, fd int) []byte {
	records := make([]byte, 4096)
	var size int
	result := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends
		var err error
		size, err = unix.Getdents(fd, records)
		result <- err
	}()
	peertest.Must(t, <-result)
	return records[:size]
}
