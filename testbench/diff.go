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
// rates, LIDs and routes. Each is a saved fabric, a snapshot or a topology, of
// which the last says nothing of a manager's work.
func Diff(before, after string, options DiffOptions) (*result.Diff, error) {
	old, oldIsTopology, err := readAsSaved(before)
	if err != nil {
		return nil, err
	}
	now, nowIsTopology, err := readAsSaved(after)
	if err != nil {
		return nil, err
	}
	if oldIsTopology && !nowIsTopology {
		forgetManagersWork(old)
	}
	if nowIsTopology && !oldIsTopology {
		forgetManagersWork(now)
	}
	return diff.Compare(old, now, options.AllRoutes), nil
}

// readAsSaved reads any file that Load does. It runs none of a topology's commands.
func readAsSaved(path string) (_ *saved.Fabric, isTopology bool, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	r := bufio.NewReader(file)
	if saved.Detect(r) {
		read, err := saved.Read(path, r)
		return read, false, err
	}
	f, _, err := readFabric(path, r, Options{AllowDuplicateGUIDs: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, true, err
	}
	built, err := f.Save(false)
	return built, true, err
}

// forgetManagersWork marks as unknown what a topology cannot say. Otherwise every
// port and switch of a running fabric would differ from its plan.
func forgetManagersWork(f *saved.Fabric) {
	for _, n := range f.Nodes {
		n.Tables = nil
		for i := range n.Ports {
			p := &n.Ports[i]
			p.Unknown = append(p.Unknown, "State")
			if p.State.LID == 0 {
				p.Unknown = append(p.Unknown, "LID")
			}
		}
	}
}

// ReadFabric implements console.Bench.
func (*service) ReadFabric(path string) (*saved.Fabric, error) {
	f, isTopology, err := readAsSaved(path)
	if err == nil && isTopology {
		forgetManagersWork(f)
	}
	return f, err
}
