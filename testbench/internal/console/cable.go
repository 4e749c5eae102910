package console

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/testbench/internal/fabric"
)

func (c *call) link() error {
	a, errA := c.port()
	b, errB := c.port()
	if err := cmp.Or(errA, errB, c.args.End()); err != nil {
		return err
	}
	return a.Link(b)
}

func (c *call) unlink() error {
	ports, err := c.ports()
	if err = cmp.Or(err, c.args.End()); err != nil {
		return err
	}
	if len(ports) == 1 && ports[0].Peer() == nil {
		return fmt.Errorf("%v is not linked to another node", ports[0])
	}
	for _, p := range ports {
		p.Unlink()
	}
	return nil
}

func (c *call) relink() error {
	ports, err := c.ports()
	if err = cmp.Or(err, c.args.End()); err != nil {
		return err
	}
	if !slices.ContainsFunc(ports, func(p *fabric.Port) bool { return p.Former() != nil }) {
		return errors.New("no cable was pulled there")
	}
	for _, p := range ports {
		if p.Former() != nil {
			err = errors.Join(err, p.Link(p.Former()))
		}
	}
	return err
}

func (c *call) clear() error {
	ports, err := c.ports()
	if err = cmp.Or(err, c.args.End()); err != nil {
		return err
	}
	for _, p := range ports {
		p.Reset()
	}
	return nil
}
