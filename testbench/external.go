package testbench

import (
	"errors"
	"fmt"

	"github.com/smad/smad/testbench/internal/external"
)

// External takes a node's agent away and makes the register window dir/regs its
// hardware, for another program to serve. The registers follow dir/map.toml if
// there is one, and otherwise the reference map of package regs. It writes the
// configurations dir/smad.toml and, for an adapter, dir/smad-umad.toml.
//
// It needs the RealTime option. Watch hears nothing of such a node.
func (b *Bench) External(node, dir string) (err error) {
	if !b.service.options.RealTime {
		return errors.New("an external node needs the RealTime option")
	}
	b.fabric.Do(func() { err = b.service.makeExternal(node, dir) })
	return err
}

func (s *service) makeExternal(node, dir string) error {
	port, err := s.fabric.HostPort(node)
	if err != nil {
		return err
	}
	if port.Node.External {
		return fmt.Errorf("%q is external already", port.Node.ID)
	}
	detach, err := external.Attach(port.Node, dir, s.options.GIDTraps, s.options.Log)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, detach)
	s.fabric.OnLostMemory(func() {
		s.err = errors.New("the register window of an external node was shortened")
		s.quit()
	})
	return nil
}
