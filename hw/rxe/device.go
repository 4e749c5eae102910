package rxe

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/netdev"
)

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.held.Info() }

// Node implements hw.Device.
func (d *Device) Node() (hw.Node, error) { return d.held.Node() }

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error { return d.held.SetNode(c) }

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	// What is held says Disabled only if a manager did it.
	p, err := d.held.Port(n)
	if d.view.port.Phys == attrs.Disabled {
		p.Phys = attrs.Disabled
	}
	return p, err
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error { return d.held.SetPort(n, c) }

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	return d.held.ReadTable(t, offset, dst)
}

// WriteTable implements hw.Device.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	return d.held.WriteTable(t, offset, src)
}

// Commit implements hw.Committer.
func (d *Device) Commit() error { return d.held.Commit() }

// Control implements hw.Device. Only Config.AllowDisable lets it touch the netdev.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	before, _ := d.held.Port(n)
	if err := d.held.Control(n, c); err != nil || !c.DropsLink() {
		return err
	}
	d.retrain = true
	d.bell.Ring()
	if d.config.AllowDisable && d.view.link.Index != 0 && (c == hw.Disable || before.Phys == attrs.Disabled) {
		return netdev.SetUp(d.view.link.Index, c != hw.Disable)
	}
	return nil
}

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (hw.Event, bool) {
	d.takeBadKeys()
	if v := d.observer.latest.Load(); v != d.view || d.retrain {
		if err := d.follow(v, false); err != nil {
			d.config.Log.Error("saving the port's state", "err", err)
		}
	}
	return d.held.NextEvent()
}

// follow brings what is held in line with a view, and raises the events.
func (d *Device) follow(v *view, first bool) error {
	last := d.view
	d.view, d.retrain = v, false
	d.held.UpdateNode(func(node *hw.Node) {
		d.raiseIf(node.Description != v.node.Description, hw.DescriptionChanged)
		d.raiseIf(node.SystemImageGUID != v.node.SystemImageGUID, hw.SystemImageGUIDChanged)
		node.GUID, node.SystemImageGUID, node.Description = v.node.GUID, v.node.SystemImageGUID, v.node.Description
	})
	d.held.UpdatePort(port, func(p *hw.Port) {
		interrupted := v.link.Index != last.link.Index || v.link.CarrierChanges != last.link.CarrierChanges
		up := v.port.State == attrs.Active
		lost := p.Phys == attrs.LinkUp && (!up || interrupted || v.mtu != p.MTUCap)
		// Setting the netdev up again is how the host undoes a manager's Disable.
		enabled := d.config.AllowDisable && p.Phys == attrs.Disabled && v.port.Phys != attrs.Disabled &&
			(first || interrupted || last.port.Phys == attrs.Disabled)
		if lost || enabled {
			p.Apply(hw.Poll)
		}
		trained := up && p.Phys != attrs.LinkUp && p.Phys != attrs.Disabled
		if trained {
			p.State, p.Phys = attrs.Init, attrs.LinkUp
		}
		d.raiseIf(lost || trained, hw.LinkChanged)
		d.raiseIf(p.Services != v.port.CapMask, hw.ServicesChanged)
		v.describe(p)
		p.PKeyViolations = addRise(p.PKeyViolations, last.badPKeys, v.badPKeys)
		p.QKeyViolations = addRise(p.QKeyViolations, last.badQKeys, v.badQKeys)
	})
	d.raiseMissing(last.gids, v.gids, hw.GIDRemoved)
	d.raiseMissing(v.gids, last.gids, hw.GIDAdded)
	d.judgeQKeys(v.badQKeys > last.badQKeys, v.at)
	return d.held.Commit()
}

// describe gives a port the kernel's abilities. The MTU that the netdev allows
// is the most that a manager may count on.
func (v *view) describe(p *hw.Port) {
	p.GUID, p.Services, p.VLCap = v.node.GUID, v.port.CapMask, attrs.VLs1
	p.MTUCap, p.NeighborMTU = v.mtu, min(p.NeighborMTU, v.mtu)
	p.WidthSupported, p.WidthEnabled, p.WidthActive = v.width, v.width, v.width
	p.SpeedSupported, p.SpeedEnabled, p.SpeedActive = v.speed, v.speed, v.speed
}

// addRise follows a counter of the kernel's, which a manager cannot clear.
func addRise(count, before, now uint16) uint16 {
	return uint16(min(int(count)+max(int(now)-int(before), 0), 0xffff))
}

func (d *Device) raiseIf(happened bool, kind hw.EventKind) {
	if happened {
		d.held.Raise(hw.Event{Kind: kind, Port: port})
	}
}

// raiseMissing raises an event for each of gids that others lacks.
func (d *Device) raiseMissing(gids, others []attrs.GID, kind hw.EventKind) {
	for _, gid := range gids {
		if !slices.Contains(others, gid) {
			d.held.Raise(hw.Event{Kind: kind, Port: port, GID: gid})
		}
	}
}
