package agent_test

import (
	"bytes"
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

// The tests send from M to the switch S and the adapter H. They speak in
// literal bytes, so that they share no offset with the code.
const rigTopology = `
Hca 1 "M"
[1] "S"[1]

vendid=0x2c9
devid=0xd2f2
sysimgguid=0x5100
switchguid=0x5000
Switch 17 "S"
[1] "M"[1]
[2] "H"[1] # 4xNDR
[3] "H"[2] # 4xFDR10
[4] "E"[1] # 4xXDR

caguid=0x7000
Hca 2 "H"
[1] "S"[2] # 4xNDR
[2] "S"[3] # 4xFDR10

Switch 2 "E" # "E" enhanced port 0
[1] "S"[4] # 4xXDR
[2] "R"[1]

Rt 1 "R"
[1] "E"[2]
`

// route is a directed route from M.
type route []attrs.PortNum

var (
	toS  = route{1}
	toH1 = route{1, 2}
	toH2 = route{1, 3}
	toE  = route{1, 4}
	toR  = route{1, 4, 2}
)

// The LIDs that bringUp gives.
const (
	lidM attrs.LID = iota + 1
	lidS
	lidH1
	lidH2
	lidE
	lidR
)

// A path is one way of serving S and H. Its start returns once they answer.
type path struct {
	name  string
	start func(t *testing.T, topology string, options testbench.Options) *testbench.Bench
}

var paths = []path{
	{name: "bench", start: startBench},
	{name: "mailbox", start: startOnMailboxes},
	{name: "umad", start: startOnUmad},
}

func startBench(t *testing.T, topology string, options testbench.Options) *testbench.Bench {
	b, err := testbench.New(topology, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b
}

// rig is a fabric whose clock may be manual or real.
type rig struct {
	*testing.T
	bench *testbench.Bench
	host  *testbench.Host
	key   attrs.MKey // in every SMP
	tid   uint32

	traps, repressed []attrs.MAD
	repeats          int // of traps that were repressed
}

// onEveryPath runs a test on a fabric that no manager has touched, once for each path.
func onEveryPath(t *testing.T, test func(*rig)) { onEveryPathWith(t, testbench.Options{}, test) }

func onEveryPathWith(t *testing.T, options testbench.Options, test func(*rig)) {
	t.Parallel()
	for _, p := range paths {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			bench := p.start(t, rigTopology, options)
			host, err := bench.Attach("M")
			if err != nil {
				t.Fatal(err)
			}
			test(&rig{T: t, bench: bench, host: host})
		})
	}
}

// bringUp makes the fabric Active, with traps at their fastest.
func (r *rig) bringUp() {
	r.Helper()
	if err := r.host.BringUp(); err != nil {
		r.Fatal(err)
	}
	for _, to := range []route{toS, toH1, toH2} {
		r.editPort(success, to, 0, bytesAt{atSubnetTimeout: "00"})
	}
}

func (r *rig) console(command string) {
	r.Helper()
	if err := r.bench.Run(command, nil); err != nil {
		r.Fatal(err)
	}
}

// eventually lets time pass until done.
func (r *rig) eventually(what string, done func() bool) {
	r.Helper()
	for range 6000 {
		if done() {
			return
		}
		r.bench.Advance(5 * time.Millisecond)
	}
	r.Fatalf("gave up waiting for %s", what)
}

func (r *rig) smp(to route, method attrs.Method, id attrs.ID, modifier uint32, data []byte) attrs.MAD {
	m := attrs.NewSMP(method, id, modifier).Direct(to...)
	m.SetMKey(r.key)
	copy(m.Data(), data)
	return m
}

// exchange returns the reply to a directed-route SMP, or nil if the agent drops it.
// An agent answers in order, and answers an unknown method whatever the
// key, so a reply to that shows that no other is coming.
func (r *rig) exchange(m attrs.MAD) attrs.MAD {
	r.Helper()
	r.tid += 2
	m.SetTID(uint64(r.tid))
	if r.host.Send(attrs.PermissiveLID, m) != nil {
		return nil
	}
	marker := slices.Clone(m)
	marker.SetTID(uint64(r.tid + 1))
	marker.SetMethod(noSuchMethod)
	marker.SetClassVersion(1)
	_ = r.host.Send(attrs.PermissiveLID, marker)
	deadline := time.After(30 * time.Second)
	for {
		select {
		case <-deadline:
			r.Fatalf("neither %v nor its marker was answered", m)
		case got := <-r.host.Inbox():
			switch {
			case got.Method() == attrs.MethodTrap:
				r.take(got)
			case uint32(got.TID()) == r.tid:
				return got
			case uint32(got.TID()) == r.tid+1:
				return nil
			}
		}
	}
}

// ask wants a reply with a status, and returns its data.
func (r *rig) ask(status attrs.Status, to route, method attrs.Method, id attrs.ID, modifier uint32, data []byte) []byte {
	r.Helper()
	m := r.smp(to, method, id, modifier, data)
	reply := r.exchange(m)
	if reply == nil {
		r.Fatalf("no reply to %v", m)
	}
	if reply.Status() != status {
		r.Errorf("%v: status %v, want %v", m, reply.Status(), status)
	}
	return reply.Data()
}

// get fills the request with junk, which must not come back.
func (r *rig) get(to route, id attrs.ID, modifier uint32) []byte {
	r.Helper()
	return r.ask(success, to, get, id, modifier, bytes.Repeat([]byte{0xee}, 64))
}

// set also checks that the reply is what a Get then reads.
func (r *rig) set(to route, id attrs.ID, modifier uint32, data string) []byte {
	r.Helper()
	reply := r.ask(success, to, set, id, modifier, unhex(data))
	r.is(r.get(to, id, modifier), hex.EncodeToString(reply))
	return reply
}

func (r *rig) dropped(to route, method attrs.Method, id attrs.ID, modifier uint32) {
	r.Helper()
	if reply := r.exchange(r.smp(to, method, id, modifier, nil)); reply != nil {
		r.Errorf("got %v, want silence", reply)
	}
}

// editPort sends PortInfo back as a manager does: as it was read, with no state
// change, and with some bytes replaced.
func (r *rig) editPort(status attrs.Status, to route, modifier uint32, changes bytesAt) []byte {
	r.Helper()
	data := editPortInfo(r.get(to, portInfo, modifier), changes)
	return r.ask(status, to, set, portInfo, modifier, data)
}

// is wants data to start with these bytes, and to be zero after them.
func (r *rig) is(data []byte, text string) {
	r.Helper()
	wantOnly(r, data, text)
}

func (r *rig) has(data []byte, want bytesAt) {
	r.Helper()
	wantBytes(r, data, want)
}

// trap waits for a trap with this number from a LID.
func (r *rig) trap(number int, from attrs.LID) attrs.MAD {
	r.Helper()
	isWanted := func(m attrs.MAD) bool { return trapNumber(m) == number && issuer(m) == from }
	r.eventually("a trap", func() bool {
		r.takeWaitingTraps()
		return slices.ContainsFunc(r.traps, isWanted)
	})
	i := slices.IndexFunc(r.traps, isWanted)
	found := r.traps[i]
	r.traps = slices.Delete(r.traps, i, i+1)
	return found
}

func (r *rig) takeWaitingTraps() {
	for len(r.host.Inbox()) > 0 {
		m := <-r.host.Inbox()
		if m.Method() == trapMethod {
			r.take(m)
		}
	}
}

// take keeps a trap for the test. The kernel drops a repress that comes between
// two sendings of its trap, so a repeat is repressed again, as by a manager.
func (r *rig) take(trap attrs.MAD) {
	if !slices.ContainsFunc(r.repressed, sameMAD(trap)) {
		r.traps = append(r.traps, trap)
		return
	}
	r.repeats++
	r.sendRepress(trap)
}

func sameMAD(a attrs.MAD) func(attrs.MAD) bool {
	return func(b attrs.MAD) bool { return bytes.Equal(a, b) }
}

func (r *rig) sendRepress(trap attrs.MAD) {
	repress := slices.Clone(trap)
	repress.SetMethod(attrs.MethodTrapRepress)
	repress.SetMKey(r.key)
	_ = r.host.Send(issuer(trap), repress) // a wrong key is a drop
}

// repress answers a trap, and forgets its copies.
func (r *rig) repress(trap attrs.MAD) {
	r.sendRepress(trap)
	r.repressed = append(r.repressed, trap)
	r.traps = slices.DeleteFunc(r.traps, sameMAD(trap))
}
