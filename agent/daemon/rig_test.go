package daemon_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

const (
	managerLID = 1
	switchLID  = 2
	patience   = time.Minute
)

// queues is a transport that a test fills and empties.
type queues struct {
	ready    chan struct{}
	in, sent chan hw.Packet
}

func (q *queues) Ready() <-chan struct{} { return q.ready }

func (q *queues) Receive(p *hw.Packet) (bool, error) {
	select {
	case next := <-q.in:
		next.MAD = append(p.MAD[:0], next.MAD...)
		*p = next
		return true, nil
	default:
		return false, nil
	}
}

func (q *queues) Send(p *hw.Packet) error {
	kept := *p
	kept.MAD = slices.Clone(p.MAD)
	select {
	case q.sent <- kept:
	default: // a test that wants the packets takes them in time
	}
	return nil
}

// acmeSection is a vendor's section. Its key "fans" can be reloaded.
type acmeSection struct {
	Bus      string          `toml:"bus"`
	Firmware string          `toml:"firmware"`
	Fans     int             `toml:"fans"`
	Settle   daemon.Duration `toml:"settle"`

	open func(*daemon.Setup) error
}

func (c *acmeSection) Check(s *daemon.Setup) error {
	if c.Fans < 0 {
		return s.Errorf("%d fans", c.Fans)
	}
	s.ReadsAtStart(s.Path(c.Firmware))
	return nil
}

func (c *acmeSection) Open(s *daemon.Setup) error {
	s.OnScrape(func(m *daemon.Metrics) error {
		m.Gauge("acme_fans", float64(c.Fans), "bus", c.Bus)
		return nil
	})
	return c.open(s)
}

func (c *acmeSection) Reload(next daemon.Section) ([]string, error) {
	c.Fans = next.(*acmeSection).Fans
	return []string{"fans"}, nil
}

// rig is a vendor's daemon in this process, on a switch whose port 1 is Active.
type rig struct {
	t       *testing.T
	dir     string
	socket  string
	chip    *mem.Device
	device  hw.Device // the chip, unless a test wraps it
	queues  *queues
	onOpen  func(*daemon.Setup) error
	options daemon.Options
	others  []daemon.BackEnd // after [acme]

	daemon *daemon.Daemon
	stop   context.CancelFunc
	wait   func() error

	mu  sync.Mutex
	log strings.Builder
}

func newRig(t *testing.T) *rig {
	const backlog = 1000
	r := &rig{
		t:      t,
		dir:    t.TempDir(),
		socket: "@daemon-test-" + rand.Text(),
		chip:   mem.New(mem.Switch(4), 0x100),
		queues: &queues{ready: make(chan struct{}, 1), in: make(chan hw.Packet, backlog), sent: make(chan hw.Packet, backlog)},
		onOpen: func(*daemon.Setup) error { return nil },
	}
	r.device = r.chip
	r.chip.UpdatePort(0, func(p *hw.Port) {
		p.LID = switchLID
		p.SMLID = managerLID
	})
	r.chip.UpdatePort(1, func(p *hw.Port) {
		p.State = attrs.Active
		p.Phys = attrs.LinkUp
	})
	r.options = daemon.Options{Config: filepath.Join(r.dir, "acme.toml"), Stdout: r, Stderr: r}
	r.configure("[acme]")
	return r
}

func (r *rig) write(name, text string) {
	peertest.Must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// configure writes a configuration with the rig's socket, state file and metrics.
func (r *rig) configure(text string) {
	r.write("acme.toml", fmt.Sprintf("control = %q\nstate.file = 'state'\nmetrics.listen = 0\n%s", r.socket, text))
}

func (r *rig) program(serving chan<- *daemon.Daemon) daemon.Program {
	open := func(s *daemon.Setup) error {
		s.Device = r.device
		s.Transport = r.queues
		s.Go(func(_ context.Context, d *daemon.Daemon) { serving <- d })
		return r.onOpen(s)
	}
	section := func() daemon.Section { return &acmeSection{Bus: "i2c", open: open} }
	backEnds := append([]daemon.BackEnd{{Name: "acme", New: section}}, r.others...)
	return daemon.Program{Name: "acmed", BackEnds: backEnds}
}

// launch runs the daemon, and returns a channel that receives once it serves.
func (r *rig) launch() <-chan *daemon.Daemon {
	ctx, stop := context.WithCancel(context.Background())
	serving := make(chan *daemon.Daemon, 1)
	ended := make(chan error, 1)
	go func() {
		ended <- r.program(serving).Run(ctx, r.options)
		close(serving)
	}()
	r.stop = stop
	r.wait = sync.OnceValue(func() error { return <-ended })
	wait := r.wait
	r.t.Cleanup(func() {
		stop()
		_ = wait()
	})
	return serving
}

func (r *rig) start() *rig {
	r.t.Helper()
	r.daemon = <-r.launch()
	if r.daemon == nil {
		r.t.Fatal(r.wait())
	}
	return r
}

func (r *rig) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(text)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// waitLog returns the first match of a regular expression in the log.
func (r *rig) waitLog(pattern string) string {
	r.t.Helper()
	re := regexp.MustCompile(pattern)
	peertest.Eventually(r.t, pattern+" in the log", func() bool { return re.MatchString(r.logged()) })
	return re.FindString(r.logged())
}

func (r *rig) tryCtl(args ...string) (string, error) {
	var out strings.Builder
	err := ctl.Client{Address: r.socket, Out: &out}.Do(r.t.Context(), args...)
	return out.String(), err
}

func (r *rig) ctl(args ...string) string {
	r.t.Helper()
	out, err := r.tryCtl(args...)
	peertest.Must(r.t, err)
	return out
}

func (r *rig) scrape() string {
	r.t.Helper()
	response, err := http.Get(r.waitLog(`http://127\.0\.0\.1:\d+/metrics`))
	peertest.Must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	peertest.Must(r.t, err)
	return string(text)
}

// deliver hands the daemon a MAD from the manager.
func (r *rig) deliver(m attrs.MAD) {
	r.queues.in <- hw.Packet{MAD: m, SLID: managerLID, DLID: switchLID, PKey: attrs.DefaultPKey, Port: 1, QP: 1, QKey: attrs.GeneralQKey}
	select {
	case r.queues.ready <- struct{}{}:
	default:
	}
}

// next returns the next MAD with this method that the daemon sends.
func (r *rig) next(method attrs.Method) attrs.MAD {
	r.t.Helper()
	for {
		select {
		case p := <-r.queues.sent:
			if p.MAD.Method() == method {
				return p.MAD
			}
		case <-time.After(patience):
			r.t.Fatalf("no %v was sent", method)
		}
	}
}

func (r *rig) request(m attrs.MAD) attrs.MAD {
	r.t.Helper()
	r.deliver(m)
	return r.next(attrs.MethodGetResp)
}

func getNodeInfo() attrs.MAD { return attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0) }

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	peertest.WantText(t, fmt.Sprint(err), parts...)
}
