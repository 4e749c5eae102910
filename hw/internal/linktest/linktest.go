// Package linktest plays a cable for the tests of simulated devices.
package linktest

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Hardware is the side of a simulated device that its silicon would change.
type Hardware interface {
	Info() hw.Info
	UpdateNode(change func(*hw.Node))
	UpdatePort(n attrs.PortNum, change func(*hw.Port))
	Raise(hw.Event)
}

// SetLink trains a port's link to Init or drops it, and raises the event.
func SetLink(d Hardware, n attrs.PortNum, up bool) {
	const neighborGUID = 0x200
	info := d.Info()
	d.UpdatePort(n, func(p *hw.Port) {
		p.Apply(hw.Poll)
		if !up {
			return
		}
		p.State = attrs.Init
		p.Phys = attrs.LinkUp
		p.WidthActive = p.WidthEnabled.Best()
		p.SpeedActive = p.SpeedEnabled.Best()
		if info.Has(hw.OmniPath) {
			p.NeighborGUID = neighborGUID
		}
	})
	d.UpdateNode(func(node *hw.Node) { node.PortStateChange = info.Type == attrs.Switch })
	d.Raise(hw.Event{Kind: hw.LinkChanged, Port: n})
}
