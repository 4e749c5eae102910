// Package speed_test measures the bench beside Debian's ibsim. Each benchmark
// runs the two in turn, several times, and reports the medians and their ratio.
package speed_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// simulator starts one of the two on a topology file, and returns when it serves.
type simulator func(b *testing.B, file string) *peertest.Sim

func launch(b *testing.B, args ...string) *peertest.Sim {
	s := peertest.NewSim(b)
	cmd := s.Command(args...)
	cmd.Stderr, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0) // ibsim warns of every plain port line
	s.Process = peertest.Start(b, cmd)
	c := s.NewClient(b)
	if err := c.Connect("", false); err != nil {
		b.Fatal(err)
	}
	if _, err := c.Call(peertest.ControlDisconnect, nil); err != nil {
		b.Fatal(err)
	}
	return s
}

func smad(b *testing.B, file string) *peertest.Sim {
	return launch(b, peertest.Smad(b), "sim", "-s", "-n", file)
}

// ibsim gets tables just large enough for the file.
func ibsim(b *testing.B, file string) *peertest.Sim {
	peertest.Need(b, "ibsim")
	text, _ := os.ReadFile(file)
	switches := strings.Count(string(text), "Switch")
	nodes := switches + strings.Count(string(text), "Hca")
	ports := switches + strings.Count(string(text), "\n[")
	return launch(b, "ibsim", "-s", "-n", "-L", "49152", "-N", fmt.Sprint(nodes), "-S", fmt.Sprint(switches), "-P", fmt.Sprint(ports), file)
}

// figures maps a unit to a measurement.
type figures map[string]float64

func compare(b *testing.B, rounds int, measure func(simulator) figures) {
	peertest.Smad(b) // built before any clock starts
	samples := map[string][2][]float64{}
	for range rounds {
		for i, start := range []simulator{smad, ibsim} {
			for unit, value := range measure(start) {
				pair := samples[unit]
				pair[i] = append(pair[i], value)
				samples[unit] = pair
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, pair := range samples {
		b.ReportMetric(median(pair[0]), unit+"-smad")
		b.ReportMetric(median(pair[1]), unit+"-ibsim")
		b.ReportMetric(median(pair[0])/median(pair[1]), unit+"-ratio")
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func fatTree(b *testing.B, radix, levels int) string {
	return peertest.WriteFile(b, "tree.topo", peertest.FatTree(radix, levels))
}

func BenchmarkLoad(b *testing.B) {
	file := fatTree(b, 36, 3)
	compare(b, 3, func(start simulator) figures {
		began := time.Now()
		s := start(b, file)
		defer s.Kill()
		return figures{"s": time.Since(began).Seconds()}
	})
}

func BenchmarkSweep(b *testing.B) {
	file := fatTree(b, 24, 3)
	compare(b, 9, func(start simulator) figures {
		s := start(b, file)
		defer s.Kill()
		loading := s.CPUTime()
		began := time.Now()
		sm := s.OpenSM("H0", "force_log_flush FALSE", "--once")
		if err := sm.Wait(); err != nil {
			b.Fatal(err)
		}
		wall := time.Since(began).Seconds()
		sm.WaitUp()
		return figures{"wall-s": wall, "cpu-s": (s.CPUTime() - loading).Seconds(), "MB": s.Memory("VmHWM") / (1 << 20)}
	})
}

// BenchmarkScale shows the cost of a node as the fabric fills the LID space.
func BenchmarkScale(b *testing.B) {
	for _, radix := range []int{36, 56} {
		b.Run(fmt.Sprint("radix", radix), func(b *testing.B) {
			file := fatTree(b, radix, 3)
			nodes := radix*radix*radix/4 + radix*radix*5/4
			peertest.Smad(b)
			began := time.Now()
			s := smad(b, file)
			b.ReportMetric(float64(time.Since(began).Microseconds())/float64(nodes), "load-us/node")
			began = time.Now()
			out, err := s.Preload("H0", "ibnetdiscover").Output() // which takes minutes: its own cost is quadratic
			if found := strings.Count(string(out), "\nsysimgguid="); err != nil || found != nodes {
				b.Fatalf("ibnetdiscover found %d of %d nodes (%v)", found, nodes, err)
			}
			b.ReportMetric(time.Since(began).Seconds(), "ibnetdiscover-s")
			b.ReportMetric(s.CPUTime().Seconds(), "bench-cpu-s")
			b.ReportMetric(s.Memory("VmHWM")/1024/float64(nodes), "kB/node")
			b.ReportMetric(0, "ns/op")
		})
	}
}
