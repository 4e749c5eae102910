package fabric

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// OnSettled calls fn each time that a packet or a command, and all that follows
// from it, has run, until stop is called. fn must only look.
func (f *Fabric) OnSettled(fn func()) (stop func()) { return f.onSettled.add(fn) }

// OnSet calls fn with the attribute of each subnet management Set that a node's
// agent takes, and with each of an Aggregate's, until stop is called.
func (f *Fabric) OnSet(fn func(*Node, attrs.ID)) (stop func()) { return f.onSet.add(fn) }

func (n *Node) noteSet(set attrs.MAD) {
	if !set.Class().IsSMP() {
		return
	}
	n.unknown = 0
	if len(n.Fabric.onSet) == 0 {
		return
	}
	for id := range attributesIn(set) {
		for _, fn := range n.Fabric.onSet {
			(*fn)(n, id)
		}
	}
}

// SentTrap is one kind of trap from one node.
type SentTrap struct {
	Node *Node
	Trap attrs.Trap
}

// OnTrap calls fn whenever a node sends a trap to its subnet manager, until stop is called.
func (f *Fabric) OnTrap(fn func(SentTrap)) (stop func()) { return f.onTrap.add(fn) }

func (n *Node) noteTrap(m attrs.MAD) {
	sent := SentTrap{Node: n}
	switch {
	case !m.Class().IsSMP():
		return
	case m.BaseVersion() == attrs.VersionIB:
		sent.Trap = (*attrs.Notice)(m.Data()).Trap()
	default:
		var notice stl.Notice
		copy(notice[:], m.Data()) // an external agent's may be short
		sent.Trap = notice.Trap()
	}
	for _, fn := range n.Fabric.onTrap {
		(*fn)(sent)
	}
}

// HoldSMPs keeps the subnet management requests that software sends from now on
// waiting for d, so that commands can come between two SMPs of a sweep. On a
// manual clock the test itself sends, so it does nothing.
func (f *Fabric) HoldSMPs(d time.Duration) {
	if f.holding || !f.RealTime() {
		return
	}
	f.holding = true
	f.After(d, func() {
		f.holding = false
		held := f.held
		f.held = nil
		for _, send := range held {
			send()
		}
	})
}

// hold reports whether it has kept a packet for later.
func (f *Fabric) hold(from *Port, p *Packet) bool {
	if !p.isSMP() || !p.MAD.Valid() || p.MAD.Method().IsResponse() || len(f.held) == maxDelayed {
		return false
	}
	later := p.Clone()
	f.held = append(f.held, func() { f.Send(from, later) })
	return true
}

// Ask gives a request straight to the programs on an end port, as if it had
// passed the node's agent. The M_Key's lease and count therefore stay as they are.
func (p *Port) Ask(request *Packet) {
	request.Port = p.Num
	request.Local = true
	if p.rare != nil {
		offer(p.rare.listeners, request)
	}
}
