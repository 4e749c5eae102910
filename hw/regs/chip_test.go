package regs_test

import (
	"bytes"
	"slices"
	"syscall"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/chip"
)

// A page that is first touched on a full disk would kill the process.
func TestChipAllocatesAllThatItsNodeCanTouch(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	allocated := func() int64 {
		const blockSize = 512
		var stat syscall.Stat_t
		must(t, syscall.Stat(r.Window, &stat))
		return stat.Blocks * blockSize
	}
	var tableBytes int64
	for _, size := range r.info.Tables() {
		tableBytes += int64(size)
	}
	if got := allocated(); got < tableBytes || got > 1<<20 {
		t.Errorf("the window takes %d bytes of the disk, for tables of %d", got, tableBytes)
	}
}

func TestChipPlaysCausesAndViolations(t *testing.T) {
	r := newRig(t, version2Map, mem.Switch(8))
	d := r.open()
	events(d)
	r.do(func(c *chip.Chip) { c.Raise(hw.Event{Kind: hw.LinkIntegrity, Port: 5}) })
	var got []hw.Event
	eventually(t, "the event", func() bool {
		got = events(d)
		return got != nil
	})
	if want := []hw.Event{{Kind: hw.LinkIntegrity, Port: 5}}; !slices.Equal(append(got, events(d)...), want) {
		t.Errorf("got the events %+v, want %+v", got, want)
	}
	if status, summary := r.peek(0x2010, 1), r.peek(0x18, 1); status != "00" || summary != "00" {
		t.Errorf("the causes are left at %s and %s", status, summary)
	}

	violate := func(p *hw.Port) {
		p.PKeyViolations += 200
		p.QKeyViolations += 200
	}
	for _, want := range []uint16{200, 400} {
		r.do(func(c *chip.Chip) { c.UpdatePort(0, violate) })
		if p := port(t, d, 0); p.PKeyViolations != want || p.QKeyViolations != want {
			t.Errorf("the counts are %d and %d, want %d", p.PKeyViolations, p.QKeyViolations, want)
		}
	}
}

func TestChipCountsWhatAFloodOnQP1Loses(t *testing.T) {
	const room = 1 + 1024 // the registers, and the queue behind them
	r := newRigWithoutChip(t, "", mem.HCA(1))
	r.counts = true
	r.powerOn()
	d, mailbox := openMailbox(r)
	smp := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)
	general := slices.Clone(smp)
	general.SetClass(attrs.ClassPerformance)
	r.do(func(c *chip.Chip) {
		for range room + 7 {
			c.Deliver(&hw.Packet{MAD: general, Port: 1})
		}
		c.Deliver(&hw.Packet{MAD: smp, Port: 1})
	})
	var dropped [1]uint64
	must(t, d.ReadCounters(1, []hw.Counter{{Kind: hw.QP1Dropped}}, dropped[:]))
	if p := receive(t, mailbox); !bytes.Equal(p.MAD, smp) || dropped[0] != 7 {
		t.Errorf("the first packet is %v, and %d were dropped", p.MAD, dropped[0])
	}
}
