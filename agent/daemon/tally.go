package daemon

import (
	"cmp"
	"fmt"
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
	gmpReplies *prom.Histogram // of all the classes on QP 1
	served     []attrs.Class   // on QP 1; it is set before the first request

	mu           sync.Mutex
	answers      map[answerKey]*answerSeries
	drops        map[dropKey]uint64
	traps        map[trapKey]uint64
	leases       uint64 // of M_Keys
	ccLeases     uint64
	deviceErrors uint64
}

// answerKey names a series of replies. A sender can make up any method and
// attribute, so those that the agent did not take up are left 0.
type answerKey struct {
	class     attrs.Class
	method    attrs.Method
	attribute attrs.ID
	status    attrs.Status
}

type answerSeries struct {
	name   string
	labels []string
	count  uint64
}

// dropKey names a series of MADs dropped on QP 1. A class that is not served is left 0.
type dropKey struct {
	class  attrs.Class
	reason string
}

type trapKey struct {
	trap  attrs.Trap
	event agent.ReportKind
}

func newTally() *tally {
	return &tally{
		smpReplies: newReplyHistogram(),
		gmpReplies: newReplyHistogram(),
		answers:    map[answerKey]*answerSeries{},
		drops:      map[dropKey]uint64{},
		traps:      map[trapKey]uint64{},
	}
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
	case agent.Dropped:
		key := dropKey{reason: r.Field}
		if slices.Contains(t.served, r.Class) {
			key.class = r.Class
		}
		t.drops[key]++
	case agent.LeaseExpired:
		if r.Class == attrs.ClassCongestion {
			t.ccLeases++
		} else {
			t.leases++
		}
	case agent.Failed:
		t.deviceErrors++
	case agent.TrapRaised, agent.TrapSent, agent.TrapRepressed:
		t.traps[trapKey{trap: r.Notice.Trap, event: r.Kind}]++
	}
}

func (t *tally) seriesOf(r *agent.Report) *answerSeries {
	key := answerKey{class: r.Class, status: r.Status}
	if r.Method == attrs.MethodGet || r.Method == attrs.MethodSet {
		key.method = r.Method
	}
	if r.Status == attrs.StatusOK || r.Status == attrs.StatusInvalidField {
		key.attribute = r.Attribute
	}
	series := t.answers[key]
	if series == nil {
		series = key.newSeries(r)
		t.answers[key] = series
	}
	return series
}

func (key answerKey) newSeries(r *agent.Report) *answerSeries {
	method := "other"
	if key.method != 0 {
		method = key.method.String()
	}
	attribute := "other"
	if key.attribute != 0 {
		attribute = r.AttributeName()
	}
	labels := []string{"method", method, "attribute", attribute, "status", fmt.Sprintf("0x%04x", uint16(key.status))}
	if key.class.IsSMP() {
		return &answerSeries{name: "smad_smps_total", labels: labels}
	}
	return &answerSeries{name: "smad_gmps_total", labels: append([]string{"class", key.class.String()}, labels...)}
}

func (t *tally) addTo(page *prom.Page) {
	page.Histogram("smad_reply_seconds", t.smpReplies)
	page.Histogram("smad_gmp_reply_seconds", t.gmpReplies)
	t.mu.Lock()
	defer t.mu.Unlock()
	page.Counter("smad_lease_expiries_total", t.leases)
	page.Counter("smad_cc_lease_expiries_total", t.ccLeases)
	page.Counter("smad_device_errors_total", t.deviceErrors)

	for _, series := range t.answers {
		page.Counter(series.name, series.count, series.labels...)
	}
	t.addDrops(page)
	for key, count := range t.traps {
		event := strings.TrimPrefix(key.event.String(), "trap-")
		page.Counter("smad_traps_total", count, "trap", fmt.Sprint(uint16(key.trap)), "event", event)
	}
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadMKey), "key", "m_key")
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadPKey)+t.raised(attrs.TrapSwitchBadPKey), "key", "p_key")
	page.Counter("smad_violations_total", t.raised(attrs.TrapBadQKey), "key", "q_key")
}

func (t *tally) raised(trap attrs.Trap) uint64 {
	return t.traps[trapKey{trap: trap, event: agent.TrapRaised}]
}

// dropReasons turns the agent's reasons into labels. Any other is a vendor's key.
var dropReasons = map[string]string{"PortState": "port_state", "P_Key": "p_key", "Q_Key": "q_key", "CC_Key": "cc_key"}

func (t *tally) addDrops(page *prom.Page) {
	var badCCKeys uint64
	for key, count := range t.drops {
		class := "other"
		if key.class != 0 {
			class = key.class.String()
		}
		reason := cmp.Or(dropReasons[key.reason], "class_key")
		page.Counter("smad_gmps_dropped_total", count, "class", class, "reason", reason)
		if reason == "cc_key" {
			badCCKeys += count
		}
	}
	page.Counter("smad_violations_total", badCCKeys, "key", "cc_key")
}
