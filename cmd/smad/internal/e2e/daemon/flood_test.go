package daemon_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
)

// floodedSection is [regs], with a flood in front of its mailbox.
type floodedSection struct {
	mapped.Section
	flood *flood
}

func (c *floodedSection) Open(s *daemon.Setup) error {
	if err := c.Section.Open(s); err != nil {
		return err
	}
	c.flood.Transport = s.Transport
	s.Transport = c.flood
	s.Go(func(_ context.Context, d *daemon.Daemon) { c.flood.serving <- d })
	return nil
}

// flood plays the chip on the agent's own goroutine. The mailbox holds one
// packet, so a chip in another process costs two wake-ups for each SMP, which
// take several times as long as the SMP.
type flood struct {
	hw.Transport
	driver  *driver
	serving chan *daemon.Daemon
	done    chan struct{}

	requests []attrs.MAD
	bad      attrs.MAD
	sent     int
	goal     int
	answered int // with OK
	running  bool
}

func (f *flood) Unwrap() hw.Transport { return f.Transport }

// Receive fills the mailbox whenever the agent finds it empty.
func (f *flood) Receive(p *hw.Packet) (bool, error) {
	received, err := f.Transport.Receive(p)
	if received || err != nil || !f.running {
		return received, err
	}
	if f.sent == f.goal {
		f.running = false
		f.done <- struct{}{}
		return false, nil
	}
	f.driver.deliver(f.next())
	return f.Transport.Receive(p)
}

func (f *flood) next() attrs.MAD {
	f.sent++
	if f.sent%2 == 0 {
		return f.requests[f.sent/2%len(f.requests)]
	}
	f.bad.SetMKey(attrs.MKey(f.sent))
	return f.bad
}

func (f *flood) Send(p *hw.Packet) error {
	err := f.Transport.Send(p)
	sent := &f.driver.response
	for f.running && f.driver.chip.Step(sent, func(attrs.PortNum, hw.Command) {}) {
		if sent.MAD.Method() == attrs.MethodGetResp && sent.MAD.Status() == attrs.StatusOK {
			f.answered++
		}
	}
	return err
}

// run returns when count more SMPs have been served.
func (f *flood) run(d *daemon.Daemon, count int) {
	must(f.driver, d.Do(f.driver.Context(), func() error {
		f.goal += count
		f.running = true
		return nil
	}))
	<-f.done
	if f.answered != f.sent/2 {
		f.driver.Fatalf("%d of %d SMPs were answered, and half had the key", f.answered, f.sent)
	}
}

// anonymousMemory returns the resident bytes of this process that no file holds.
func anonymousMemory(b *testing.B) float64 {
	text, err := os.ReadFile("/proc/self/statm")
	must(b, err)
	var size, resident, shared int
	_, err = fmt.Sscan(string(text), &size, &resident, &shared)
	must(b, err)
	return float64((resident - shared) * os.Getpagesize())
}

// BenchmarkDaemonTenMillionSMPs sends every second SMP with a wrong key, each
// another, to an agent whose traps are never repressed.
func BenchmarkDaemonTenMillionSMPs(b *testing.B) {
	const (
		warmUp   = 100_000
		measured = 10_000_000
	)
	// On one processor, as in smad-embedded, the chip's interrupts wake no second thread.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	f := &flood{
		driver:  newDriver(b),
		serving: make(chan *daemon.Daemon, 1),
		done:    make(chan struct{}, 1),
		bad:     smp(attrs.MethodSet, attrs.IDPortInfo, 0),
	}
	f.driver.runHere(daemon.BackEnd{Name: "regs", New: func() daemon.Section { return &floodedSection{flood: f} }})
	d := peertest.Await(b, "the daemon", f.serving)
	f.driver.fillRoutes()
	f.requests = f.driver.sweep()

	f.run(d, warmUp)
	debug.FreeOSMemory() // so that no growth can hide in pages that earlier work has left
	before := anonymousMemory(b)
	for b.Loop() {
		f.run(d, measured)
		report(b, (anonymousMemory(b)-before)/megabyte, 0.5, "MB-grown")
	}
	b.ReportMetric(float64(b.N)*measured/b.Elapsed().Seconds(), "SMPs/s")
}
