package daemon

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon/internal/prom"
	"github.com/smad/smad/attrs"
)

// tally counts the agent's reports. It allocates only for a new series.
type tally struct {
	smpReplies *prom.Histogram

	mu           sync.Mutex
	answers      map[answerKey]*answerSeries
	traps        map[trapKey]uint64
	leases       uint64
	deviceErrors uint64
}

// answerKey names a series of replies. A sender can make up any method and
// attribute, so those that the agent did not take up are left 0.
type answerKey struct {
	method    attrs.Method
	attribute attrs.ID
	status    attrs.Status
}

type answerSeries struct {
	labels []string
	count  uint64
}

type trapKey struct {
	trap  attrs.Trap
	event agent.ReportKind
}

func newTally() *tally {
	return &tally{smpReplies: newReplyHistogram(), answers: map[answerKey]*answerSeries{}, traps: map[trapKey]uint64{}}
}

// newReplyHistogram returns buckets that end at every second RespTimeValue.
func newReplyHistogram() *prom.Histogram {
	const (
		shortestSeconds = 4.096e-6
		factor          = 4
		buckets         = 11
	)
	return prom.NewHistogram(shortestSeconds, factor, buckets)
}

func (t *tally) count(r *agent.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch r.Kind {
	case agent.Answered:
		t.seriesOf(r).count++
	case agent.LeaseExpired:
		t.leases++
	case agent.Failed:
		t.deviceErrors++
	case agent.TrapRaised, agent.TrapSent, agent.TrapRepressed:
		t.traps[trapKey{trap: r.Notice.Trap, event: r.Kind}]++
	}
}

func (t *tally) seriesOf(r *agent.Report) *answerSeries {
	key := answerKey{status: r.Status}
	if r.Method == attrs.MethodGet || r.Method == attrs.MethodSet {
		key.method = r.Method
	}
	if r.Status == attrs.StatusOK || r.Status == attrs.StatusInvalidField {
		key.attribute = r.Attribute
	}
	series := t.answers[key]
	if series == nil {
		series = &answerSeries{labels: key.labels(r)}
		t.answers[key] = series
	}
	return series
}

func (key answerKey) labels(r *agent.Report) []string {
	method := "other"
	if key.method != 0 {
		method = key.method.String()
	}
	attribute := "other"
	if key.attribute != 0 {
		attribute = r.AttributeName()
	}
	return []string{"method", method, "attribute", attribute, "status", fmt.Sprintf("0x%04x", uint16(key.status))}
}

func (t *tally) addTo(page *prom.Page) {
	page.Histogram("smad_reply_seconds", t.smpReplies)
	t.mu.Lock()
	defer t.mu.Unlock()
	page.Counter("smad_lease_expiries_total", t.leases)
	page.Counter("smad_device_errors_total", t.deviceErrors)

	byLabels := func(a, b *answerSeries) int { return slices.Compare(a.labels, b.labels) }
	for _, series := range slices.SortedFunc(maps.Values(t.answers), byLabels) {
		page.Counter("smad_smps_total", series.count, series.labels...)
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.traps), trapKey.compare) {
		event := strings.TrimPrefix(key.event.String(), "trap-")
		page.Counter("smad_traps_total", t.traps[key], "trap", fmt.Sprint(uint16(key.trap)), "event", event)
	}
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadMKey), "key", "m_key")
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadPKey)+t.raised(attrs.TrapSwitchBadPKey), "key", "p_key")
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadQKey), "key", "q_key")
}

func (t *tally) raised(trap attrs.Trap) uint64 {
	return t.traps[trapKey{trap: trap, event: agent.TrapRaised}]
}

func (key trapKey) compare(other trapKey) int {
	return cmp.Or(cmp.Compare(key.trap, other.trap), cmp.Compare(key.event, other.event))
}
