package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

// ping has the switch answer some SMPs.
func ping(t *testing.T, s *peertest.Sim, count int) {
	t.Helper()
	c := s.NewClient(t)
	defer c.Close()
	peertest.Must(t, c.Connect("A", false))
	for range count {
		_, err := unix.Write(c.Data, peertest.NodeInfoRequest(1))
		peertest.Must(t, err)
		peertest.Must(t, peertest.Read(c.Data, make([]byte, peertest.DataSize)))
	}
}

// limit lowers one of the bench's resource limits until restore is called.
func limit(t *testing.T, s *peertest.Sim, resource int, value uint64) (restore func()) {
	t.Helper()
	pid := s.Cmd.Process.Pid
	var old unix.Rlimit
	peertest.Must(t, unix.Prlimit(pid, resource, nil, &old))
	peertest.Must(t, unix.Prlimit(pid, resource, &unix.Rlimit{Cur: value, Max: old.Max}, nil))
	return func() { peertest.Must(t, unix.Prlimit(pid, resource, &old, nil)) }
}

func terminate(t *testing.T, p *peertest.Process) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	peertest.Must(t, p.Wait())
}

func newPipe(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipe")
	peertest.Must(t, unix.Mkfifo(path, 0o600))
	return path
}

// openAndIgnore is a reader that never reads.
func openAndIgnore(t *testing.T, pipe string) *os.File {
	t.Helper()
	file, err := os.OpenFile(pipe, os.O_RDWR, 0)
	peertest.Must(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func fileSize(t *testing.T, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	peertest.Must(t, err)
	return info.Size()
}

// manyPings fills a pipe several times over.
const manyPings = 1000

func TestBenchOutOfDescriptorsRecovers(t *testing.T) {
	t.Parallel()
	const descriptors = 32
	s := peertest.StartSim(t, pair)
	limit(t, s, unix.RLIMIT_NOFILE, descriptors)
	var clients []*peertest.Client
	var err error
	for range descriptors {
		c := s.NewClient(t)
		clients = append(clients, c)
		err = c.Connect("A", false)
	}
	if err == nil {
		t.Fatal("the bench never ran out of descriptors")
	}
	for _, c := range clients {
		c.Close()
	}
	peertest.Eventually(t, "the killed clients to be dropped", func() bool { return s.Ctl("Attached") == "" })
	ping(t, s, 1)
}

func TestCaptureReaderCannotStopTheBench(t *testing.T) {
	t.Parallel()
	for _, reader := range []string{"never comes", "stalls", "leaves"} {
		t.Run(reader, func(t *testing.T) {
			t.Parallel()
			pipe := newPipe(t)
			s := peertest.StartSim(t, pair, "--pcap", pipe)
			if reader != "never comes" {
				file := openAndIgnore(t, pipe)
				_, err := file.Read(make([]byte, 1)) // once the bench has opened it
				peertest.Must(t, err)
				if reader == "leaves" {
					peertest.Must(t, file.Close())
				}
			}
			ping(t, s, manyPings)
			terminate(t, s.Process)
			peertest.WantText(t, s.Output(), "the output is incomplete", "lost_records=")
		})
	}
}

func TestTraceAndConsoleReadersCannotStopTheBench(t *testing.T) {
	t.Parallel()
	s := peertest.NewSim(t)
	cmd := s.Command(peertest.Smad(t), "sim", "-s", "--trace", "-vv", peertest.WriteFile(t, "pair.topo", pair))
	cmd.Stdin = strings.NewReader(strings.Repeat("Dump\n", manyPings))
	cmd.Stdout = openAndIgnore(t, newPipe(t))
	cmd.Stderr = openAndIgnore(t, newPipe(t))
	s.Process = peertest.Start(t, cmd)
	ping(t, s, manyPings)
	s.Ctl("status")
	terminate(t, s.Process)
}

func TestCaptureOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	const headerSize, recordSize = 24, 322
	capture := filepath.Join(t.TempDir(), "smps.pcap")
	s := peertest.StartSim(t, pair, "--pcap", capture)
	restore := limit(t, s, unix.RLIMIT_FSIZE, headerSize+recordSize+recordSize/2)
	ping(t, s, 2)
	restore()
	ping(t, s, 1)
	terminate(t, s.Process)
	peertest.WantText(t, s.Output(), "records are being lost", "lost_records=3")
	if got, want := fileSize(t, capture), int64(headerSize+3*recordSize); got != want {
		t.Errorf("the capture has %d bytes, want %d: three whole records", got, want)
	}
}

func TestRefusedStartHarmsNoFile(t *testing.T) {
	t.Parallel()
	running := peertest.StartSim(t, pair)
	good := peertest.WriteFile(t, "good.topo", pair+"do Dump\n")
	tests := map[string]struct {
		sim  *peertest.Sim
		args []string
	}{
		"in use":    {sim: running, args: []string{"--external=S=S", good}},
		"bad.topo":  {sim: peertest.NewSim(t), args: []string{peertest.WriteFile(t, "bad.topo", pair+"[9] x\n")}},
		"not found": {sim: peertest.NewSim(t), args: []string{"--external=nobody=S", good}},
	}
	for cause, test := range tests {
		const old = "precious"
		capture := peertest.WriteFile(t, "old.pcap", old)
		args := append([]string{peertest.Smad(t), "sim", "-s", "--pcap", capture, "-f", "new.txt"}, test.args...)
		refused := peertest.Start(t, test.sim.Command(args...))
		if refused.Wait() == nil {
			t.Fatalf("%s: the bench started", cause)
		}
		peertest.WantText(t, refused.Output(), cause)
		left, err := os.ReadDir(test.sim.Dir)
		peertest.Must(t, err)
		if fileSize(t, capture) != int64(len(old)) || len(left) > 0 {
			t.Errorf("%s: the capture has %d bytes, and %v were left", cause, fileSize(t, capture), left)
		}
	}
}
