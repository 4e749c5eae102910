package snapshot

import (
	"context"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/survey"
)

// field is where an attribute holds a counter. See fields.c in rdma-core.
type field struct {
	kind          hw.CounterKind
	offset, width int // in bits
}

var (
	errorFields = []field{
		{kind: hw.SymbolErrors, offset: 32, width: 16},
		{kind: hw.LinkErrorRecovery, offset: 48, width: 8},
		{kind: hw.LinkDowned, offset: 56, width: 8},
		{kind: hw.RcvErrors, offset: 64, width: 16},
		{kind: hw.RcvRemotePhysicalErrors, offset: 80, width: 16},
		{kind: hw.RcvSwitchRelayErrors, offset: 96, width: 16},
		{kind: hw.XmitDiscards, offset: 112, width: 16},
		{kind: hw.XmitConstraintErrors, offset: 128, width: 8},
		{kind: hw.RcvConstraintErrors, offset: 136, width: 8},
		{kind: hw.LocalLinkIntegrityErrors, offset: 152, width: 4},
		{kind: hw.ExcessiveBufferOverruns, offset: 156, width: 4},
		{kind: hw.VL15Dropped, offset: 176, width: 16},
	}
	trafficFields = []field{
		{kind: hw.XmitData, offset: 192, width: 32},
		{kind: hw.RcvData, offset: 224, width: 32},
		{kind: hw.XmitPkts, offset: 256, width: 32},
		{kind: hw.RcvPkts, offset: 288, width: 32},
	}
	waitField = field{kind: hw.XmitWait, offset: 320, width: 32}

	// These are in PortCountersExtended.
	wideTrafficFields = []field{
		{kind: hw.XmitData, offset: 64, width: 64},
		{kind: hw.RcvData, offset: 128, width: 64},
		{kind: hw.XmitPkts, offset: 192, width: 64},
		{kind: hw.RcvPkts, offset: 256, width: 64},
	}
	multicastFields = []field{
		{kind: hw.MulticastXmitPkts, offset: 448, width: 64},
		{kind: hw.MulticastRcvPkts, offset: 512, width: 64},
	}
)

func (f field) read(attribute []byte) uint64 {
	end := f.offset + f.width
	var value uint64
	for _, b := range attribute[f.offset/8 : (end+7)/8] {
		value = value<<8 | uint64(b)
	}
	value >>= -end & 7
	return value & (1<<f.width - 1)
}

// chooseFields says what to take from each attribute, by the agent's capabilities.
func chooseFields(capabilities uint16) (narrow, wide []field) {
	switch {
	case capabilities&survey.CapExtendedWidth != 0:
		narrow = errorFields
		wide = slices.Concat(wideTrafficFields, multicastFields)
	case capabilities&survey.CapExtendedWidthNoIETF != 0:
		narrow = errorFields
		wide = wideTrafficFields
	default:
		narrow = slices.Concat(errorFields, trafficFields)
	}
	if capabilities&survey.CapXmitWait != 0 {
		narrow = append(slices.Clip(narrow), waitField)
	}
	return narrow, wide
}

// takesMADs reports whether QP 1 of an end port can be reached.
func takesMADs(end *survey.Port) bool {
	return end.Known && end.LID.IsUnicast() && (end.State == attrs.Active || end.Number == 0)
}

func (r *reader) readCounters(ctx context.Context, nodes []*node) error {
	if !takesMADs(r.fabric.Local) {
		return nil
	}
	capabilities := map[*survey.Port]uint16{} // of each end port's agent that answers
	err := r.AskAll(ctx, func(ask func(survey.Question)) {
		for _, n := range nodes {
			for number := range n.Info.Ports() {
				end := &n.Ports[number]
				if !isEndPort(end) || !takesMADs(end) {
					continue
				}
				ask(r.question(n, r.GetPerformance(end.LID, attrs.IDClassPortInfo, 0), func(attribute []byte) {
					capabilities[end] = (*attrs.ClassPortInfo)(attribute).CapabilityMask()
				}))
			}
		}
	})
	if err != nil {
		return err
	}
	return survey.AskInTurn(ctx, r.Asker, nodes, func(n *node, ask func(survey.Question)) {
		for number := range n.Info.Ports() {
			mask, hasAgent := capabilities[n.EndPort(number)]
			if !hasAgent || !n.Info.HasLink(number) {
				continue
			}
			narrow, wide := chooseFields(mask)
			ask(r.countersQuestion(n, number, survey.IDPortCounters, narrow))
			if wide != nil {
				ask(r.countersQuestion(n, number, survey.IDPortCountersExtended, wide))
			}
		}
	})
}

func (r *reader) countersQuestion(n *node, number attrs.PortNum, id attrs.ID, fields []field) survey.Question {
	port := n.copy.Port(number)
	return r.question(n, survey.GetCounters(r.Client, n.EndPort(number).LID, id, number), func(attribute []byte) {
		for _, f := range fields {
			port.Counters = append(port.Counters, saved.Counter{Counter: hw.Counter{Kind: f.kind}, Value: f.read(attribute)})
		}
	})
}
