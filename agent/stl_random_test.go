package agent_test

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

var stlIDs = []attrs.ID{
	nodeDescription, nodeInfo, switchInfo, portInfo, pkeyTable, slToSC, vlArbitration, linearTable, multicastTable,
	smInfo, ledInfo, cableInfo, aggregate, scToSC, scToSL, scToVLr, scToVLt, scToVLnt, portStateInfo,
	portGroupForwarding, portGroupTable, bufferControl, stlCongestionInfo, stlSwitchLog, stlSwitchCongestion,
	stlPortCongestion, hfiLog, hfiCongestionSetting, hfiControlTable,
}

// oddSwitch has tables whose sizes are no multiples of their blocks.
func oddSwitch() hw.Info {
	info := mem.OPASwitch(hw.MaxPorts)
	info.Features = hw.OmniPath | hw.EnhancedPort0
	info.LinearCap = 100
	info.MulticastCap = 13
	info.PortGroupForwardingCap = 70
	info.PortGroupCap = 9
	info.PartitionCap = 200
	info.PartitionEnforcementCap = 0
	info.CongestionTableCap = 20
	info.VLArbHighCap = 0
	return info
}

// likelyModifier favours the values that name something, which a fuzzer is slow to find.
func likelyModifier(r *rand.Rand) uint32 {
	var modifier uint32
	for range 4 {
		modifier = modifier<<8 | pick(r, 0, 0, 0, 1, 1, 2, 1<<r.IntN(8), 254, r.Uint32N(256))
	}
	return modifier
}

// randomSTLRequest returns an attribute, and data for it.
func randomSTLRequest(r *rand.Rand, source *rand.ChaCha8) (attrs.ID, []byte) {
	const mostData, word = 2016, 8
	if r.IntN(len(stlIDs)) == 0 {
		return scToSCMultiSet, make([]byte, 96) // a random block can write 64,516 tables
	}
	id := pick(r, stlIDs...)
	data := make([]byte, pick(r, mostData, r.IntN(mostData+1)))
	_, _ = source.Read(data)
	if id != aggregate {
		return id, data
	}
	segments := data
	for len(segments) >= word {
		words := r.IntN(128)
		binary.BigEndian.PutUint16(segments, uint16(pick(r, stlIDs...)))
		binary.BigEndian.PutUint16(segments[2:], uint16(words))
		binary.BigEndian.PutUint32(segments[4:], likelyModifier(r))
		segments = segments[min(word+word*words, len(segments)):]
	}
	return id, data
}

// The device fails, which shows as Busy, if the agent reaches outside its ports or tables.
func TestSTLRandomRequests(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	r := rand.New(source)
	for _, info := range []hw.Info{mem.HFI(2), mem.OPASwitch(8), oddSwitch()} {
		n := newSTLNode(t, info)
		n.stopWatching()
		served := 0
		for range 20000 {
			id, data := randomSTLRequest(r, source)
			n.key = n.dev.port(info.EndPort(1)).MKey
			p := n.packet(pick(r, get, set), id, likelyModifier(r), data)
			if !n.Handle(0, p) || !p.MAD.Valid() || p.MAD.Status() == busy {
				t.Fatal(p.MAD)
			}
			if p.MAD.Status() == success {
				served++
			}
		}
		if served < 500 {
			t.Errorf("only %d requests were valid", served)
		}
	}
}
