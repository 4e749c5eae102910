package daemon

import (
	"context"
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Do runs fn between two MADs, which is how other goroutines may use the device.
// No MAD is answered meanwhile.
func (d *Daemon) Do(ctx context.Context, fn func() error) error { return d.loop.call(ctx, fn) }

// DisablePort takes a port's link down, until EnablePort, ResetPort or a manager
// lets it train again. A switch that loses a link this way sends trap 128.
func (d *Daemon) DisablePort(ctx context.Context, port attrs.PortNum) error {
	return d.loop.call(ctx, func() error { return d.agent.ControlPort(port, hw.Disable) })
}

// ResetPort drops a port's link and trains it again.
func (d *Daemon) ResetPort(ctx context.Context, port attrs.PortNum) error {
	return d.loop.call(ctx, func() error { return d.agent.ControlPort(port, hw.Poll) })
}

// EnablePort lets a disabled port train again. It leaves any other port alone.
func (d *Daemon) EnablePort(ctx context.Context, port attrs.PortNum) error {
	return d.loop.call(ctx, func() error {
		// For a port without a cable, the agent has the error.
		if info := d.setup.Device.Info(); port != 0 && info.HasPort(port) {
			state, err := d.setup.Device.Port(port)
			if err != nil || state.Phys != attrs.Disabled {
				return err
			}
		}
		return d.agent.ControlPort(port, hw.Poll)
	})
}

// Describe sets the node's description, of at most 64 bytes, and tells the
// manager with trap 144.
func (d *Daemon) Describe(ctx context.Context, text string) error {
	var description attrs.NodeDescription
	if len(text) > len(description) {
		return fmt.Errorf("the description has %d bytes, and %d fit", len(text), len(description))
	}
	if strings.Contains(text, "\x00") {
		return fmt.Errorf("the description %q would end at its zero byte", text)
	}
	copy(description[:], text)
	if err := d.loop.call(ctx, func() error { return d.agent.Describe(description) }); err != nil {
		return err
	}
	d.log.Info("described", "description", text)
	return nil
}
