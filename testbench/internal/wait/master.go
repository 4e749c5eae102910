package wait

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

const (
	probeInterval = 50 * time.Millisecond
	stateMaster   = 3 // in SMInfo
	// probeTIDs marks our TIDs, apart from those of programs and of test hosts.
	probeTIDs = 0xfffb << 48
)

// masterSearch asks the managers for their SMInfo, again and again.
type masterSearch struct {
	*Wait
	at        *fabric.Node
	tid       uint64
	listening map[*fabric.Port]bool
	timer     *fabric.Timer
}

// ForMaster waits until a manager on a node, or on any if at is nil, says that it is the master.
func (w *Wait) ForMaster(at *fabric.Node) {
	w.waiter.probes++
	s := &masterSearch{Wait: w, at: at, tid: probeTIDs | w.waiter.probes, listening: map[*fabric.Port]bool{}}
	w.hooks.AddFunc(func() { s.timer.Stop() })
	s.probeAll()
}

func (s *masterSearch) probeAll() {
	s.timer = s.fabric.After(probeInterval, s.probeAll)
	for _, p := range s.fabric.Managers() {
		if !s.ended && !p.Node.IsOff() && (s.at == nil || s.at == p.Node) {
			s.probe(p)
		}
	}
}

func (s *masterSearch) probe(p *fabric.Port) {
	if !s.listening[p] {
		s.listening[p] = true
		s.hooks.AddFunc(p.Listen(func(reply *fabric.Packet) bool { return s.receive(p, reply.MAD) }))
	}
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDSMInfo, 0).Direct()
	if p.Node.Info.Has(hw.OmniPath) {
		get = stl.NewSMP(attrs.MethodGet, attrs.IDSMInfo, 0).Direct()
	}
	get.SetTID(s.tid)
	get.SetHopPointer(1) // as after its only step
	p.Ask(fabric.NewPacket(hw.Packet{MAD: get, SLID: attrs.PermissiveLID, DLID: attrs.PermissiveLID, PKey: attrs.DefaultPKey}))
}

func (s *masterSearch) receive(p *fabric.Port, m attrs.MAD) bool {
	if m.TID() != s.tid || m.Method() != attrs.MethodGetResp || !m.Class().IsSMP() {
		return false
	}
	if m.Status() == attrs.StatusOK && managerState(m) == stateMaster {
		s.outcome.Port = p
		s.endAt(p.Node)
	}
	return true
}

func managerState(reply attrs.MAD) uint8 {
	if reply.BaseVersion() == attrs.VersionIB {
		return (*attrs.SMInfo)(reply.Data()).State()
	}
	var info stl.SMInfo
	copy(info[:], reply.Data()) // a program's reply may be short
	return info.State()
}
