package speed_test

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
)

// timeAll returns the seconds that the commands take, one after the other. Their
// output is thrown away.
func timeAll(b *testing.B, commands ...*exec.Cmd) float64 {
	began := time.Now()
	for _, cmd := range commands {
		peertest.Must(b, cmd.Run())
	}
	return time.Since(began).Seconds()
}

// localPort is a target that is checked in a millisecond, so the rest is discovery.
const localPort = "0"

// BenchmarkClients times smad's discovery and snapshot beside the stock tools, on
// one bench and by the same way in. opensm sets MulticastFDBTop only in its second
// sweep. Until then all of each multicast table counts, and a snapshot must read it.
func BenchmarkClients(b *testing.B) {
	b.Run("one-sweep", func(b *testing.B) {
		s := smad(b, fatTree(b, 24, 3))
		peertest.Must(b, s.OpenSM("H0", "force_log_flush FALSE", "--once").Wait())
		compareClients(b, s)
	})
	b.Run("two-sweeps", func(b *testing.B) {
		s := smad(b, fatTree(b, 24, 3))
		sm := s.OpenSM("H0", "sweep_interval 0").WaitUp()
		sm.Signal(syscall.SIGHUP)
		sm.WaitLog("SUBNET UP", 2)
		sm.Signal(syscall.SIGTERM)
		peertest.Must(b, sm.Wait())
		compareClients(b, s)
	})
}

func compareClients(b *testing.B, s *peertest.Sim) {
	const rounds = 3
	type way struct {
		ours  func(args ...string) *exec.Cmd
		stock func(tool string) *exec.Cmd
	}
	ways := map[string]way{
		"ibsim": {
			ours: func(args ...string) *exec.Cmd {
				return s.Command(append([]string{peertest.Smad(b), args[0], "--ibsim"}, args[1:]...)...)
			},
			stock: func(tool string) *exec.Cmd { return s.Preload("H0", tool) },
		},
		"umad": {
			ours:  func(args ...string) *exec.Cmd { return s.Exec("H0", append([]string{peertest.Smad(b)}, args...)...) },
			stock: func(tool string) *exec.Cmd { return s.Exec("H0", tool) },
		},
	}
	for name, by := range ways {
		b.Run(name, func(b *testing.B) {
			samples := map[string][]float64{}
			add := func(unit string, commands ...*exec.Cmd) {
				samples[unit] = append(samples[unit], timeAll(b, commands...))
			}
			for range rounds {
				add("discovery-s", by.ours("check", localPort))
				add("ibnetdiscover-s", by.stock("ibnetdiscover"))
				add("snapshot-s", by.ours("snapshot", "-o", "copy.fabric"))
				add("ibnetdiscover+dump_fts-s", by.stock("ibnetdiscover"), by.stock("dump_fts"))
			}
			b.ReportMetric(0, "ns/op")
			for unit, values := range samples {
				b.ReportMetric(median(values), unit)
			}
		})
	}
}

// BenchmarkClientScale shows the cost of a port as the fabric fills the LID space.
func BenchmarkClientScale(b *testing.B) {
	for _, radix := range []int{24, 56} {
		b.Run(fmt.Sprint("radix", radix), func(b *testing.B) {
			s := smad(b, fatTree(b, radix, 3))
			switches := radix * radix * 5 / 4
			ports := radix*radix*radix/4 + switches*radix
			b.ReportMetric(0, "ns/op")

			walk := s.Command(peertest.Smad(b), "check", "--ibsim", localPort)
			seconds := timeAll(b, walk)
			b.ReportMetric(seconds*1e6/float64(ports), "discovery-us/port")
			b.ReportMetric(peakKB(walk)/float64(ports), "discovery-kB/port")

			// A switch has an SL-to-VL table for each pair of its ports, and a request for each.
			snapshot := s.Command(peertest.Smad(b), "snapshot", "--ibsim", "-o", "copy.fabric")
			seconds = timeAll(b, snapshot)
			b.ReportMetric(seconds, "snapshot-s")
			b.ReportMetric(seconds*1e6/float64(switches*radix*(radix+1)), "snapshot-us/port-pair")
			b.ReportMetric(peakKB(snapshot)/float64(ports), "snapshot-kB/port")
		})
	}
}

func peakKB(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}
