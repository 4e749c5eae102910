package mem_test

import (
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/mem"
)

func TestContract(t *testing.T) {
	enhanced, random := mem.Switch(hw.MaxPorts), mem.Switch(8)
	enhanced.Features = enhanced.Features&^hw.SLMapping | hw.EnhancedPort0
	random.LinearCap, random.RandomCap = 0, 100
	for name, info := range map[string]hw.Info{
		"HCA": mem.HCA(2), "switch": mem.Switch(36), "enhanced": enhanced, "random": random,
		"HFI": mem.HFI(2), "OPA switch": mem.OPASwitch(48),
	} {
		t.Run(name, func(t *testing.T) {
			hwtest.Run(t, func(*testing.T) hwtest.Fixture {
				d := mem.New(info, 0x100)
				return hwtest.Fixture{Device: d, SetLink: func(n attrs.PortNum, up bool) {
					d.UpdatePort(n, func(p *hw.Port) {
						if p.Apply(hw.Poll); up {
							p.State, p.Phys = attrs.Init, attrs.LinkUp
							p.WidthActive, p.SpeedActive = p.WidthEnabled.Best(), p.SpeedEnabled.Best()
							if info.Has(hw.OmniPath) {
								p.NeighborGUID = 0x200
							}
						}
					})
					d.UpdateNode(func(n *hw.Node) { n.PortStateChange = info.Type == attrs.Switch })
					d.Raise(hw.Event{Kind: hw.LinkChanged, Port: n})
				}}
			})
		})
	}
}

func TestOutOfRangeIsAnError(t *testing.T) {
	d := mem.New(mem.HCA(1), 0x100)
	_, portErr := d.Port(0)
	for name, err := range map[string]error{
		"port 0 of an HCA": portErr,
		"setting port 2":   d.SetPort(2, hw.PortConfig{}),
		"arming port 2":    d.Control(2, hw.Arm),
		"an HCA's LFT":     d.ReadTable(hw.Table{Kind: hw.Linear}, 0, make([]byte, 1)),
		"past the end":     d.WriteTable(hw.Table{Kind: hw.PKeys, Port: 1}, 255, make([]byte, 2)),
		"before the start": d.ReadTable(hw.Table{Kind: hw.PKeys, Port: 1}, -1, make([]byte, 2)),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
