package daemon

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// listenAddress is a port, which is on loopback unless an address comes with it.
type listenAddress struct{ address string }

func (l *listenAddress) UnmarshalText(text []byte) error {
	l.address = strings.TrimPrefix(string(text), ":")
	if !strings.Contains(l.address, ":") {
		l.address = "127.0.0.1:" + l.address
	}
	if _, err := netip.ParseAddrPort(strings.Replace(l.address, "localhost:", "127.0.0.1:", 1)); err != nil {
		return isNot(text, `a port, or an IP address and a port such as "0.0.0.0:9316"`)
	}
	return nil
}

// tally counts the agent's reports. Each series is looked up once and then kept,
// since building its name allocates.
type tally struct {
	set            *metrics.Set
	leases, errors *metrics.Counter
	answers        map[answer]*metrics.Counter
	notices        map[notice]*metrics.Counter
	violations     map[attrs.Trap]*metrics.Counter
}

type answer struct {
	method    attrs.Method
	attribute attrs.ID
	status    attrs.Status
}

type notice struct {
	kind agent.ReportKind
	trap attrs.Trap
}

// serveMetrics listens until b is closed, and puts a stopwatch on b's transport.
func serveMetrics(address string, b *backEnd) (*tally, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	t := newTally(b.metrics)
	// The buckets end at every second RespTimeValue.
	b.transport = &stopwatch{Transport: b.transport, replies: t.set.NewPrometheusHistogramExt("smad_reply_seconds", metrics.ExponentialBuckets(4.096e-6, 4, 11))}
	metrics.ExposeMetadata(true)
	serveScrapes(listener, func(w io.Writer) {
		t.set.WritePrometheus(w)
		metrics.WriteProcMetrics(w)
	})
	b.closers = append(b.closers, listener)
	b.log.Info("metrics", "url", fmt.Sprintf("http://%v/metrics", listener.Addr()))
	return t, nil
}

func newTally(set *metrics.Set) *tally {
	t := &tally{
		set: set, leases: set.NewCounter("smad_lease_expiries_total"), errors: set.NewCounter("smad_device_errors_total"),
		answers: map[answer]*metrics.Counter{}, notices: map[notice]*metrics.Counter{}, violations: map[attrs.Trap]*metrics.Counter{},
	}
	for trap, key := range map[attrs.Trap]string{
		attrs.TrapBadMKey: "m_key", attrs.TrapBadPKey: "p_key", attrs.TrapSwitchBadPKey: "p_key", attrs.TrapBadQKey: "q_key",
	} {
		t.violations[trap] = set.GetOrCreateCounter(fmt.Sprintf("smad_violations_total{key=%q}", key))
	}
	return t
}

func (t *tally) count(r *agent.Report) {
	switch r.Kind {
	case agent.Answered:
		t.answer(r).Inc()
	case agent.LeaseExpired:
		t.leases.Inc()
	case agent.Failed:
		t.errors.Inc()
	case agent.TrapRaised, agent.TrapSent, agent.TrapRepressed:
		key := notice{r.Kind, r.Notice.Trap}
		if t.notices[key] == nil {
			t.notices[key] = t.set.NewCounter(fmt.Sprintf(`smad_traps_total{trap="%d",event=%q}`, key.trap, strings.TrimPrefix(key.kind.String(), "trap-")))
		}
		t.notices[key].Inc()
		if violations := t.violations[key.trap]; violations != nil && r.Kind == agent.TrapRaised {
			violations.Inc()
		}
	}
}

// answer returns the series of a reply. A sender can make up any method and
// attribute, so those that the agent did not take up count as "other".
func (t *tally) answer(r *agent.Report) *metrics.Counter {
	key := answer{status: r.Status}
	if r.Method == attrs.MethodGet || r.Method == attrs.MethodSet {
		key.method = r.Method
	}
	if r.Status == attrs.StatusOK || r.Status == attrs.StatusInvalidField {
		key.attribute = r.Attribute
	}
	if t.answers[key] == nil {
		method, attribute := "other", "other"
		if key.method != 0 {
			method = key.method.String()
		}
		if key.attribute != 0 {
			attribute = r.AttributeName()
		}
		t.answers[key] = t.set.GetOrCreateCounter(fmt.Sprintf(`smad_smps_total{method=%q,attribute=%q,status="0x%04x"}`, method, attribute, uint16(r.Status)))
	}
	return t.answers[key]
}

// stopwatch times the replies that pass through a transport.
type stopwatch struct {
	hw.Transport
	replies *metrics.PrometheusHistogram
	started time.Time // when the request in hand was taken; zero if there is none
}

func (s *stopwatch) Receive(p *hw.Packet) (bool, error) {
	start := time.Now()
	ok, err := s.Transport.Receive(p)
	if s.started = (time.Time{}); ok && p.MAD.Valid() && !p.MAD.Method().IsResponse() {
		s.started = start
	}
	return ok, err
}

func (s *stopwatch) Send(p *hw.Packet) error {
	isReply := !s.started.IsZero() && p.MAD.Method() == attrs.MethodGetResp
	err := s.Transport.Send(p)
	if isReply {
		s.replies.UpdateDuration(s.started)
	}
	return err
}
