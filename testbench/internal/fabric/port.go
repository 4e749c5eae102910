package fabric

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/mellanox"
)

// Port is one port of a node.
type Port struct {
	Node *Node
	Num  attrs.PortNum
	up   bool
	// faultless says that the link can neither refuse nor damage an SMP, and
	// that only the bench counts it.
	faultless bool
	powerOn   powerOnSettings
	peer      *Port
	smps      traffic      // on SL 0, which is all that most ports ever see
	lanes     *laneTraffic // every other packet
	rare      *rarePort
}

// rarePort is what few ports ever need, kept apart so that ports stay small.
type rarePort struct {
	former        *Port // the peer before the cable was pulled
	wire          Wire
	listeners     hooks[Listener]
	dataListeners hooks[Listener]
	onReregister  hooks[func()]
	onActive      hooks[func()]
	flap          *flap
	groups        map[attrs.GID]attrs.LID
	managers      int
	errors        ErrorRate
	badRun        uint8 // damaged packets, less the good ones since
	peerUnknown   bool  // the file that it came from does not know the far end
	counts        []count
	counterGroups mellanox.CounterGroups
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

// HasState is false for the base port 0 of an InfiniBand switch, whose PortState means nothing.
func (p *Port) HasState() bool { return p.Node.Info.HasLink(p.Num) || p.isOmniPath() }

// Update changes the port from the hardware's side.
func (p *Port) Update(change func(*hw.Port)) {
	p.Node.Chip.UpdatePort(p.Num, change)
	p.Node.Changed()
}

// SetMKey gives an end port a key behind the manager's back. The lease is in seconds.
func (p *Port) SetMKey(key attrs.MKey, protect uint8, lease uint16) {
	p.Update(func(s *hw.Port) {
		s.MKey = key
		s.MKeyProtect = protect
		s.MKeyLease = lease
	})
	p.Node.Raise(hw.Event{Kind: hw.MKeyChanged, Port: p.Num})
}

// OnReregister calls fn whenever a manager asks an end port's clients to
// register with the SA again, until stop is called. fn runs before the reply
// leaves, and what it sends leaves after that.
func (p *Port) OnReregister(fn func()) (stop func()) { return p.extra().onReregister.add(fn) }

// OnActive calls fn whenever an end port has become Active, as OnReregister does.
func (p *Port) OnActive(fn func()) (stop func()) { return p.extra().onActive.add(fn) }

func (p *Port) noteActive() {
	if p.rare != nil && p.State().State == attrs.Active {
		runAll(p.rare.onActive)
	}
}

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
	if p.HasManager() == before {
		return
	}
	f := p.Node.Fabric
	if on {
		f.managers = append(f.managers, p)
	} else {
		f.managers = slices.DeleteFunc(f.managers, func(other *Port) bool { return other == p })
	}
	p.Update(func(s *hw.Port) { s.Services ^= attrs.CapIsSM })
	p.Node.Raise(hw.Event{Kind: hw.ServicesChanged, Port: p.Num})
}

// Managers returns the end ports that subnet managers hold.
func (f *Fabric) Managers() []*Port { return slices.Clone(f.managers) }
