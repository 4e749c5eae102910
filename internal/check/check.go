// Package check tests anyone's subnet management agent from outside. Its
// expectations come from other public implementations, which each check names,
// and never from package agent.
package check

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// check is one rule. Its function returns nil for a pass and otherwise a *verdict.
// Any other error ends the run.
type check struct {
	name   string // never changes
	rule   string
	source string
	// applies picks the agents that the rule is for. If it is nil, it is for all.
	applies func(*subject) bool
	// One of these is set. The second is called for each port that the agent serves.
	run       func(*subject) error
	runOnPort func(*subject, *survey.Port) error
}

var readingChecks = slices.Concat(
	nodeChecks,
	portChecks,
	tableChecks,
	capabilityChecks,
	statusChecks,
	replyChecks,
	performanceChecks,
)

// Read runs the checks that only read on these end ports' agents, several at
// once. It calls progress with the number that are done.
func Read(ctx context.Context, client *madclient.Client, fabric *survey.Fabric, targets []*survey.Port, progress func(done int)) (*Report, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	report := newReport(len(targets))
	report.addChecks(readingChecks)

	next := make(chan int)
	var workers sync.WaitGroup
	for range client.Options().Outstanding {
		workers.Go(func() {
			for i := range next {
				s := newSubject(ctx, client, fabric, targets[i])
				if err := s.runAll(readingChecks, report.recorder(i, s)); err != nil {
					abort(err)
				}
			}
		})
	}
	for i := 0; i < len(targets) && ctx.Err() == nil; i++ {
		next <- i
		progress(i)
	}
	close(next)
	workers.Wait()
	report.finish()
	return report, context.Cause(ctx)
}

// recorder takes the outcome of one check, or of one check on one port. A nil
// verdict is a pass.
type recorder func(c *check, port *survey.Port, v *verdict)

func (s *subject) runAll(checks []check, record recorder) error {
	for i := range checks {
		if err := s.runOne(&checks[i], record); err != nil {
			return err
		}
	}
	return nil
}

func (s *subject) runOne(c *check, record recorder) error {
	if c.applies != nil && !c.applies(s) {
		return nil
	}
	settle := func(port *survey.Port, err error) error {
		v, isVerdict := errors.AsType[*verdict](err)
		if err != nil && !isVerdict {
			return err
		}
		if v != notApplicable {
			record(c, port, v)
		}
		return nil
	}
	if c.run != nil {
		return settle(nil, c.run(s))
	}
	for _, port := range s.ports() {
		if err := settle(port, c.runOnPort(s, port)); err != nil {
			return err
		}
	}
	return nil
}
