package check

import (
	"cmp"
	"slices"
	"sync"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// maxFindings is how many warnings and how many failures of one check are kept.
// The rest are only counted.
const maxFindings = 1000

// Report is the result of a run, from which its text, JSON and JUnit are made.
type Report struct {
	Agents int      `json:"agents"`
	Checks []*Tally `json:"checks"`

	mu     sync.Mutex
	byName map[string]*Tally
}

// Tally is how one check went, over every agent or port that it applies to.
type Tally struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"` // the worst; Skip only if nothing was tested
	Rule    string  `json:"rule"`
	Source  string  `json:"source"`

	Passed  int `json:"passed"`
	Warned  int `json:"warned"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`

	Findings    []Finding      `json:"findings,omitempty"`
	SkipReasons map[string]int `json:"skip_reasons,omitempty"`
}

// Finding is a warning or a failure.
type Finding struct {
	Outcome     Outcome         `json:"outcome"`
	Node        attrs.GUID      `json:"node"`
	Description string          `json:"description"`
	Route       madclient.Route `json:"route"`
	Port        attrs.PortNum   `json:"port"`
	Request     string          `json:"request"`
	Expected    string          `json:"expected"`
	Got         string          `json:"got"`

	agent int // for the order
}

func newReport(agents int) *Report {
	return &Report{Agents: agents, byName: map[string]*Tally{}}
}

func (r *Report) addChecks(checks []check) {
	for _, c := range checks {
		r.byName[c.name] = &Tally{Name: c.name, Rule: c.rule, Source: c.source, SkipReasons: map[string]int{}}
		r.Checks = append(r.Checks, r.byName[c.name])
	}
}

func (r *Report) recorder(agent int, s *subject) recorder {
	return func(c *check, port *survey.Port, v *verdict) {
		r.mu.Lock()
		defer r.mu.Unlock()
		tally := r.byName[c.name]
		if !tally.count(v) {
			return
		}
		tally.Findings = append(tally.Findings, Finding{
			Outcome:     v.outcome,
			Node:        s.node.State.GUID,
			Description: s.node.State.Description.String(),
			Route:       s.route,
			Port:        cmp.Or(port, s.end).Number,
			Request:     v.request,
			Expected:    v.expected,
			Got:         v.got,
			agent:       agent,
		})
	}
}

// count adds a verdict, and reports whether it is to be kept as a finding.
func (t *Tally) count(v *verdict) bool {
	switch {
	case v == nil:
		t.Passed++
	case v.outcome == Skip:
		t.Skipped++
		t.SkipReasons[v.reason]++
	case v.outcome == Warn:
		t.Warned++
		return t.Warned <= maxFindings
	default:
		t.Failed++
		return t.Failed <= maxFindings
	}
	return false
}

// finish drops the checks that applied to nothing, and puts failures before warnings.
func (r *Report) finish() {
	r.Checks = slices.DeleteFunc(r.Checks, func(t *Tally) bool { return t.Passed+t.Warned+t.Failed+t.Skipped == 0 })
	for _, t := range r.Checks {
		switch {
		case t.Failed > 0:
			t.Outcome = Fail
		case t.Warned > 0:
			t.Outcome = Warn
		case t.Passed > 0:
			t.Outcome = Pass
		default:
			t.Outcome = Skip
		}
		slices.SortStableFunc(t.Findings, func(a, b Finding) int {
			return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.agent, b.agent))
		})
	}
}

// Count returns how many checks had an outcome.
func (r *Report) Count(outcome Outcome) int {
	count := 0
	for _, t := range r.Checks {
		if t.Outcome == outcome {
			count++
		}
	}
	return count
}
