package cable

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
)

// Node is a device with cables to the bench. It implements hw.Device, hw.Transport
// and hw.GeneralServices, so give it to the agent as both. Like any device, it is
// for one goroutine at a time.
//
// It plays the part of the silicon that the bench would: a cabled port's link
// states are the cable's, and a switch forwards by the device's tables. All else
// is the device's, which also gets each command that its own port is ready for.
type Node struct {
	device hw.Device
	info   hw.Info
	links  []*link // by port number; nil without a cable
	ready  wake.Signal

	changed         []attrs.PortNum // whose LinkChanged has not been taken yet
	portStateChange bool

	smps     chan arrival
	others   chan arrival
	askerGRH *attrs.GRH // of the last MAD for QP 1

	closed  chan struct{}
	close   func()
	watcher sync.WaitGroup
}

// Plug gives each of some ports a cable, by the path of the bench's socket. The
// bench may come later, and go and return. The default log is slog.Default().
func Plug(device hw.Device, paths map[attrs.PortNum]string, log *slog.Logger) (*Node, error) {
	n := &Node{
		device: device,
		info:   device.Info(),
		ready:  wake.NewSignal(),
		smps:   make(chan arrival, queueLength),
		others: make(chan arrival, queueLength),
		closed: make(chan struct{}),
	}
	if n.info.Has(hw.OmniPath) {
		return nil, errors.New("a cable carries only InfiniBand")
	}
	n.close = sync.OnceFunc(n.unplug)
	n.links = make([]*link, int(n.info.NumPorts)+1)
	for number, path := range paths {
		if err := n.plug(number, path, log); err != nil {
			return nil, errors.Join(err, n.Close())
		}
	}
	if notifier, ok := hw.As[hw.Notifier](device); ok {
		n.watcher.Go(func() { n.passOn(notifier.Ready()) })
	}
	return n, nil
}

func (n *Node) plug(number attrs.PortNum, path string, log *slog.Logger) error {
	if number == 0 || number > n.info.NumPorts {
		return fmt.Errorf("port %d cannot take a cable; the device has ports 1 to %d", number, n.info.NumPorts)
	}
	p, err := n.device.Port(number)
	if err != nil {
		return fmt.Errorf("port %d: %w", number, err)
	}
	l := &link{node: n, number: number}
	l.end = Dial(path, l, log)
	l.powerOn(&p)
	n.links[number] = l
	return nil
}

func (n *Node) passOn(below <-chan struct{}) {
	for {
		select {
		case <-n.closed:
			return
		case <-below:
			n.ready.Notify()
		}
	}
}

// Close pulls the cables. It leaves the device open.
func (n *Node) Close() error {
	n.close()
	return nil
}

func (n *Node) unplug() {
	close(n.closed)
	for _, l := range n.links {
		if l != nil {
			_ = l.end.Close() // it never fails
		}
	}
	n.watcher.Wait()
	n.ready.Notify()
}

// link returns nil for a port that has no cable, or does not exist.
func (n *Node) link(number attrs.PortNum) *link {
	if int(number) >= len(n.links) {
		return nil
	}
	return n.links[number]
}

// Unwrap returns the device, for hw.As.
func (n *Node) Unwrap() hw.Device { return n.device }

// Ready implements hw.Notifier.
func (n *Node) Ready() <-chan struct{} { return n.ready }

// Info implements hw.Device.
func (n *Node) Info() hw.Info { return n.info }

// Node implements hw.Device.
func (n *Node) Node() (hw.Node, error) {
	node, err := n.device.Node()
	if n.portStateChange {
		node.PortStateChange = true
	}
	return node, err
}

// SetNode implements hw.Device.
func (n *Node) SetNode(c hw.NodeConfig) error { return n.device.SetNode(c) }

// Port implements hw.Device.
func (n *Node) Port(number attrs.PortNum) (hw.Port, error) {
	p, err := n.device.Port(number)
	if l := n.link(number); l != nil {
		l.show(&p)
	}
	return p, err
}

// SetPort implements hw.Device.
func (n *Node) SetPort(number attrs.PortNum, c hw.PortConfig) error {
	if err := n.device.SetPort(number, c); err != nil {
		return err
	}
	l := n.link(number)
	if l == nil || l.phys == attrs.LinkUp {
		return nil
	}
	// A port that is still training tries its new widths and speeds at once.
	if next := offerOf(l.phys, &c); next != l.offered {
		l.retrain(next)
	}
	return nil
}

// Control implements hw.Device.
func (n *Node) Control(number attrs.PortNum, c hw.Command) error {
	l := n.link(number)
	if l != nil && (c.DropsLink() || c == hw.Arm || c == hw.Activate) {
		return n.controlLink(l, c)
	}
	if err := n.device.Control(number, c); err != nil {
		return err
	}
	if c == hw.ClearPortStateChange {
		n.portStateChange = false
	}
	return nil
}

func (n *Node) controlLink(l *link, c hw.Command) error {
	own, err := n.device.Port(l.number)
	if err != nil {
		return err
	}
	ownAfter := own
	ownAfter.Apply(c)
	if c.DropsLink() || ownAfter.State != own.State {
		if err := n.device.Control(l.number, c); err != nil {
			return err
		}
	}
	shown := own
	l.show(&shown)
	shown.Apply(c)
	l.state = shown.State
	if c.DropsLink() {
		l.retrain(offerOf(shown.Phys, &own.PortConfig))
	}
	return nil
}

// ReadTable implements hw.Device.
func (n *Node) ReadTable(t hw.Table, offset int, dst []byte) error {
	return n.device.ReadTable(t, offset, dst)
}

// WriteTable implements hw.Device.
func (n *Node) WriteTable(t hw.Table, offset int, src []byte) error {
	return n.device.WriteTable(t, offset, src)
}

// WriteTables implements hw.WildcardWriter.
func (n *Node) WriteTables(set hw.TableSet, offset int, src []byte) error {
	return hw.WriteTables(n.device, set, offset, src)
}

// NextEvent implements hw.Device.
func (n *Node) NextEvent() (hw.Event, bool) {
	n.followLinks()
	if len(n.changed) > 0 {
		e := hw.Event{Kind: hw.LinkChanged, Port: n.changed[0]}
		n.changed = n.changed[1:]
		return e, true
	}
	for {
		e, ok := n.device.NextEvent()
		if !ok || n.passes(e) {
			return e, ok
		}
	}
}

func (n *Node) followLinks() {
	for _, l := range n.links {
		if l != nil && l.follow() {
			n.noteChange(l.number)
		}
	}
}

func (n *Node) noteChange(number attrs.PortNum) {
	n.portStateChange = n.info.Type == attrs.Switch
	if !slices.Contains(n.changed, number) {
		n.changed = append(n.changed, number)
	}
}

// passes follows an event of the device's, and reports whether the agent is to hear of it.
func (n *Node) passes(e hw.Event) bool {
	switch e.Kind {
	case hw.LinkChanged:
		return n.link(e.Port) == nil
	case hw.PortReset:
		n.resetLink(n.link(e.Port))
	case hw.Reset:
		for _, l := range n.links {
			n.resetLink(l)
		}
	}
	return true
}

// resetLink takes nil for a port without a cable.
func (n *Node) resetLink(l *link) {
	if l == nil {
		return
	}
	p, err := n.device.Port(l.number)
	if err != nil {
		l.retrain(l.offered)
		return
	}
	l.powerOn(&p)
}
