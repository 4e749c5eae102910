package agent_test

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// TestSTLRandomRequests sends likely modifiers, which a fuzzer is slow to find,
// to devices of odd sizes. The device fails, which shows as Busy, if the agent
// reaches outside its ports or tables.
func TestSTLRandomRequests(t *testing.T) {
	odd := mem.OPASwitch(hw.MaxPorts)
	odd.Features = hw.OmniPath | hw.EnhancedPort0
	odd.LinearCap, odd.MulticastCap, odd.PortGroupForwardingCap, odd.PortGroupCap = 100, 13, 70, 9
	odd.PartitionCap, odd.PartitionEnforcementCap, odd.CongestionTableCap, odd.VLArbHighCap = 200, 0, 20, 0
	ids := []uint16{
		0x10, 0x11, 0x12, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1b, 0x20, 0x31, 0x32, 0x80, 0x81, 0x82,
		0x83, 0x84, 0x85, 0x87, 0x88, 0x89, 0x8a, 0x8b, 0x8c, 0x8d, 0x8e, 0x8f, 0x90, 0x91, 0x94,
	}
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	likely := func() uint32 {
		return []uint32{0, 0, 0, 1, 1, 2, 1 << random.IntN(8), 254, random.Uint32N(256)}[random.IntN(9)]
	}
	modifier := func() uint32 { return likely()<<24 | likely()<<16 | likely()<<8 | likely() }

	for _, info := range []hw.Info{mem.HFI(2), mem.OPASwitch(8), odd} {
		n, served := newSTLNode(t, info), 0
		for range 20000 {
			data, id := make([]byte, []int{2016, random.IntN(2017)}[random.IntN(2)]), ids[random.IntN(len(ids))]
			if id == 0x94 {
				data = data[:min(len(data), 96)] // each block can write 64,516 tables
			} else {
				_, _ = source.Read(data)
			}
			for at := 0; id == 0x80 && at+8 <= len(data); at += 8 + 8*int(data[at+3]) {
				binary.BigEndian.PutUint64(data[at:], uint64(ids[random.IntN(len(ids)-1)])<<48|random.Uint64N(128)<<32|uint64(modifier()))
			}
			end, _ := n.dev.Port(info.EndPort(1))
			n.key = uint64(end.MKey)
			p := n.packet(1+byte(random.IntN(2)), id, modifier(), data)
			if !n.Handle(0, p) || !p.MAD.Valid() || p.MAD.Status() == attrs.StatusBusy {
				t.Fatal(p.MAD)
			}
			if p.MAD.Status() == attrs.StatusOK {
				served++
			}
		}
		if served < 500 {
			t.Errorf("only %d requests were valid", served)
		}
	}
}
