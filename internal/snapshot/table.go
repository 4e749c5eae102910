package snapshot

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/survey"
)

// blockSize is how much of a table one SMP carries.
const blockSize = 64

// table is a table that is being read.
type table struct {
	hw.Table
	size   int
	data   []byte // the part that is asked for
	isRead []bool // for each block of that
	failed bool
}

// askTables never asks past the size that the node has declared.
func (r *reader) askTables(n *node, ask func(survey.Question)) {
	for name, size := range n.copy.Info.Tables() {
		port := &n.Ports[name.Port]
		wanted := min(size, usedBytes(n, name, size))
		if port.Route == nil || wanted == 0 {
			continue
		}
		t := &table{
			Table:  name,
			size:   size,
			data:   make([]byte, wanted),
			isRead: make([]bool, (wanted+blockSize-1)/blockSize),
		}
		n.tables = append(n.tables, t)
		failed := func(f *survey.Failure) {
			t.failed = true
			r.noteGap(n.Node, f)
		}
		for block := 0; block < len(t.isRead) && !t.failed; block++ {
			ask(survey.Question{
				Node:     n.Node,
				Request:  r.blockRequest(port, name, uint32(block)),
				Answered: func(attribute []byte) { t.store(block, attribute) },
				Failed:   failed,
			})
		}
	}
}

func (t *table) store(block int, attribute []byte) {
	copy(t.data[block*blockSize:], attribute)
	t.isRead[block] = true
}

// usedBytes returns how much of a table has any effect, in whole blocks.
func usedBytes(n *node, t hw.Table, size int) int {
	switch t.Kind {
	case hw.Linear:
		return (int(n.State.LinearTop)/survey.LIDsPerBlock + 1) * blockSize
	case hw.Multicast:
		top := n.State.MulticastTop
		if n.Ports[0].CapMask&attrs.CapMulticastFDBTop == 0 || top < attrs.MaxUnicastLID {
			return size
		}
		groups := int(top - attrs.MaxUnicastLID)
		return (groups + survey.MLIDsPerBlock - 1) / survey.MLIDsPerBlock * blockSize
	case hw.SLtoVL:
		if !n.Info.HasLink(t.Port) {
			return 0
		}
	case hw.VLArbLow, hw.VLArbHigh:
		if n.Ports[t.Port].VLCount <= 1 {
			return 0
		}
	}
	return size
}

func (r *reader) blockRequest(port *survey.Port, t hw.Table, block uint32) madclient.Request {
	const positionShift = 28
	switch t.Kind {
	case hw.GUIDs:
		return r.Get(port.Route, attrs.IDGUIDInfo, block)
	case hw.PKeys:
		return r.Get(port.Route, attrs.IDPKeyTable, survey.PKeyModifier(port.Node, t.Port, block))
	case hw.SLtoVL:
		return r.Get(port.Route, attrs.IDSLtoVLTable, survey.SLtoVLModifier(port.Node, attrs.PortNum(t.Index), t.Port))
	case hw.VLArbLow:
		return r.Get(port.Route, attrs.IDVLArbitrationTable, survey.ArbitrationModifier(port, survey.LowArbitrationBlock+block))
	case hw.VLArbHigh:
		return r.Get(port.Route, attrs.IDVLArbitrationTable, survey.ArbitrationModifier(port, survey.HighArbitrationBlock+block))
	case hw.Linear:
		return r.Get(port.Route, attrs.IDLinearForwardingTable, block)
	case hw.Random:
		return r.Get(port.Route, attrs.IDRandomForwardingTable, block)
	}
	// The copy's Info has no other kind.
	return r.Get(port.Route, attrs.IDMulticastForwardingTable, uint32(t.Index)<<positionShift|block)
}

// keepTables hands the tables to the copy, and returns about how much memory they take there.
func (n *node) keepTables() int {
	for _, t := range n.tables {
		if t.Kind == hw.GUIDs {
			clear(t.data[:guidSize]) // the port's own, which is no part of a device's table
		}
		n.copy.AddTable(t.Table, t.data, t.unknownSpans()...)
	}
	n.tables = nil
	const perRange = 100
	bytes := 0
	for _, kept := range n.copy.Tables {
		bytes += perRange + len(kept.Data)
	}
	return bytes
}

func (t *table) unknownSpans() []saved.Span {
	var spans []saved.Span
	add := func(start, end int) {
		if len(spans) > 0 && spans[len(spans)-1].End == start {
			spans[len(spans)-1].End = end
			return
		}
		spans = append(spans, saved.Span{Start: start, End: end})
	}
	for block, isRead := range t.isRead {
		if !isRead {
			add(block*blockSize, min((block+1)*blockSize, len(t.data)))
		}
	}
	if len(t.data) < t.size {
		add(len(t.data), t.size)
	}
	return spans
}
