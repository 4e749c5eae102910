package console

import (
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/testbench/internal/fabric"
)

func init() {
	register(
		command{usage: `Link "node"[port] "node"[port]`, effect: "cable two free ports", run: silent((*call).link)},
		command{usage: `Unlink "node"[port]`, effect: "pull a cable, or all of the node's", run: silent((*call).unlink)},
		command{usage: `ReLink "node"[port]`, effect: "put pulled cables back", run: silent((*call).relink)},
		command{usage: `Clear "node"[port]`, effect: "pull cables and reset the ports", run: silent((*call).clear)},
	)
}

func (c *call) link() error {
	from, err := c.port()
	if err != nil {
		return err
	}
	to, err := c.port()
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	return from.Link(to)
}

func (c *call) unlink() error {
	ports, err := c.lastPorts()
	if err != nil {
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
	ports, err := c.lastPorts()
	if err != nil {
		return err
	}
	wasPulled := func(p *fabric.Port) bool { return p.Former() != nil }
	if !slices.ContainsFunc(ports, wasPulled) {
		return errors.New("no cable was pulled there")
	}
	var failures []error
	for _, p := range ports {
		if wasPulled(p) {
			failures = append(failures, p.Link(p.Former()))
		}
	}
	return errors.Join(failures...)
}

func (c *call) clear() error {
	ports, err := c.lastPorts()
	if err != nil {
		return err
	}
	for _, p := range ports {
		p.Reset()
	}
	return nil
}
