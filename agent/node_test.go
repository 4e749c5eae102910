package agent_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// The tests that use a node call the core directly, for what a fabric cannot show.

const (
	managerLID attrs.LID = 1
	firstLID   attrs.LID = 10 // a node's end port n has this LID plus n

	trapInterval = 1073741824 * time.Nanosecond // of SubnetTimeOut 18
)

// activeDevice returns a device whose ports are all Active and managed. A
// switch reaches its manager by port 1.
func activeDevice(info hw.Info) *mem.Device {
	d := mem.New(info, 0x100)
	for n := range info.Ports() {
		d.UpdatePort(n, func(p *hw.Port) {
			p.State = attrs.Active
			p.Phys = attrs.LinkUp
			if n == info.EndPort(n) {
				p.LID = firstLID + attrs.LID(n)
				p.SMLID = managerLID
				p.SMSL = 5
				p.SubnetTimeout = 18
			}
		})
	}
	if info.LinearCap > 0 {
		_ = d.WriteTable(hw.Table{Kind: hw.Linear}, int(managerLID), []byte{1})
	}
	return d
}

func newAgent(t testing.TB, d hw.Device, options agent.Options) *agent.Agent {
	t.Helper()
	a, err := agent.New(d, options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// arriving returns a LID-routed packet from the manager that has come in by port 1.
func arriving(m attrs.MAD) *hw.Packet {
	buffer := make(attrs.MAD, 0, attrs.MaxMADSize)
	return &hw.Packet{
		MAD: append(buffer, m...), SLID: managerLID, DLID: firstLID, Port: 1,
		PKey: 0xffff, QP: 1, QKey: 0x80010000,
	}
}

var errStuck = errors.New("the bus is stuck")

// flaky is a device whose calls a test can fail. It batches its writes.
type flaky struct {
	*mem.Device
	// fault, if set, is asked before each call.
	fault func(call string) error
	// writesAnyway makes a write that fails take effect all the same.
	writesAnyway bool
	uncommitted  bool
}

func (d *flaky) ask(call string) error {
	if d.fault == nil {
		return nil
	}
	return d.fault(call)
}

func (d *flaky) write(call string, do func() error) error {
	err := d.ask(call)
	if err != nil && !d.writesAnyway {
		return err
	}
	return errors.Join(err, do())
}

// failing makes every call of these methods return err.
func (d *flaky) failing(err error, calls ...string) {
	d.fault = func(call string) error {
		if slices.Contains(calls, call) {
			return err
		}
		return nil
	}
}

func (d *flaky) Node() (hw.Node, error) {
	if err := d.ask("Node"); err != nil {
		return hw.Node{}, err
	}
	return d.Device.Node()
}

func (d *flaky) Port(n attrs.PortNum) (hw.Port, error) {
	if err := d.ask("Port"); err != nil {
		return hw.Port{}, err
	}
	return d.Device.Port(n)
}

func (d *flaky) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := d.ask("ReadTable"); err != nil {
		return err
	}
	return d.Device.ReadTable(t, offset, dst)
}

func (d *flaky) SetNode(c hw.NodeConfig) error {
	return d.write("SetNode", func() error { return d.Device.SetNode(c) })
}

func (d *flaky) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	return d.write("SetPort", func() error { return d.Device.SetPort(n, c) })
}

func (d *flaky) Control(n attrs.PortNum, c hw.Command) error {
	return d.write("Control", func() error { return d.Device.Control(n, c) })
}

func (d *flaky) WriteTable(t hw.Table, offset int, src []byte) error {
	d.uncommitted = true
	return d.write("WriteTable", func() error { return d.Device.WriteTable(t, offset, src) })
}

func (d *flaky) Commit() error {
	err := d.ask("Commit")
	if err == nil {
		d.uncommitted = false
	}
	return err
}

// port reads a port from the hardware's side.
func (d *flaky) port(n attrs.PortNum) hw.Port {
	p, _ := d.Device.Port(n)
	return p
}

// lock gives an end port the right key.
func (d *flaky) lock(n attrs.PortNum, level uint8, leaseSeconds uint16) {
	d.UpdatePort(n, func(p *hw.Port) {
		p.MKey = rightKey
		p.MKeyProtect = level
		p.MKeyLease = leaseSeconds
	})
}

// node is an agent on a flaky device, with a clock and a key of the test's.
type node struct {
	testing.TB
	*agent.Agent
	dev     *flaky
	now     time.Duration
	key     attrs.MKey    // in every request
	port    attrs.PortNum // where requests arrive
	reports []agent.Report
}

func newNode(t testing.TB, info hw.Info) *node {
	return newNodeWith(t, activeDevice(info), agent.Options{})
}

func newNodeWith(t testing.TB, d *mem.Device, options agent.Options) *node {
	n := &node{TB: t, dev: &flaky{Device: d}, now: time.Second, port: 1}
	options.Log = slog.New(slog.DiscardHandler)
	options.Watch = func(r agent.Report) { n.reports = append(n.reports, r) }
	n.Agent = newAgent(t, n.dev, options)
	return n
}

// smp returns a LID-routed InfiniBand SMP.
func (n *node) smp(method attrs.Method, id attrs.ID, modifier uint32, data []byte) attrs.MAD {
	m := attrs.NewSMP(method, id, modifier)
	m.SetMKey(n.key)
	copy(m[atData:], data)
	return m
}

// exchange returns the reply to a request from the manager, or nil.
func (n *node) exchange(m attrs.MAD) attrs.MAD {
	p := arriving(m)
	p.Port = n.port
	if !n.Handle(n.now, p) {
		return nil
	}
	return p.MAD
}

// wantReply wants a reply with a status.
func (n *node) wantReply(status attrs.Status, m attrs.MAD) attrs.MAD {
	n.Helper()
	reply := n.exchange(m)
	if reply == nil || reply[atMethod] != byte(getResp) || reply.Status() != status {
		n.Fatalf("%v: got %v, want status %v", m, reply, status)
	}
	return reply
}

func (n *node) wantSilence(m attrs.MAD) {
	n.Helper()
	if reply := n.exchange(m); reply != nil {
		n.Errorf("got %v, want silence", reply)
	}
}

func (n *node) get(id attrs.ID, modifier uint32) []byte {
	n.Helper()
	return n.wantReply(success, n.smp(get, id, modifier, nil)).Data()
}

// portEdit returns a Set(PortInfo) as a manager makes it: what was read, with no
// state change, and with some bytes replaced.
func (n *node) portEdit(modifier uint32, changes bytesAt) attrs.MAD {
	n.Helper()
	return n.smp(set, portInfo, modifier, editPortInfo(n.get(portInfo, modifier), changes))
}

func editPortInfo(data []byte, changes bytesAt) []byte {
	data[atState] &= 0xf0
	data[atPhysState] &= 0x0f
	return patch(data, changes)
}

// advance lets time pass, polling whenever the agent asks. It returns the traps that were sent.
func (n *node) advance(d time.Duration) []*hw.Packet {
	n.Helper()
	var sent []*hw.Packet
	end := n.now + d
	for range 100000 {
		p := arriving(nil)
		if n.Poll(n.now, p) {
			sent = append(sent, p)
			continue
		}
		at, wakes := n.NextWake()
		if !wakes || at > end {
			n.now = end
			return sent
		}
		n.now = max(n.now, at)
	}
	n.Fatalf("the agent spins at %v", n.now)
	return nil
}

// reported returns the reports of one kind.
func (n *node) reported(kind agent.ReportKind) []agent.Report {
	var found []agent.Report
	for _, r := range n.reports {
		if r.Kind == kind {
			found = append(found, r)
		}
	}
	return found
}

// raised returns the numbers of the traps that were raised, in order.
func (n *node) raised() []int {
	var numbers []int
	for _, r := range n.reported(agent.TrapRaised) {
		numbers = append(numbers, int(r.Notice.Trap))
	}
	return numbers
}

// trapNumber reads an InfiniBand trap's number.
func trapNumber(m attrs.MAD) int { return int(binary.BigEndian.Uint16(m[atData+atTrapNumber:])) }

// issuer reads the LID of the port that sent an InfiniBand trap.
func issuer(m attrs.MAD) attrs.LID { return attrs.LID(binary.BigEndian.Uint16(m[atData+atIssuerLID:])) }

// snapshot returns all that a device holds.
func snapshot(d *mem.Device) string {
	var b bytes.Buffer
	info := d.Info()
	node, _ := d.Node()
	fmt.Fprintf(&b, "%#v", node)
	for n := range info.Ports() {
		p, _ := d.Port(n)
		fmt.Fprintf(&b, "%#v %x", p, uint64(p.MKey))
	}
	for table, size := range info.Tables() {
		data := make([]byte, size)
		_ = d.ReadTable(table, 0, data)
		b.Write(data)
	}
	return b.String()
}
