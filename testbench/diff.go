package testbench

import (
	"bufio"
	"log/slog"
	"os"

	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/internal/diff"
	"github.com/smad/smad/testbench/result"
)

// DiffOptions adjusts [Diff].
type DiffOptions struct {
	// AllRoutes lists every route that changed, not only each switch's first few.
	AllRoutes bool
}

// Diff says what changed from one file's fabric to another's, in nodes, cables,
// rates, LIDs and routes. Each is a saved fabric, a snapshot or a topology.
func Diff(before, after string, options DiffOptions) (*result.Diff, error) {
	old, err := readAsSaved(before)
	if err != nil {
		return nil, err
	}
	now, err := readAsSaved(after)
	if err != nil {
		return nil, err
	}
	return diff.Compare(old, now, options.AllRoutes), nil
}

// readAsSaved reads any file that Load does. It runs none of a topology's commands.
func readAsSaved(path string) (*saved.Fabric, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	r := bufio.NewReader(file)
	if saved.Detect(r) {
		return saved.Read(path, r)
	}
	f, _, err := readFabric(path, r, Options{AllowDuplicateGUIDs: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	return f.Save(false)
}

// ReadFabric implements console.Bench.
func (*service) ReadFabric(path string) (*saved.Fabric, error) { return readAsSaved(path) }
