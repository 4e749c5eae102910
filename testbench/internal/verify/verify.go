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
)

func (c Checks) has(check Checks) bool { return c&check != 0 }

// Options says what to judge.
type Options struct {
	Checks Checks
	// SL, if not nil, is every path's, and the SA is not asked.
	SL *uint8
	// Slow, if not nil, is told before the SA is asked for very many paths.
	Slow func(paths int64)
}

// Run judges a fabric. Call it without the fabric's lock. The only error is ctx's.
func Run(ctx context.Context, f *fabric.Fabric, options Options) (*result.Verify, error) {
	report := new(result.Verify)
	var subnets []*subnet
	f.Do(func() { subnets, report.CutOff = copyFabric(f, options.Checks) })

	var verdicts []result.Verdict
	if options.Checks.has(LIDs) {
		report.LIDs = checkLIDs(subnets)
		verdicts = append(verdicts, report.LIDs.Verdict)
	}
	if options.Checks.has(Unicast) {
		report.Unicast = checkUnicast(ctx, subnets)
		verdicts = append(verdicts, report.Unicast.Verdict)
	}
	if options.Checks.has(CreditLoops) {
		report.CreditLoops = checkCreditLoops(ctx, subnets, options)
		verdicts = append(verdicts, report.CreditLoops.Verdict)
	}
	if options.Checks.has(Multicast) {
		report.Multicast = checkMulticast(ctx, subnets)
		verdicts = append(verdicts, report.Multicast.Verdict)
	}
	if options.Checks.has(Partitions) {
		report.Partitions = checkPartitions(ctx, subnets)
		verdicts = append(verdicts, report.Partitions.Verdict)
	}
	// An interrupted check has stopped early, so its verdict means nothing.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	report.OK = !slices.ContainsFunc(verdicts, func(v result.Verdict) bool { return !v.OK })
	return report, nil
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
