package speed_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
)

// onNode runs a program the way that suits the simulator: under smad exec on the
// bench, and under ibsim-run on ibsim.
func onNode(s *peertest.Sim, node string, args ...string) *exec.Cmd {
	if s.Cmd.Args[0] == "ibsim" {
		return s.Preload(node, args...)
	}
	return s.Exec(node, args...)
}

func buildUmadClient(b *testing.B) string {
	peertest.Need(b, "gcc")
	client := filepath.Join(b.TempDir(), "umad_client")
	out, err := exec.Command("gcc", "-O2", "-Wall", "-Wextra", "-Werror", "-o", client, "testdata/umad_client.c", "-libumad").CombinedOutput()
	if err != nil {
		b.Fatalf("gcc: %v\n%s", err, out)
	}
	return client
}

// BenchmarkExecSMPs keeps requests in flight through libibumad.
func BenchmarkExecSMPs(b *testing.B) {
	const milliseconds = "300"
	client := buildUmadClient(b)
	file := fatTree(b, 8, 2)
	for _, inFlight := range []string{"1", "4"} {
		b.Run(fmt.Sprint(inFlight, "-in-flight"), func(b *testing.B) {
			compare(b, 15, func(start simulator) figures {
				s := start(b, file)
				defer s.Kill()
				out, err := onNode(s, "H0", client, inFlight, milliseconds).Output()
				peertest.Must(b, err)
				rate, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
				peertest.Must(b, err)
				return figures{"SMP/s": rate}
			})
		})
	}
}

// BenchmarkExecSweep times opensm from its start to its exit after one sweep.
func BenchmarkExecSweep(b *testing.B) {
	file := fatTree(b, 16, 3)
	compare(b, 5, func(start simulator) figures {
		s := start(b, file)
		defer s.Kill()
		launch := func(args ...string) *exec.Cmd { return onNode(s, "H0", args...) }
		began := time.Now()
		sm := s.OpenSMUnder(launch, "H0", "force_log_flush FALSE", "--once")
		peertest.Must(b, sm.Wait())
		wall := time.Since(began).Seconds()
		sm.WaitUp()
		return figures{"wall-s": wall}
	})
}
