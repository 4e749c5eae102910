package agent_test

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// countingNode is an Active adapter with one 32-bit counter, and its agent.
type countingNode struct {
	*mem.Device
	*mem.Counters
	agent  *agent.Agent
	packet hw.Packet
}

var xmitData = hw.Counter{Kind: hw.XmitData}

func newCountingNode(t *testing.T, info hw.Info) *countingNode {
	n := &countingNode{
		Device:   mem.New(info, 0x100),
		Counters: mem.NewCounters(hw.CounterSet{Counters: []hw.CounterInfo{{Kind: hw.XmitData, Bits: 32}}}),
		packet:   hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)},
	}
	n.UpdatePort(1, func(p *hw.Port) {
		p.State = attrs.Active
		p.LID = 5
	})
	var err error
	n.agent, err = agent.New(n, agent.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// get asks for port 1's PortCountersExtended or PortStatus. It returns
// PortXmitData, and whether the answer was OK.
func (n *countingNode) get(version uint8, from attrs.LID, key attrs.PKey) (uint64, bool) {
	m := n.packet.MAD[:attrs.MADSize]
	clear(m)
	valueAt := 72
	copy(m, "\x01\x04\x01\x01")
	m.SetAttributeID(0x1d)
	if version == attrs.VersionSTL {
		valueAt = 32
		copy(m, "\x80\x04\x80\x01")
		m.SetAttributeID(0x40)
	}
	n.packet = hw.Packet{MAD: m, SLID: from, DLID: 5, Port: 1, PKey: key, QP: 1, QKey: attrs.GeneralQKey}
	if !n.agent.Handle(0, &n.packet) || m.Method() != attrs.MethodGetResp || m.Status() != attrs.StatusOK {
		return 0, false
	}
	return binary.BigEndian.Uint64(m[valueAt:]), true
}

func TestTheAgentPollsNarrowCounters(t *testing.T) {
	n := newCountingNode(t, mem.HCA(1))
	if !slices.Contains(n.agent.Classes(), attrs.ClassPerformance) {
		t.Errorf("the classes are %v", n.agent.Classes())
	}
	var now time.Duration
	for range 10 {
		n.Count(1, xmitData, 1<<31)
		now, _ = n.agent.NextWake()
		n.agent.Poll(now, &n.packet)
	}
	if got, _ := n.get(attrs.VersionIB, 9, attrs.DefaultPKey); got != 10<<31 {
		t.Errorf("PortXmitData is %#x", got)
	}
	if allocations := testing.AllocsPerRun(10, func() { n.get(attrs.VersionIB, 9, attrs.DefaultPKey) }); allocations != 0 {
		t.Errorf("a Get makes %v allocations", allocations)
	}

	// After a reset the count starts again, whatever the hardware holds.
	n.Count(1, xmitData, 700)
	n.Raise(hw.Event{Kind: hw.Reset})
	n.agent.Poll(now, &n.packet)
	n.Count(1, xmitData, 3)
	values := make([]uint64, 2)
	err := n.agent.ReadCounters(1, []hw.Counter{{Kind: hw.RcvData}, xmitData}, values)
	if err != nil || !slices.Equal(values, []uint64{0, 3}) {
		t.Errorf("after a reset the counters are %v, %v", values, err)
	}
}

func TestOmniPathCountersNeedTheManagementPartition(t *testing.T) {
	const (
		stranger attrs.LID = 9
		itself   attrs.LID = 5

		limitedMember = "\x80\x01\x7f\xff\x00\x00"
		fullMember    = "\x80\x01\x7f\xff\xff\xff"
	)
	n := newCountingNode(t, mem.HFI(1))
	for _, c := range []struct {
		table    string
		version  uint8
		from     attrs.LID
		key      attrs.PKey
		answered bool
	}{
		{table: limitedMember, version: attrs.VersionSTL, from: stranger, key: 0xffff, answered: true},
		{table: limitedMember, version: attrs.VersionSTL, from: stranger, key: 0x8001},
		{table: limitedMember, version: attrs.VersionSTL, from: stranger, key: 0x7fff},
		{table: limitedMember, version: attrs.VersionSTL, from: itself, key: 0x8001, answered: true},
		{table: limitedMember, version: attrs.VersionSTL, from: itself, key: 0x7fff, answered: true},
		{table: limitedMember, version: attrs.VersionIB, from: stranger, key: 0x8001, answered: true},
		{table: fullMember, version: attrs.VersionSTL, from: stranger, key: 0xffff, answered: true},
		{table: fullMember, version: attrs.VersionSTL, from: stranger, key: 0x7fff},
	} {
		if err := n.WriteTable(hw.Table{Kind: hw.PKeys, Port: 1}, 0, []byte(c.table)); err != nil {
			t.Fatal(err)
		}
		if _, answered := n.get(c.version, c.from, c.key); answered != c.answered {
			t.Errorf("%+v: answered is %v", c, answered)
		}
	}
}
