package qib

import (
	"sync"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/internal/qibmodel"
)

// modelBus is a regs.Bus and a hw.Notifier.
type modelBus struct{ *qibmodel.Chip }

func (b modelBus) Load(at uint32, size int) (uint64, error) { return b.Read(at, size), nil }

func (b modelBus) Store(at uint32, size int, value uint64) error {
	b.Write(at, size, value)
	return nil
}

func (b modelBus) Ready() <-chan struct{} { return b.Interrupts() }

// cable leads to a partner that always polls.
type cable struct {
	model *qibmodel.Chip
	port  attrs.PortNum

	mu      sync.Mutex
	plugged bool
}

// Offer is called under the model's lock, so it answers from another goroutine.
func (c *cable) Offer(phys attrs.PhysState, widths attrs.Width, speeds attrs.Speed) {
	go func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.plugged && phys != attrs.Disabled {
			c.model.LinkUp(c.port, widths.Best(), speeds.Best())
		}
	}()
}

func (c *cable) Send(*attrs.Datagram) {}

func (c *cable) plug(plugged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.plugged = plugged
	if plugged {
		c.model.Plug(c.port, c)
	} else {
		c.model.LinkDown(c.port)
	}
}

func TestContract(t *testing.T) {
	const guid = 0x0011_7500_0070_1234
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		memory := Memory{Bytes: make([]byte, MemorySize), Address: qibmodel.MemoryBase}
		model := qibmodel.New(guid, memory.Bytes)
		c := &chip{memory: memory}
		device, err := regs.Open(c.options(regs.Options{Bus: modelBus{model}, Timeout: 20 * time.Second}))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			device.Close()
			if violations := model.Violations(); violations != nil {
				t.Errorf("the example did what the driver never does: %q", violations)
			}
		})
		cables := map[attrs.PortNum]*cable{1: {model: model, port: 1}, 2: {model: model, port: 2}}
		return hwtest.Fixture{Device: device, SetLink: func(n attrs.PortNum, up bool) { cables[n].plug(up) }}
	})
}
