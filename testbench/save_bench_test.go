package testbench_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// BenchmarkSavedFabric saves, loads and compares a routed fat tree of 4,176 nodes.
func BenchmarkSavedFabric(b *testing.B) {
	bench, err := testbench.New(peertest.FatTree(24, 3), testbench.Options{})
	peertest.Must(b, err)
	defer bench.Close()
	host, err := bench.Attach("")
	peertest.Must(b, err)
	peertest.Must(b, host.BringUp())
	path := filepath.Join(b.TempDir(), "fabric")
	peertest.Must(b, bench.Run("Save "+path, nil))

	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			peertest.Must(b, bench.Run("Save "+path, nil))
		}
		info, err := os.Stat(path)
		peertest.Must(b, err)
		b.ReportMetric(float64(info.Size())/(1<<20), "MB")
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			twin, err := testbench.Load(path, testbench.Options{})
			peertest.Must(b, err)
			twin.Close()
		}
	})
	b.Run("diff", func(b *testing.B) {
		for b.Loop() {
			_, err := testbench.Diff(path, path, testbench.DiffOptions{})
			peertest.Must(b, err)
		}
	})
}
