package regs_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/linktest"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
	"github.com/smad/smad/internal/peertest"
)

const (
	exampleMap = "example.toml"
	nodeGUID   = 0x0102030405060708
	patience   = 20 * time.Second
)

var (
	must       = peertest.Must
	eventually = peertest.Eventually
)

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got the error %q, want %q in it", fmt.Sprint(err), text)
	}
}

// rig is a simulated chip that runs by itself, and the options that open it.
type rig struct {
	testing.TB
	regs.Options
	info     hw.Info
	counts   bool
	powerOff func()

	mu   sync.Mutex // holding it hangs the chip
	chip *chip.Chip
	did  []string // packets sent and commands carried out, in order
	sent chan hw.Packet
}

func newRig(t testing.TB, mapFile string, info hw.Info) *rig {
	r := newRigWithoutChip(t, mapFile, info)
	r.powerOn()
	return r
}

func newRigWithoutChip(t testing.TB, mapFile string, info hw.Info) *rig {
	dir := t.TempDir()
	return &rig{TB: t, info: info, sent: make(chan hw.Packet, 2048), Options: regs.Options{
		Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq"), StateFile: filepath.Join(dir, "state"),
		Map: mapFile, Timeout: patience, Log: slog.New(slog.DiscardHandler),
	}}
}

// countingDevice is a device with a counter, so that its chip has the map's.
type countingDevice struct {
	*mem.Device
	*mem.Counters
}

func (r *rig) powerOn() {
	from := countingDevice{Device: mem.New(r.info, nodeGUID), Counters: mem.NewCounters(hw.CounterSet{})}
	if r.counts {
		from.Counters = mem.NewCounters(hw.CounterSet{Counters: []hw.CounterInfo{{Kind: hw.XmitData, Bits: 64}}})
	}
	interrupt := filepath.Join(filepath.Dir(r.Window), "irq")
	c, err := chip.Create(chip.Options{Window: r.Window, Interrupt: interrupt, Map: r.Map}, from)
	must(r.TB, err)
	r.chip = c
	var running sync.WaitGroup
	running.Go(func() {
		for c.Wait() {
			r.do(r.step)
		}
	})
	r.powerOff = sync.OnceFunc(func() {
		c.Stop()
		running.Wait()
		c.Close()
	})
	r.Cleanup(r.powerOff)
}

func (r *rig) commanded(n attrs.PortNum, c hw.Command) {
	r.did = append(r.did, fmt.Sprintf("command %d on port %d", c, n))
}

func (r *rig) step(c *chip.Chip) {
	for {
		p := hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}
		if !c.Step(&p, r.commanded) {
			return
		}
		r.did = append(r.did, "packet")
		r.sent <- p
	}
}

func (r *rig) do(fn func(*chip.Chip)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fn(r.chip)
}

func (r *rig) open() *regs.Device {
	r.Helper()
	d, err := regs.Open(r.Options)
	must(r.TB, err)
	r.Cleanup(func() { d.Close() })
	return d
}

func (r *rig) setLink(n attrs.PortNum, up bool) {
	r.do(func(c *chip.Chip) { linktest.SetLink(c, n, up) })
}

func (r *rig) count(n attrs.PortNum, counter hw.Counter, amount uint64) {
	r.do(func(c *chip.Chip) { c.Count(n, counter, amount) })
}

// peek returns bytes of the window in hex, as another program sees them.
func (r *rig) peek(offset, size int) string {
	data, err := os.ReadFile(r.Window)
	must(r.TB, err)
	return fmt.Sprintf("%x", data[offset:offset+size])
}

func (r *rig) poke(offset int64, data string) {
	f, err := os.OpenFile(r.Window, os.O_WRONLY, 0)
	must(r.TB, err)
	defer f.Close()
	_, err = f.WriteAt([]byte(data), offset)
	must(r.TB, err)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// between returns a file's text from one string up to another.
func between(t testing.TB, path, from, to string) string {
	text := readFile(t, path)
	return text[strings.Index(text, from):strings.Index(text, to)]
}

func editedExample(t testing.TB, pairs ...string) string {
	t.Helper()
	return editedMap(t, exampleMap, pairs...)
}

// editedMap returns the path of a copy of a map with pairs of text replaced.
func editedMap(t testing.TB, original string, pairs ...string) string {
	t.Helper()
	text := readFile(t, original)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("%s has no %q", original, pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return peertest.WriteFile(t, "map.toml", text)
}

// exampleWithoutEvents has neither an event queue nor a PortStateChange latch.
func exampleWithoutEvents(t testing.TB) string {
	return editedExample(t, between(t, exampleMap, "[event]", "[receive]"), "", "\nPortStateChange =", "\n#")
}

func changePort(t testing.TB, d hw.Device, n attrs.PortNum, change func(*hw.Port)) {
	t.Helper()
	p := port(t, d, n)
	change(&p)
	must(t, d.SetPort(n, p.PortConfig))
}

func port(t testing.TB, d hw.Device, n attrs.PortNum) hw.Port {
	t.Helper()
	p, err := d.Port(n)
	must(t, err)
	return p
}

func (r *rig) collect() (hw.Packet, bool) {
	select {
	case p := <-r.sent:
		return p, true
	default:
		return hw.Packet{}, false
	}
}
