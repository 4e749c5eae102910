// Package verify judges the tables that a subnet manager has written. It copies
// them under the fabric's lock, and judges the copy while the fabric goes on.
package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

// Checks is a set of checks.
type Checks uint8

// The checks.
const (
	LIDs Checks = 1 << iota
	Unicast
	CreditLoops
	Multicast
	Partitions

	All = LIDs | Unicast | CreditLoops | Multicast | Partitions

	needRoutes = Unicast | CreditLoops | Partitions
)

func (c Checks) has(check Checks) bool { return c&check != 0 }

// Options says what to judge.
type Options struct {
	Checks Checks
	// SL, if not nil, is every path's, and the SA is not asked.
	SL *uint8
	// StopAtFailure leaves out the checks that would follow one that has failed.
	StopAtFailure bool
	// Slow, if not nil, is told before the SA is asked for very many paths.
	Slow func(paths int64)
}

// Run judges a fabric. Call it without the fabric's lock. The only error is ctx's.
func Run(ctx context.Context, f *fabric.Fabric, options Options) (*result.Verify, error) {
	var copied *fabricCopy
	f.Do(func() { copied = copyFabric(f, options.Checks) })
	report := judge(ctx, copied, options)
	// An interrupted check has stopped early, so its verdict means nothing.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return report, nil
}

func judge(ctx context.Context, copied *fabricCopy, options Options) *result.Verify {
	report := &result.Verify{OK: true, CutOff: copied.cutOff, OpenEnds: copied.openEnds}
	subnets := copied.subnets
	isDue := func(checks Checks) bool { return options.Checks.has(checks) && (report.OK || !options.StopAtFailure) }
	if isDue(LIDs) {
		report.LIDs = checkLIDs(subnets)
		report.OK = report.OK && report.LIDs.OK
	}
	var routes *result.Unicast
	if isDue(needRoutes) {
		routes = checkUnicast(ctx, copied)
		report.OK = report.OK && routes.OK
	}
	if isDue(Multicast) {
		report.Multicast = checkMulticast(ctx, subnets)
		report.OK = report.OK && report.Multicast.OK
	}
	if isDue(Partitions) {
		report.Partitions = checkPartitions(ctx, subnets, routes)
		report.OK = report.OK && report.Partitions.OK
	}
	if isDue(CreditLoops) { // last, since it may ask the SA
		report.CreditLoops = checkCreditLoops(ctx, subnets, routes, options)
		report.OK = report.OK && report.CreditLoops.OK
	}
	if options.Checks.has(Unicast) {
		report.Unicast = routes
	}
	return report
}

const maxFindings = 1000

// fault is what is wrong, and where. Many routes may meet the same one.
type fault struct {
	kind result.FindingKind
	at   *port
}

// findings keeps one witness of each fault.
type findings struct {
	list  []result.Finding
	index map[fault]int // in list, or -1 if it did not fit
}

// add counts routes against a fault. witness is called only if the fault is new.
func (f *findings) add(what fault, routes int64, witness func() result.Finding) {
	if i, known := f.index[what]; known {
		if i >= 0 {
			f.list[i].Routes += routes
		}
		return
	}
	if f.index == nil {
		f.index = map[fault]int{}
	}
	if len(f.list) == maxFindings {
		f.index[what] = -1
		return
	}
	finding := witness()
	finding.Kind = what.kind
	finding.At = what.at.name
	finding.Routes = routes
	f.index[what] = len(f.list)
	f.list = append(f.list, finding)
}

// addText adds a fault that is not one of routes.
func (f *findings) addText(what fault, text string) {
	f.add(what, 0, func() result.Finding { return result.Finding{Text: text} })
}

// verdict lists first the faults that break the most routes.
func (f *findings) verdict() result.Verdict {
	slices.SortStableFunc(f.list, func(a, b result.Finding) int { return cmp.Compare(b.Routes, a.Routes) })
	return result.Verdict{OK: len(f.list) == 0, Findings: f.list, Omitted: len(f.index) - len(f.list)}
}
