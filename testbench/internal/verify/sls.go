package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/result"
)

const (
	// The SA is asked for each path by itself: manyPaths take seconds.
	manyPaths = 1 << 17
	maxPaths  = 1 << 24

	noPath = 0xff // in place of an SL
)

// pathSLs has the SL of each path between hosts.
type pathSLs struct {
	source  result.SLSource
	uniform uint8             // every path's, if byHost is nil
	byHost  map[*port][]uint8 // from a host, by column
	columns map[attrs.LID]int
	noPath  int64
}

func (s *pathSLs) isUniform() bool { return s.byHost == nil }

func (s *pathSLs) of(from *port, to attrs.LID) (sl uint8, hasPath bool) {
	if s.isUniform() {
		return s.uniform, true
	}
	row := s.byHost[from]
	if row == nil {
		return 0, false
	}
	sl = row[s.columns[to]]
	return sl, sl != noPath
}

func findSLs(ctx context.Context, s *subnet, options Options) (*pathSLs, error) {
	if options.SL != nil {
		return &pathSLs{source: result.SLStated, uniform: *options.SL}, nil
	}
	assumed := &pathSLs{source: result.SLAssumed}
	if s.sa == nil {
		return assumed, nil
	}
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(p *port) bool { return p.lid == 0 })
	sls := &pathSLs{source: result.SLFromSA, byHost: map[*port][]uint8{}, columns: map[attrs.LID]int{}}
	var lids []attrs.LID
	for _, host := range hosts {
		for lid := range host.lids {
			sls.columns[lid] = len(lids)
			lids = append(lids, lid)
		}
	}
	paths := int64(len(hosts)) * int64(len(lids))
	if paths > maxPaths {
		return nil, fmt.Errorf("%d paths are too many to ask the SA for: state the SL, as in sl=0", paths)
	}
	if paths > manyPaths && options.Slow != nil {
		options.Slow(paths)
	}

	client := newSAClient(s.sa)
	defer client.close()
	for _, from := range hosts {
		row, err := client.askSLs(ctx, from.lid, lids)
		if errors.Is(err, errNoSA) {
			return assumed, nil
		}
		if err != nil {
			return nil, fmt.Errorf("asking the SA at %v for the paths from %v: %w", s.manager, from, err)
		}
		sls.addRow(from, row)
	}
	return sls, nil
}

func (s *pathSLs) addRow(from *port, row []uint8) {
	s.byHost[from] = row
	for _, sl := range row {
		if sl == noPath {
			s.noPath++
		}
	}
	// A path to the host itself is no route.
	for lid := range from.lids {
		if row[s.columns[lid]] == noPath {
			s.noPath--
		}
	}
}
