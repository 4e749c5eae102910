package daemon_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/chip"
	"github.com/smad/smad/internal/peertest"
)

const (
	megabyte    = 1e6
	benchKey    = 0x1122334455667788
	managerLID  = 1
	switchLID   = 2
	slowTraps   = 18 // a SubnetTimeout of about a second
	routeBlocks = 49152 / 64
)

// driver is a 64-port switch chip with a manager wired straight to it, so that
// a benchmark measures the daemon and not a fabric.
type driver struct {
	testing.TB
	config            string
	chip              *chip.Chip
	request, response hw.Packet
}

func newDriver(t testing.TB) *driver {
	dir := t.TempDir()
	device := mem.New(mem.Switch(64), 0x100)
	device.UpdatePort(0, func(p *hw.Port) {
		p.LID = switchLID
		p.SMLID = managerLID
		p.MKey = benchKey
		p.MKeyProtect = hideReads
		p.SubnetTimeout = slowTraps
	})
	c, err := chip.Create(chip.Options{Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq")}, device)
	must(t, err)
	t.Cleanup(func() { c.Close() })
	d := &driver{TB: t, config: filepath.Join(dir, "smad.toml"), chip: c}
	d.response.MAD = make(attrs.MAD, attrs.MaxMADSize)
	must(t, os.WriteFile(d.config, fmt.Appendf(nil, `control = "@smad-budget-%d"
state.file = "state"
metrics.listen = "0"
regs = { window = "regs", interrupt = "irq", timeout = "20s" }`, os.Getpid()), 0o600))
	return d
}

// start runs the daemon as a process, and fills its forwarding table.
func (d *driver) start() *peertest.Process {
	p := peertest.Start(d.TB, peertest.NewSim(d.TB).Command(peertest.Smad(d.TB), "run", "--config", d.config))
	p.WaitFor("serving")
	d.fillRoutes()
	return p
}

func (d *driver) fillRoutes() {
	for block := range uint32(routeBlocks) {
		d.exchange(smp(attrs.MethodSet, attrs.IDLinearForwardingTable, block))
	}
}

func smp(method attrs.Method, id attrs.ID, modifier uint32) attrs.MAD {
	m := attrs.NewSMP(method, id, modifier)
	m.SetMKey(benchKey)
	return m
}

func (d *driver) deliver(m attrs.MAD) {
	d.request = hw.Packet{MAD: m, SLID: managerLID, DLID: switchLID, PKey: attrs.DefaultPKey, Port: 1}
	d.chip.Deliver(&d.request)
}

// exchange delivers a request, and waits for a reply, passing over traps.
func (d *driver) exchange(m attrs.MAD) {
	d.deliver(m)
	deadline := time.Now().Add(time.Minute)
	for time.Now().Before(deadline) {
		for d.chip.Step(&d.response, func(attrs.PortNum, hw.Command) {}) {
			reply := d.response.MAD
			if reply.Method() != attrs.MethodGetResp {
				continue
			}
			if reply.Status() != attrs.StatusOK {
				d.Fatalf("%v: %v", m, reply.Status())
			}
			return
		}
		d.chip.Wait()
	}
	d.Fatal("no reply")
}

// sweep returns the requests that a manager repeats. The first is a Set(PortInfo).
func (d *driver) sweep() []attrs.MAD {
	d.exchange(smp(attrs.MethodGet, attrs.IDPortInfo, 0))
	setPort := smp(attrs.MethodSet, attrs.IDPortInfo, 0)
	copy(setPort.Data(), d.response.MAD.Data())
	return []attrs.MAD{
		setPort,
		smp(attrs.MethodGet, attrs.IDNodeInfo, 0),
		smp(attrs.MethodGet, attrs.IDPortInfo, 7),
		smp(attrs.MethodGet, attrs.IDLinearForwardingTable, 700),
		smp(attrs.MethodSet, attrs.IDLinearForwardingTable, 5),
	}
}

// runHere runs the daemon in this process, where its allocations can be counted.
func (d *driver) runHere(regs daemon.BackEnd) {
	program := daemon.Program{Name: "smad", BackEnds: []daemon.BackEnd{regs}}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- program.Run(ctx, daemon.Options{Config: d.config, Stderr: io.Discard}) }()
	d.Cleanup(func() {
		stop()
		must(d, <-ended)
	})
}

func BenchmarkDaemonAllocations(b *testing.B) {
	const warmUp = 100
	d := newDriver(b)
	d.runHere(mapped.BackEnd())
	requests := d.sweep()
	for i := range warmUp {
		d.exchange(requests[i%len(requests)])
	}
	b.ReportAllocs()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i := 0; b.Loop(); i++ {
		d.exchange(requests[i%len(requests)])
	}
	// The runtime allocates a little for itself.
	runtime.ReadMemStats(&after)
	if after.Mallocs-before.Mallocs > uint64(b.N/100+20) {
		b.Errorf("%d allocations in %d SMPs", after.Mallocs-before.Mallocs, b.N)
	}
}

// report shows a figure in place of the time, and fails above its budget.
func report(b *testing.B, value, budget float64, unit string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(value, unit)
	if value > budget {
		b.Errorf("%g %s is over the budget of %g", value, unit, budget)
	}
}

func BenchmarkDaemonResident(b *testing.B) {
	for b.Loop() {
		p := newDriver(b).start()
		scrape(b, p)
		report(b, p.Memory("VmRSS")/megabyte, 16, "MB-resident")
		b.ReportMetric(p.Memory("VmHWM")/megabyte, "MB-peak")
		b.ReportMetric(p.Memory("RssAnon")/megabyte, "MB-anonymous")
		p.Kill()
	}
}

func BenchmarkDaemonIdle(b *testing.B) {
	const (
		settling = 7 * time.Second // the check for a hanging call wakes once, 5 s after the last MAD
		period   = 10 * time.Second
	)
	p := newDriver(b).start()
	time.Sleep(settling)
	for b.Loop() {
		before := p.CPUTime()
		time.Sleep(period)
		report(b, float64((p.CPUTime()-before).Microseconds())/period.Seconds(), 100, "CPU-µs/s")
	}
}

// BenchmarkDaemonReplyTime times whole exchanges from the chip's side. One in a
// hundred changes the M_Key lease, and so waits for the state file to be synced.
func BenchmarkDaemonReplyTime(b *testing.B) {
	d := newDriver(b)
	d.start()
	requests := d.sweep()
	var times []time.Duration
	for b.Loop() {
		for i := range 100_000 {
			(*attrs.PortInfo)(requests[0].Data()).SetMKeyLeasePeriod(uint16(i / 100))
			start := time.Now()
			d.exchange(requests[i%len(requests)])
			times = append(times, time.Since(start))
		}
	}
	slices.Sort(times)
	promised := 4.096 * float64(int(1)<<mem.HCA(1).RespTimeValue) // the shortest of our profiles
	b.ReportMetric(float64(times[len(times)/2].Nanoseconds())/1000, "µs-median")
	b.ReportMetric(promised, "µs-promised")
	report(b, float64(times[len(times)*999/1000].Microseconds()), promised, "µs-p99.9")
}

// oneSwitch returns the topology of the switch L0, with the hosts H0 and up on all its ports.
func oneSwitch(ports int) string {
	var hosts, cables strings.Builder
	for i := range ports {
		fmt.Fprintf(&hosts, "Hca 1 \"H%d\"\n[1] \"L0\"[%d]\n\n", i, i+1)
		fmt.Fprintf(&cables, "[%d] \"H%d\"[1]\n", i+1, i)
	}
	return fmt.Sprintf("%sSwitch %d \"L0\"\n%s", &hosts, ports, &cables)
}

// BenchmarkEmbedded has smad-embedded serve a switch while opensm sweeps the
// fabric twice, and then while it is watched by status and scrapes.
func BenchmarkEmbedded(b *testing.B) {
	const sizeBudget = 6
	out, err := exec.Command("make", "-C", peertest.Root(), "embedded").CombinedOutput()
	if err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	binary := filepath.Join(peertest.Root(), "bin", "smad-embedded")
	info, err := os.Stat(binary)
	must(b, err)
	for _, ports := range []int{36, 64} {
		b.Run(fmt.Sprint(ports, "-ports"), func(b *testing.B) {
			for b.Loop() {
				report(b, float64(info.Size())/megabyte, sizeBudget, "MB-binary")
				measureEmbedded(b, binary, ports)
			}
		})
	}
}

func measureEmbedded(b *testing.B, binary string, ports int) {
	const (
		residentBudget  = 8
		anonymousBudget = 4
		looks           = 50
	)
	bench := peertest.StartSim(b, oneSwitch(ports), "--external=L0=L0")
	r := rig{Sim: bench}
	r.configure("L0", "[metrics]\nlisten = '0'\n")
	daemon := peertest.Start(b, bench.Command(binary, "run", "--config", "L0/smad.toml"))
	daemon.WaitFor("serving")
	manager := bench.OpenSM("H0", "qos TRUE").WaitUp()
	bench.Ctl("Unlink L0[2]")
	manager.WaitLog("SUBNET UP", 2)
	report(b, daemon.Memory("VmHWM")/megabyte, residentBudget, "MB-peak")

	for range looks {
		bench.Ctl("--socket", "L0/ctl.sock", "status")
		scrape(b, daemon)
	}
	b.ReportMetric(daemon.Memory("VmHWM")/megabyte, "MB-peak-watched")
	report(b, daemon.Memory("RssAnon")/megabyte, anonymousBudget, "MB-anonymous")
}
