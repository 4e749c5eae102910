package remote

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
)

func TestTheLibrarySleepsWhileItHasNoDescriptor(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	pid := probe.Cmd.Process.Pid
	var limit unix.Rlimit
	peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &limit))
	const standardStreams = 3
	peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: standardStreams, Max: limit.Max}, nil))

	// The connection has woken the probe by the time that Dial returns.
	waiting, err := net.Dial("unixpacket", path)
	peertest.Must(t, err)
	peertest.Eventually(t, "the probe to sleep", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		peertest.Must(t, err)
		return strings.Contains(string(status), "S (sleeping)")
	})

	peertest.Must(t, waiting.Close())
	peertest.Must(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &limit, nil))
	_, err = open(t, path, longTimeout).Port(1)
	peertest.Must(t, err)
}
