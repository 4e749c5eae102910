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
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
)

const (
	exampleMap = "example.toml"
	nodeGUID   = 0x0102030405060708
	patience   = 20 * time.Second
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), text) {
		t.Errorf("got the error %q, want %q in it", fmt.Sprint(err), text)
	}
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// rig is a simulated chip that runs by itself, and the options that open it.
type rig struct {
	testing.TB
	regs.Options
	info     hw.Info
	powerOff func()

	mu   sync.Mutex // holding it hangs the chip
	chip *chip.Chip
	did  []string // packets sent and commands carried out, in order
	sent chan hw.Packet
}

func newRig(t testing.TB, mapFile string, info hw.Info) *rig {
	dir := t.TempDir()
	r := &rig{TB: t, info: info, sent: make(chan hw.Packet, 16), Options: regs.Options{
		Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq"), StateFile: filepath.Join(dir, "state"),
		Map: mapFile, Timeout: patience, Log: slog.New(slog.DiscardHandler),
	}}
	r.powerOn()
	return r
}

func (r *rig) powerOn() {
	c, err := chip.Create(chip.Options{Window: r.Window, Interrupt: filepath.Join(filepath.Dir(r.Window), "irq"), Map: r.Map}, mem.New(r.info, nodeGUID))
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

func (r *rig) step(c *chip.Chip) {
	for {
		p := hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}
		if !c.Step(&p, func(n attrs.PortNum, c hw.Command) { r.did = append(r.did, fmt.Sprintf("command %d on port %d", c, n)) }) {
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
	r.do(func(c *chip.Chip) {
		c.UpdatePort(n, func(p *hw.Port) {
			if p.Apply(hw.Poll); up {
				p.State, p.Phys = attrs.Init, attrs.LinkUp
				p.WidthActive, p.SpeedActive = p.WidthEnabled.Best(), p.SpeedEnabled.Best()
				if r.info.Has(hw.OmniPath) {
					p.NeighborGUID = 0x200
				}
			}
		})
		c.UpdateNode(func(n *hw.Node) { n.PortStateChange = r.info.Type == attrs.Switch })
		c.Raise(hw.Event{Kind: hw.LinkChanged, Port: n})
	})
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

// editedExample returns the path of the example map with pairs of text replaced.
func editedExample(t testing.TB, pairs ...string) string {
	t.Helper()
	data, err := os.ReadFile(exampleMap)
	must(t, err)
	text := string(data)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("the example has no %q", pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	path := filepath.Join(t.TempDir(), "map.toml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// exampleWithoutEvents has neither an event queue nor a PortStateChange latch.
func exampleWithoutEvents(t testing.TB) string {
	data, err := os.ReadFile(exampleMap)
	must(t, err)
	text := string(data)
	return editedExample(t, text[strings.Index(text, "[event]"):strings.Index(text, "[receive]")], "", "\nPortStateChange =", "\n#")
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
