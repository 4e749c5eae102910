package rxe

import (
	"errors"
	"fmt"
	"math"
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
func (d *Device) SetNode(c hw.NodeConfig) error {
	if c.Description != d.view.node.Description {
		return fmt.Errorf("the description is the kernel's; write node_desc in sysfs: %w", hw.ErrUnsupported)
	}
	return d.held.SetNode(c)
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	// What is held says Disabled only if a manager did it.
	p, err := d.held.Port(n)
	if d.view.port.phys == attrs.Disabled {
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
	if !c.DropsLink() {
		return d.held.Control(n, c)
	}
	before, err := d.Port(n)
	if err != nil {
		return err
	}
	// The netdev goes first. The port follows it even if the process is killed
	// before the command is saved.
	wasEnabled := before.Phys != attrs.Disabled
	enable := c != hw.Disable
	if enable != wasEnabled {
		if err := d.setNetdevUp(enable); err != nil {
			return err
		}
	}
	if err := d.held.Control(n, c); err != nil {
		return errors.Join(err, d.setNetdevUp(wasEnabled))
	}
	d.retrain = true
	d.ready.Notify()
	return nil
}

func (d *Device) setNetdevUp(up bool) error {
	if !d.config.AllowDisable || d.view.link.Index == 0 {
		return nil
	}
	return netdev.SetUp(d.view.link.Index, up)
}

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (hw.Event, bool) {
	d.takeBadKeys()
	latest := d.observer.latest.Load()
	if latest != d.view || d.retrain {
		if err := d.follow(latest); err != nil {
			d.config.Log.Error("saving the port's state", "err", err)
		}
	}
	return d.held.NextEvent()
}

// follow brings what is held in line with a view, and raises the events.
func (d *Device) follow(now *view) error {
	last := d.view
	d.view = now
	d.retrain = false
	d.held.UpdateNode(d.followNode)
	d.held.UpdatePort(port, func(p *hw.Port) {
		d.followLink(p, last)
		d.followAttributes(p, last)
	})
	d.raiseMissing(last.gids, now.gids, hw.GIDRemoved)
	d.raiseMissing(now.gids, last.gids, hw.GIDAdded)
	d.judgeQKeys(now.port.badQKeys > last.port.badQKeys, now.queried)
	return d.held.Save()
}

func (d *Device) followNode(node *hw.Node) {
	host := &d.view.node
	if node.Description != host.Description {
		d.raise(hw.DescriptionChanged)
	}
	if node.SystemImageGUID != host.SystemImageGUID {
		d.raise(hw.SystemImageGUIDChanged)
	}
	node.GUID = host.GUID
	node.SystemImageGUID = host.SystemImageGUID
	node.Description = host.Description
}

// followLink takes the port down or up. A new MTU or rate counts as a new link,
// since a manager reads them only then.
func (d *Device) followLink(p *hw.Port, last *view) {
	now := &d.view.port
	running := now.state == attrs.Active
	interrupted := d.view.link.Interrupted(last.link)
	changed := now.mtu != p.MTUCap || now.width != p.WidthActive || now.speed != p.SpeedActive
	lost := p.Phys == attrs.LinkUp && (!running || interrupted || changed)
	if lost {
		p.Apply(hw.Poll)
	}
	if interrupted || last.port.phys == attrs.Disabled {
		d.followEnable(p)
	}
	trained := running && p.Phys != attrs.LinkUp && p.Phys != attrs.Disabled
	if trained {
		p.State = attrs.Init
		p.Phys = attrs.LinkUp
	}
	if lost || trained {
		d.raise(hw.LinkChanged)
	}
}

// followEnable lets the host undo a manager's Disable, by setting the netdev up again.
func (d *Device) followEnable(p *hw.Port) {
	if d.config.AllowDisable && p.Phys == attrs.Disabled && d.view.port.phys != attrs.Disabled {
		p.Apply(hw.Poll)
	}
}

func (d *Device) followAttributes(p *hw.Port, last *view) {
	now := &d.view.port
	if p.Services != now.capMask {
		d.raise(hw.ServicesChanged)
	}
	d.view.describe(p)
	p.PKeyViolations = addRise(p.PKeyViolations, last.port.badPKeys, now.badPKeys)
	p.QKeyViolations = addRise(p.QKeyViolations, last.port.badQKeys, now.badQKeys)
}

// The kernel derives rxe's rate from the netdev's, which may change. A port's
// abilities may not, so they cover every rate that verbs can report.
const (
	allWidths = attrs.Width1x | attrs.Width2x | attrs.Width4x | attrs.Width8x | attrs.Width12x
	allSpeeds = attrs.SDR | attrs.DDR | attrs.QDR | attrs.FDR10 | attrs.FDR | attrs.EDR | attrs.HDR | attrs.NDR
)

// describe gives a port the kernel's abilities. The MTU that the netdev allows
// is the most that a manager may count on, and no manager can turn its rate off.
func (v *view) describe(p *hw.Port) {
	p.GUID = v.node.GUID
	p.Services = v.port.capMask
	p.VLCap = attrs.VLs1
	p.MTUCap = v.port.mtu
	p.NeighborMTU = min(p.NeighborMTU, v.port.mtu)
	p.WidthSupported = allWidths
	p.WidthEnabled |= v.port.width
	p.WidthActive = v.port.width
	p.SpeedSupported = allSpeeds
	p.SpeedEnabled |= v.port.speed
	p.SpeedActive = v.port.speed
}

// addRise follows a counter of the kernel's, which a manager cannot clear.
func addRise(count, before, now uint16) uint16 {
	rise := max(int(now)-int(before), 0)
	return uint16(min(int(count)+rise, math.MaxUint16))
}

func (d *Device) raise(kind hw.EventKind) { d.held.Raise(hw.Event{Kind: kind, Port: port}) }

// raiseMissing raises an event for each of gids that others lacks.
func (d *Device) raiseMissing(gids, others []attrs.GID, kind hw.EventKind) {
	for _, gid := range gids {
		if !slices.Contains(others, gid) {
			d.held.Raise(hw.Event{Kind: kind, Port: port, GID: gid})
		}
	}
}
