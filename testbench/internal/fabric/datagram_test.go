package fabric_test

import (
	"reflect"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/internal/fabric"
)

const star = `
Switch 20 "S"
[1] "A"[1]
[2] "B"[1]
[17] "C"[1]
Hca 1 "A"
Hca 1 "B"
Hca 1 "C"
`

// activeStar gives A, B and C the LIDs 1, 2 and 3, and puts all three in the
// first multicast group. heard collects what each gets.
func activeStar(t *testing.T) (f *fabric.Fabric, heard map[string]attrs.Datagram) {
	f = build(t, star, fabric.Options{})
	heard = map[string]attrs.Datagram{}
	for lid, n := range f.Nodes {
		for _, p := range n.Ports() {
			p.Update(func(s *hw.Port) {
				s.State = attrs.Active
				s.LID = attrs.LID(lid)
				s.NeighborMTU = attrs.MTU1024
			})
			p.ListenData(func(packet *fabric.Packet) bool {
				heard[n.ID] = packet.Clone().Datagram()
				return true
			})
		}
	}
	s := f.Nodes[0]
	s.Update(func(s *hw.Node) { s.LinearTop = 3 })
	peertest.Must(t, s.Chip.WriteTable(hw.Table{Kind: hw.Linear}, 1, []byte{1, 2, 17}))
	peertest.Must(t, s.Chip.WriteTable(hw.Table{Kind: hw.Multicast, Index: 0}, 0, []byte{0, 1<<1 | 1<<2}))
	peertest.Must(t, s.Chip.WriteTable(hw.Table{Kind: hw.Multicast, Index: 1}, 0, []byte{0, 1 << 1}))
	return f, heard
}

func TestWholeDatagramsFollowTheTables(t *testing.T) {
	tests := map[string]struct {
		dlid    attrs.LID
		pkey    attrs.PKey
		size    int
		hearers []string
		dropped fabric.Reason
	}{
		"unicast":     {dlid: 3, pkey: attrs.DefaultPKey, size: 1024, hearers: []string{"C"}},
		"multicast":   {dlid: 0xc000, pkey: attrs.DefaultPKey, size: 5, hearers: []string{"B", "C"}},
		"empty group": {dlid: 0xc001, pkey: attrs.DefaultPKey, size: 5, dropped: fabric.NoRoute},
		"stranger":    {dlid: 3, pkey: 0x8001, size: 5, dropped: fabric.BadPKey},
		"too long":    {dlid: 3, pkey: attrs.DefaultPKey, size: 1025, dropped: fabric.TooLong},
	}
	for name, test := range tests {
		f, heard := activeStar(t)
		sent := attrs.Datagram{
			SL: 3, SLID: 1, DLID: test.dlid, PKey: test.pkey, SourceQP: 8, DestQP: 9, QKey: 0xb1b,
			GRH:     &attrs.GRH{HopLimit: 7, Dest: attrs.GID{0xff, 0x12}},
			Payload: make([]byte, test.size),
		}
		var outcome fabric.Outcome
		f.Do(func() { outcome = f.Send(f.Nodes[1].Port(1), fabric.FromDatagram(&sent)) })
		want := map[string]attrs.Datagram{}
		for _, node := range test.hearers {
			want[node] = sent
		}
		if outcome.Dropped != test.dropped || !reflect.DeepEqual(heard, want) {
			t.Errorf("%s: %+v, and heard %+v", name, outcome, heard)
		}
	}
}

func TestCounterRequestAllocatesNothing(t *testing.T) {
	const portCounters, portSelect = 0x12, 65
	f, _ := activeStar(t)
	from := f.Nodes[1].Port(1)
	var status attrs.Status
	from.Listen(func(reply *fabric.Packet) bool {
		status = reply.MAD.Status()
		return true
	})
	request := attrs.NewSMP(attrs.MethodGet, portCounters, 0)
	request.SetClass(attrs.ClassPerformance)
	request[portSelect] = 1
	template := fabric.NewPacket(hw.Packet{MAD: request, DLID: 3, PKey: attrs.DefaultPKey})
	p := template.Clone()
	var outcome fabric.Outcome
	allocations := testing.AllocsPerRun(20, func() {
		buffer := p.MAD[:0]
		*p = *template
		p.MAD = append(buffer, request...)
		outcome = f.Send(from, p)
	})
	if allocations != 0 || outcome.At != from || status != attrs.StatusOK {
		t.Errorf("%v allocations, status %v, %+v", allocations, status, outcome)
	}
}
