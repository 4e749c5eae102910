package fabric

import (
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Port is one port of a node.
type Port struct {
	Node    *Node
	Num     attrs.PortNum
	up      bool
	peer    *Port
	traffic [trafficTallies]uint64
	rare    *rarePort
}

// rarePort is what few ports ever need, kept apart so that ports stay small.
type rarePort struct {
	former    *Port // the peer before the cable was pulled
	wire      Wire
	listeners hooks[Listener]
	managers  int
	errors    ErrorRate
	badRun    uint8 // damaged packets, less the good ones since
	tallies   [tallies]uint64
}

func (p *Port) extra() *rarePort {
	if p.rare == nil {
		p.rare = new(rarePort)
	}
	return p.rare
}

func (p *Port) String() string { return fmt.Sprintf("%q[%d]", p.Node.ID, p.Num) }

// End returns the port that holds p's LID: port 0 on a switch, else p.
func (p *Port) End() *Port { return p.Node.Port(p.Node.Info.EndPort(p.Num)) }

// State reads the port from its chip.
func (p *Port) State() hw.Port {
	state, _ := p.Node.Chip.Port(p.Num)
	return state
}

// Update changes the port from the hardware's side.
func (p *Port) Update(change func(*hw.Port)) {
	p.Node.Chip.UpdatePort(p.Num, change)
	p.Node.Changed()
}

// Query returns the reply that the node's agent would give to a local Get, as
// a driver's own query gets it: at once, past any M_Key, and leaving no trace.
func (p *Port) Query(get attrs.MAD) attrs.MAD {
	packet := hw.Packet{MAD: append(make(attrs.MAD, 0, attrs.MaxMADSize), get...), Port: p.End().Num, Local: true, PKey: attrs.DefaultPKey}
	if a, err := agent.New(unlocked{p.Node.Chip}, agent.Options{}); err == nil {
		a.Handle(0, &packet)
	}
	return packet.MAD
}

// unlocked shows a device without its keys.
type unlocked struct{ hw.Device }

func (u unlocked) Port(n attrs.PortNum) (hw.Port, error) {
	p, err := u.Device.Port(n)
	p.MKey = 0
	return p, err
}

// PKeys yields the port's P_Key table, empty slots included.
func (p *Port) PKeys(yield func(int, attrs.PKey) bool) {
	table, block := hw.Table{Kind: hw.PKeys, Port: p.Num}, p.Node.Fabric.scratch[:64]
	for i := range p.Node.Info.TableSize(table) / 2 {
		if i%32 == 0 {
			_ = p.Node.Chip.ReadTable(table, 2*i, block[:min(64, p.Node.Info.TableSize(table)-2*i)])
		}
		if !yield(i, attrs.PKey(binary.BigEndian.Uint16(block[i%32*2:]))) {
			return
		}
	}
}

// DefaultPKey returns the key that the port sends with unless told otherwise:
// its best in the default partition, or else its first.
func (p *Port) DefaultPKey() (best attrs.PKey) {
	for i, key := range p.PKeys {
		if key == attrs.DefaultPKey {
			return key
		}
		if i == 0 || key == attrs.LimitedPKey {
			best = key
		}
	}
	return best
}

// Listener is software on an end port. It reports whether it took the packet,
// which it must neither change nor keep.
type Listener func(*Packet) bool

// Listen offers l the MADs that reach an end port, ahead of earlier listeners,
// until stop is called. A Get or Set that nobody takes is refused.
func (p *Port) Listen(l Listener) (stop func()) { return p.extra().listeners.add(l, true) }

// ListenLast is Listen for one that takes what the others leave.
func (p *Port) ListenLast(l Listener) (stop func()) { return p.extra().listeners.add(l, false) }

// HasManager reports whether a subnet manager holds the end port.
func (p *Port) HasManager() bool { return p.rare != nil && p.rare.managers > 0 }

// SetSM adds or removes one manager's hold on an end port's IsSM bit.
func (p *Port) SetSM(on bool) {
	before := p.HasManager()
	if on {
		p.extra().managers++
	} else {
		p.extra().managers--
	}
	if p.HasManager() != before {
		p.Update(func(s *hw.Port) { s.Services ^= attrs.CapIsSM })
		p.Node.Raise(hw.Event{Kind: hw.ServicesChanged, Port: p.Num})
	}
}
