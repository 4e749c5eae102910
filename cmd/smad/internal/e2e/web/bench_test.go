package web_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/topo"
)

// reportWithin shows a figure in place of the time, and fails above its budget.
func reportWithin(b *testing.B, value, budget float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
	if value > budget {
		b.Errorf("%g %s is over the budget of %g", value, unit, budget)
	}
}

func hugeTree(b *testing.B) string { return generate(b, "fattree 36 3", topo.Options{Rate: "4xNDR"}) }

// BenchmarkPageOpens times a page from its request to the first frame with the map.
func BenchmarkPageOpens(b *testing.B) {
	first := startBrowser(b)
	measure := func(b *testing.B, topology string, budget time.Duration) {
		_, address := startBench(b, topology)
		tab := first.newTab(b)
		_, small := startBench(b, peertest.FatTree(2, 2))
		tab.open(small) // so that the browser's own start is not counted
		var slowest float64
		for b.Loop() {
			tab.open(address)
			slowest = max(slowest, evaluate[float64](tab, nextFrames+`.then(() => performance.now())`))
		}
		tab.screenshot(filepath.Base(b.Name()))
		reportWithin(b, slowest, float64(budget.Milliseconds()), "ms-until-usable")
	}
	b.Run("ndr-622", func(b *testing.B) {
		dump, err := os.ReadFile(filepath.Join(dumpsFolder(), "ndr-622.topo"))
		if err != nil {
			b.Skip("set SMAD_DUMPS to a folder with ndr-622.topo")
		}
		measure(b, string(dump), time.Second)
	})
	b.Run("fattree 36 3", func(b *testing.B) { measure(b, hugeTree(b), 3*time.Second) })
}

// watchStalls keeps the longest time for which the page could not have answered a key.
const watchStalls = `
	globalThis.longestStall = 0;
	new PerformanceObserver((tasks) => {
		for (const task of tasks.getEntries()) longestStall = Math.max(longestStall, task.duration);
	}).observe({ type: "longtask" });
	true`

// timeSweep returns how long opensm takes to bring a fabric up and exit.
func timeSweep(b *testing.B, s *peertest.Sim) float64 {
	start := time.Now()
	manager := s.OpenSM("H0", patientManager, "--once", "--routing_engine", "ftree")
	for manager.Running() {
		time.Sleep(10 * time.Millisecond) // Wait has too little patience for this size
	}
	peertest.WantText(b, manager.Log(), "SUBNET UP")
	return time.Since(start).Seconds()
}

// BenchmarkSweepUnderAPage times opensm's first sweep of 13,284 nodes with no
// page, with an open one, and with a client that has stopped reading.
func BenchmarkSweepUnderAPage(b *testing.B) {
	topology := hugeTree(b)
	var alone, watched, stalled, longestStall, stalledMemory float64
	for b.Loop() {
		s, _ := startBench(b, topology)
		alone += timeSweep(b, s)
		memoryAlone := s.Memory("VmHWM")
		s.Kill()

		s, address := startBench(b, topology)
		openStream(b, address)
		stalled += timeSweep(b, s)
		stalledMemory = max(stalledMemory, s.Memory("VmHWM")-memoryAlone)
		s.Kill()

		s, address = startBench(b, topology)
		tab := startBrowser(b)
		tab.open(address)
		evaluate[bool](tab, nextFrames)
		evaluate[bool](tab, watchStalls)
		watched += timeSweep(b, s)
		tab.sees(".summary", "All links are Active")
		longestStall = max(longestStall, evaluate[float64](tab, "longestStall"))
		tab.screenshot("huge")
		tab.open(address + "#tab=routes&from=H0&to=H9000&node=L500")
		tab.sees(".panel", "in 6 hops")
		tab.screenshot("huge-route")
		s.Kill()
	}
	const megabyte = 1 << 20
	b.ReportMetric(alone/float64(b.N), "s-sweep-alone")
	b.ReportMetric(stalled/alone, "x-with-stalled-page")
	b.ReportMetric(longestStall, "ms-longest-stall")
	b.ReportMetric(stalledMemory/megabyte, "MB-for-stalled-page")
	b.Logf("sweeps took %.1f s alone, %.1f s with a stalled page and %.1f s with an open one", alone, stalled, watched)
	reportWithin(b, watched/alone, 1.1, "x-with-open-page")
}
