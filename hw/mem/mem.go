// Package mem is a device that lives in memory. It is the hardware of the test
// bench, and a base for devices that keep only part of their state elsewhere.
package mem

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// Device implements hw.Device. It is not safe for concurrent use.
type Device struct {
	info       hw.Info
	node       hw.Node
	ports      []hw.Port // from info.FirstPort()
	tables     [][]table // by port, likewise; nil until a table is changed
	events     []hw.Event
	lostEvents int
}

// New returns a device as it is at power-on, with no cables. Port GUIDs count
// up from the node's, and every port is 4x NDR with a 4096-byte MTU. An
// Omni-Path device's ports are 4x 25 Gb/s, and numbered in bits 31 and 30.
func New(info hw.Info, guid attrs.GUID) *Device {
	d := &Device{info: info, ports: make([]hw.Port, int(info.NumPorts)+1-int(info.FirstPort()))}
	d.node.GUID = guid
	d.node.SystemImageGUID = guid
	d.node.DefaultMulticastPrimaryPort = attrs.NoRoute
	d.node.DefaultMulticastNotPrimaryPort = attrs.NoRoute
	for n := range d.info.Ports() {
		if info.Has(hw.OmniPath) {
			*d.port(n) = opaPort(&d.info, n, guid)
		} else {
			*d.port(n) = ndrPort(&d.info, n, guid)
		}
		d.ResetPort(n)
	}
	return d
}

func (d *Device) port(n attrs.PortNum) *hw.Port { return &d.ports[n-d.info.FirstPort()] }

func noPort(n attrs.PortNum) error { return fmt.Errorf("no port %d", n) }

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.info }

// Node implements hw.Device.
func (d *Device) Node() (hw.Node, error) { return d.node, nil }

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	d.node.NodeConfig = c
	return nil
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	if !d.info.HasPort(n) {
		return hw.Port{}, noPort(n)
	}
	return *d.port(n), nil
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	if !d.info.HasPort(n) {
		return noPort(n)
	}
	d.port(n).PortConfig = c
	return nil
}

// Control implements hw.Device.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	if !d.info.HasPort(n) {
		return noPort(n)
	}
	p := d.port(n)
	switch {
	case c == hw.ClearPortStateChange:
		d.node.PortStateChange = false
	case n == 0 && c.DropsLink(): // port 0 has no cable to lose
		p.State = attrs.Init
		p.ConfigurationStarted = false
	default:
		p.Apply(c)
	}
	return nil
}

// UpdateNode changes the node from the hardware's side. It raises no event.
func (d *Device) UpdateNode(change func(*hw.Node)) { change(&d.node) }

// UpdatePort changes an existing port from the hardware's side, as link
// training does. It raises no event.
func (d *Device) UpdatePort(n attrs.PortNum, change func(*hw.Port)) { change(d.port(n)) }

// ResetPort returns an existing port's state, settings and tables to their
// power-on values. Its GUID, abilities and services stay.
func (d *Device) ResetPort(n attrs.PortNum) {
	d.forgetTables(n)
	p := d.port(n)
	p.State = attrs.Down
	p.Phys = attrs.Polling
	p.PKeyViolations = 0
	p.QKeyViolations = 0
	p.PortConfig = hw.PortConfig{
		WidthEnabled:   p.WidthSupported,
		SpeedEnabled:   p.SpeedSupported,
		FECEnabled:     p.FECSupported,
		DownDefault:    attrs.Polling,
		NeighborMTU:    p.MTUCap,
		OperationalVLs: p.VLCap,
	}
	if n == d.info.EndPort(n) {
		p.Prefix = attrs.DefaultPrefix
	}
	if d.info.Has(hw.OmniPath) {
		p.OPAConfig = hw.OPAConfig{DowngradeEnabled: p.WidthSupported, InitReason: stl.InitLinkUp}
		p.ConfigurationStarted = false
	}
	if n != 0 {
		p.OPALink = hw.OPALink{}
		return
	}
	p.State = attrs.Active
	p.Phys = attrs.LinkUp
	if d.info.Has(hw.EnhancedPort0) || d.info.Has(hw.OmniPath) {
		p.State = attrs.Init
	}
}
