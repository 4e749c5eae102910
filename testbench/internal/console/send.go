package console

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

func (c *call) send() error {
	from, errPort := c.endPort()
	dlid, err := c.args.Number("DLID", 1, uint64(attrs.PermissiveLID-1))
	if err = cmp.Or(errPort, err); err != nil {
		return err
	}
	p := &fabric.Packet{SourceQP: 1, DestQP: 1, QKey: attrs.GeneralQKey}
	p.DLID, p.PKey = attrs.LID(dlid), from.DefaultPKey()
	for !c.args.Done() {
		if err := c.packetOption(p); err != nil {
			return err
		}
	}
	var ends []fabric.Outcome
	if p.DLID.IsMulticast() {
		ends = c.Fabric.Multicast(from, p)
	} else {
		ends = append(ends, c.Fabric.Send(from, p))
	}
	for _, end := range ends {
		switch {
		case end.Dropped != "":
			c.printf("dropped at %v: %s\n", end.At, end.Dropped)
		case end.At != nil:
			c.printf("arrived at %v\n", end.At)
		default:
			c.printf("left the bench by an uplink\n")
		}
	}
	return nil
}

func (c *call) packetOption(p *fabric.Packet) (err error) {
	whole := c.args
	key := c.args.Keyword()
	var n uint64
	switch assigns := c.args.Take("="); {
	case assigns && key == "pkey":
		n, err = c.args.Number(key, 0, math.MaxUint16)
		p.PKey = attrs.PKey(n)
	case assigns && key == "qkey":
		n, err = c.args.Number(key, 0, math.MaxUint32)
		p.QKey = attrs.QKey(n)
	case assigns && key == "qp":
		n, err = c.args.Number(key, 1, 1<<24-1)
		p.DestQP = attrs.QP(n)
	case assigns && key == "sl":
		n, err = c.args.Number(key, 0, 15)
		p.SL = uint8(n)
	default:
		err = fmt.Errorf("unexpected %q: want pkey=, qp=, qkey= or sl=", whole.Word())
	}
	return err
}

// route prints a path by the tables alone; it sends nothing.
func (c *call) route() error {
	fromLID, errFrom := c.args.Number("source LID", 1, uint64(attrs.MaxUnicastLID))
	toLID, errTo := c.args.Number("destination LID", 1, uint64(attrs.MaxUnicastLID))
	if err := cmp.Or(errFrom, errTo, c.args.End()); err != nil {
		return err
	}
	at, errFrom := c.owner(attrs.LID(fromLID))
	to, errTo := c.owner(attrs.LID(toLID))
	if err := cmp.Or(errFrom, errTo); err != nil {
		return err
	}
	c.printf("From node %q port %d lid %d\n", at.Node.ID, at.Num, fromLID)
	for seen := map[*fabric.Node]bool{}; at != to; {
		out, n := at, at.Node
		if n.IsSwitch() {
			out = n.Route(attrs.LID(toLID))
		}
		switch {
		case out == to && to.Num == 0:
			at = to
			continue
		case out == nil:
			return fmt.Errorf("%q has no route to LID %d", n.ID, toLID)
		case seen[n]:
			return fmt.Errorf("the route loops back to %q", n.ID)
		case out.Num == 0 || !n.IsSwitch() && len(seen) > 0:
			return fmt.Errorf("the route ends at %v, which does not have LID %d", out, toLID)
		case out.Peer() == nil || out.State().State != attrs.Active:
			return fmt.Errorf("the route leaves by %v, which is %v", out, out.State().State)
		}
		seen[n], at = true, out.Peer()
		c.printf("[%d] -> %v\n", out.Num, at)
	}
	c.printf("To node %q port %d lid %d\n", to.Node.ID, to.Num, toLID)
	return nil
}

// owner returns the end port that has a LID.
func (c *call) owner(lid attrs.LID) (owner *fabric.Port, err error) {
	managed := false
	for _, n := range c.Fabric.Nodes {
		for _, p := range n.Ports() {
			state := p.State()
			managed = managed || state.SMLID != 0
			if owner == nil && p == p.End() && state.OwnsLID(lid) {
				owner = p
			}
		}
	}
	switch {
	case !managed:
		return nil, errors.New("no LIDs or routes are set yet: run a subnet manager first")
	case owner == nil:
		return nil, fmt.Errorf("no port has LID %d", lid)
	}
	return owner, nil
}
