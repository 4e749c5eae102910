package console

import (
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/livemap"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(
		command{usage: "Map", effect: "list the nodes and cables, with states and rates", run: (*call).fabricMap, unlocked: true},
		command{usage: `Show "node"[port]`, effect: "decode a port's attributes, tables and counters", run: (*call).show},
	)
}

func (c *call) fabricMap() (Result, error) {
	if err := c.args.End(); err != nil {
		return nil, err
	}
	return &livemap.New(c.Fabric).Changes().Map, nil
}

// show sends no packet, so it moves no counter and needs no M_Key.
func (c *call) show() (Result, error) {
	n, p, err := c.target()
	if err != nil {
		return nil, err
	}
	if err := c.args.End(); err != nil {
		return nil, err
	}
	if n.IsOff() {
		return nil, fmt.Errorf("%q is powered off", n.ID)
	}
	if p == nil {
		p = n.DefaultPort()
	}
	gets := infiniBandGets(p)
	decode := attrs.MAD.Fields
	if n.Info.Has(hw.OmniPath) {
		gets = omniPathGets(p)
		decode = stl.Fields
	}
	shown := &result.Show{Port: portName(p)}
	for _, get := range gets {
		reply := p.Query(get)
		if reply.Status() == attrs.StatusOK {
			shown.Attributes = append(shown.Attributes, result.Attribute{Name: attributeTitle(reply), Fields: fieldTexts(decode(reply))})
		}
	}
	shown.Counters, err = readCounters(p)
	return shown, err
}

// The blocks of VLArbitrationTable, in its modifier.
const (
	lowPriorityBlock  = 1 << 16
	highPriorityBlock = 3 << 16
)

func attributeTitle(reply attrs.MAD) string {
	if reply.AttributeID() != attrs.IDVLArbitrationTable {
		return reply.AttributeName()
	}
	if reply.Modifier() >= highPriorityBlock {
		return reply.AttributeName() + " (high)"
	}
	return reply.AttributeName() + " (low)"
}

// infiniBandGets asks for the first block of each table. A node refuses what it lacks.
func infiniBandGets(p *fabric.Port) []attrs.MAD {
	port := uint32(p.Num)
	get := func(id attrs.ID, modifier uint32) attrs.MAD { return attrs.NewSMP(attrs.MethodGet, id, modifier) }
	return []attrs.MAD{
		get(attrs.IDPortInfo, port),
		get(attrs.IDNodeInfo, 0),
		get(attrs.IDSwitchInfo, 0),
		get(attrs.IDPKeyTable, port<<16),
		get(attrs.IDSLtoVLTable, port), // on a switch, for what port 0 sends
		get(attrs.IDVLArbitrationTable, lowPriorityBlock|port),
		get(attrs.IDVLArbitrationTable, highPriorityBlock|port),
	}
}

func omniPathGets(p *fabric.Port) []attrs.MAD {
	const one = 1 << 24 // port or block
	port := uint32(p.Num)
	get := func(id attrs.ID, modifier uint32) attrs.MAD { return stl.NewSMP(attrs.MethodGet, id, modifier) }
	return []attrs.MAD{
		get(attrs.IDPortInfo, one|port),
		get(attrs.IDNodeInfo, 0),
		get(attrs.IDSwitchInfo, 0),
		get(attrs.IDPKeyTable, one|port<<16),
		get(stl.IDSLtoSC, 0),
		get(stl.IDSCtoVLt, one|port),
	}
}

// fieldTexts writes each value as the trace does: text quoted, keys hidden.
func fieldTexts(fields attrs.Fields) []result.Field {
	texts := make([]result.Field, len(fields))
	for i, field := range fields {
		pair := attrs.Fields{field}.String()
		texts[i] = result.Field{Name: field.Name, Value: strings.TrimPrefix(pair, field.Name+"=")}
	}
	return texts
}

// readCounters leaves out those that are kept for each VL, SL or lane.
func readCounters(p *fabric.Port) ([]result.Counter, error) {
	var which []hw.Counter
	for kind := range hw.CounterKinds() {
		if kind.Indexes() <= 1 {
			which = append(which, hw.Counter{Kind: kind})
		}
	}
	values := make([]uint64, len(which))
	err := p.ReadCounters(which, values)
	counters := make([]result.Counter, len(which))
	for i, counter := range which {
		counters[i] = result.Counter{Name: counter.Kind.String(), Value: values[i]}
	}
	return counters, err
}
