package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
	"github.com/smad/smad/testbench/result"
)

// target reads "node" or "node"[port]. The port is nil if it was left out and
// the name is not a port's own.
func (c *call) target() (*fabric.Node, *fabric.Port, error) {
	n, p, err := c.namedNode()
	if err != nil {
		return nil, nil, err
	}
	number, given, err := c.args.Port()
	if err != nil || !given {
		return n, p, err
	}
	numbered := n.Port(attrs.PortNum(number))
	if numbered == nil {
		return nil, nil, fmt.Errorf("%q has no port %d", n.ID, number)
	}
	if p != nil && p != numbered {
		return nil, nil, fmt.Errorf("that name is %v, not port %d", p, number)
	}
	return n, numbered, nil
}

// namedNode reads an id, a description or a GUID. An alias and a port's GUID
// give the port too.
func (c *call) namedNode() (n *fabric.Node, p *fabric.Port, err error) {
	name, err := c.args.Name()
	if err != nil {
		return nil, nil, err
	}
	c.locked(func() {
		n, p, err = c.Fabric.Lookup(topology.Qualify(c.request.Module, name))
		if err != nil {
			n, p, err = c.Fabric.Find(name)
		}
	})
	return n, p, err
}

// node reads a target that is a whole node.
func (c *call) node() (*fabric.Node, error) {
	n, _, err := c.namedNode()
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.args.Rest(), "[") {
		return nil, fmt.Errorf("this command acts on all of %q: leave the port out", n.ID)
	}
	return n, nil
}

// port reads a target that is one port. A node with one port needs no number.
func (c *call) port() (*fabric.Port, error) {
	n, p, err := c.target()
	if err != nil || p != nil {
		return p, err
	}
	if n.IsSwitch() || n.Info.NumPorts > 1 {
		return nil, errWhichPort(n)
	}
	return n.Port(1), nil
}

func errWhichPort(n *fabric.Node) error { return fmt.Errorf("say which port, as in %q[1]", n.ID) }

// endPort reads a target that has a LID.
func (c *call) endPort() (*fabric.Port, error) {
	n, p, err := c.target()
	if err != nil {
		return nil, err
	}
	if p == nil {
		c.locked(func() { p = n.DefaultPort() })
	}
	return p.End(), nil
}

// ports reads a target that is one port, or else all of the node's.
func (c *call) ports() ([]*fabric.Port, error) {
	n, p, err := c.target()
	if err != nil {
		return nil, err
	}
	if p == nil {
		return n.Ports(), nil
	}
	return []*fabric.Port{p}, nil
}

// lastPorts is ports for the end of a line.
func (c *call) lastPorts() ([]*fabric.Port, error) {
	ports, err := c.ports()
	if err != nil {
		return nil, err
	}
	return ports, c.args.End()
}

// lastNumber reads a number that ends the line.
func (c *call) lastNumber(what string, least, most uint64) (uint64, error) {
	n, err := c.args.Number(what, least, most)
	if err != nil {
		return 0, err
	}
	return n, c.args.End()
}

// optional reads a number that may be left out.
func (c *call) optional(what string, fallback, most uint64) (uint64, error) {
	if c.args.Done() {
		return fallback, nil
	}
	return c.args.Number(what, 0, most)
}

// duration reads 300ms and the like, or a bare number of seconds.
func (c *call) duration(most time.Duration) (time.Duration, error) {
	word := c.args.Word()
	text := strings.ToLower(word)
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > most {
		return 0, fmt.Errorf("%q is not a duration from 0 to %v, such as 2 or 300ms", word, most)
	}
	return d, nil
}

// portName returns a port as results name it.
func portName(p *fabric.Port) result.Port { return result.Port{Node: p.Node.ID, Port: p.Num} }
