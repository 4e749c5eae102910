package console

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
)

// target reads "node" or "node"[port]. The port is nil if it was left out.
func (c *call) target() (*fabric.Node, *fabric.Port, error) {
	name, err := c.args.Name()
	if err != nil {
		return nil, nil, err
	}
	n, p, err := c.Fabric.Lookup(topology.Qualify(c.module, name))
	if err != nil || p != nil {
		return n, p, err
	}
	number, given, err := c.args.Port()
	if err != nil || !given {
		return n, nil, err
	}
	if p = n.Port(attrs.PortNum(number)); p == nil {
		return nil, nil, fmt.Errorf("%q has no port %d", n.ID, number)
	}
	return n, p, nil
}

// node reads a target that is a whole node.
func (c *call) node() (*fabric.Node, error) {
	n, p, err := c.target()
	if err == nil && p != nil {
		err = fmt.Errorf("this command acts on all of %q: leave the port out", n.ID)
	}
	return n, err
}

// port reads a target that is one port. A node with one port needs no number.
func (c *call) port() (*fabric.Port, error) {
	n, p, err := c.target()
	switch {
	case err != nil || p != nil:
		return p, err
	case !n.IsSwitch() && n.Info.NumPorts == 1:
		return n.Port(1), nil
	}
	return nil, fmt.Errorf("say which port, as in %q[1]", n.ID)
}

// endPort reads a target that has a LID.
func (c *call) endPort() (*fabric.Port, error) {
	n, p, err := c.target()
	switch {
	case err != nil:
		return nil, err
	case p == nil:
		return n.DefaultPort(), nil
	}
	return p.End(), nil
}

// ports reads a target that is one port, or else all of the node's.
func (c *call) ports() ([]*fabric.Port, error) {
	n, p, err := c.target()
	switch {
	case err != nil:
		return nil, err
	case p == nil:
		return n.Ports(), nil
	}
	return []*fabric.Port{p}, nil
}

// optional reads a number that may be left out.
func (c *call) optional(what string, fallback, most uint64) (uint64, error) {
	if c.args.Done() {
		return fallback, nil
	}
	return c.args.Number(what, 0, most)
}
