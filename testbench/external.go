package testbench

import (
	"errors"
	"fmt"

	"github.com/smad/smad/testbench/internal/external"
	"github.com/smad/smad/testbench/internal/fabric"
)

// External takes a node's agent away and makes the register window dir/regs its
// hardware, for another program to serve. The registers follow dir/map.toml if
// there is one, and otherwise the reference map of package regs. It writes the
// configurations dir/smad.toml and, for an adapter, dir/smad-umad.toml.
//
// It needs the RealTime option. Watch hears nothing of such a node.
func (b *Bench) External(node, dir string) (err error) {
	s := b.service
	if !s.options.RealTime {
		return errors.New("an external node needs the RealTime option")
	}
	b.fabric.Do(func() {
		var port *fabric.Port
		if port, err = b.fabric.HostPort(node); err != nil {
			return
		}
		if port.Node.External {
			err = fmt.Errorf("%q is external already", port.Node.ID)
			return
		}
		var detach func()
		if detach, err = external.Attach(port.Node, dir, s.options.GIDTraps, s.options.Log); err == nil {
			s.closers = append(s.closers, detach)
			b.fabric.OnLostMemory(func() {
				s.err = errors.New("the register window of an external node was shortened")
				s.quit()
			})
		}
	})
	return err
}
