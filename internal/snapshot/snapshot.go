// Package snapshot copies a surveyed fabric into the format of the bench's Save.
// It only reads, stores no M_Key, and marks what it could not read as unknown.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/survey"
)

const (
	// nodesAtOnce bounds the tables that are held before equal ones are merged.
	nodesAtOnce = 16
	// maxTableBytes bounds those that are kept. A fat tree of 47,824 nodes has 200 MB.
	maxTableBytes = 1 << 30
	// maxGaps is how many gaps are described. The rest are only counted.
	maxGaps = 20
)

// Snapshot is a copy of a fabric.
type Snapshot struct {
	*saved.Fabric
	// Gaps describes the first requests that got no good reply, of GapCount.
	Gaps     []string
	GapCount int
}

// node is a surveyed node and its copy.
type node struct {
	*survey.Node
	copy   *saved.Node
	tables []*table
}

type reader struct {
	*survey.Asker
	fabric     *survey.Fabric
	snapshot   *Snapshot
	tableBytes int
}

// Take reads the tables and counters of every node. It calls progress with the
// number of nodes that are done.
func Take(ctx context.Context, client *madclient.Client, fabric *survey.Fabric, progress func(done int)) (*Snapshot, error) {
	if fabric.OmniPath {
		return nil, errors.New("only an InfiniBand fabric can be copied, and this is Omni-Path")
	}
	r := &reader{
		Asker:    survey.NewAsker(client),
		fabric:   fabric,
		snapshot: &Snapshot{Fabric: &saved.Fabric{}},
	}
	for surveyed := range slices.Chunk(fabric.Nodes, nodesAtOnce) {
		var nodes []*node
		for _, n := range surveyed {
			nodes = append(nodes, r.addNode(n))
		}
		if err := r.readSettings(ctx, nodes); err != nil {
			return nil, err
		}
		if err := r.readCounters(ctx, nodes); err != nil {
			return nil, err
		}
		progress(len(r.snapshot.Nodes))
	}
	return r.snapshot, nil
}

func (r *reader) readSettings(ctx context.Context, nodes []*node) error {
	hasRoom := r.tableBytes < maxTableBytes
	err := survey.AskInTurn(ctx, r.Asker, nodes, func(n *node, ask func(survey.Question)) {
		r.askOptionalSettings(n, ask)
		if hasRoom {
			r.askTables(n, ask)
		} else {
			r.noteGap(n.Node, fmt.Errorf("the fabric has more than %d MiB of tables", maxTableBytes>>20))
		}
	})
	for _, n := range nodes {
		r.tableBytes += n.keepTables()
	}
	return err
}

func (r *reader) noteGap(n *survey.Node, gap error) {
	r.snapshot.GapCount++
	if len(r.snapshot.Gaps) < maxGaps {
		r.snapshot.Gaps = append(r.snapshot.Gaps, fmt.Sprintf("%v: %v", n, gap))
	}
}

// question is a survey.Question whose failure is a gap.
func (r *reader) question(n *node, request madclient.Request, answered func([]byte)) survey.Question {
	return survey.Question{
		Node:     n.Node,
		Request:  request,
		Answered: answered,
		Failed:   func(f *survey.Failure) { r.noteGap(n.Node, f) },
	}
}
