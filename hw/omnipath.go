package hw

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// OPALink is what an Omni-Path port knows of its link. It is zero on InfiniBand.
type OPALink struct {
	// Training fills these in, and the loss of the link clears them.
	NeighborGUID attrs.GUID // of the node
	NeighborPort attrs.PortNum
	NeighborType attrs.NodeType
	// MgmtAllowed shows at both ends that the adapter may manage the fabric.
	// The adapter then holds 0xffff as its third P_Key.
	MgmtAllowed      bool
	TxWidth, RxWidth attrs.Width // WidthActive less the lanes lost since

	NeighborNormal       bool // the partner has reached Armed
	ConfigurationStarted bool // a manager has seen this link

	OfflineReason                  stl.OfflineReason
	DownReason, NeighborDownReason stl.DownReason
}

// Lose clears what a port knew of its link. The reasons are kept only if a
// manager has cleared the last ones, so that the first cause survives.
func (l *OPALink) Lose(local, neighbor stl.DownReason) {
	wasUp := l.NeighborGUID != 0
	if wasUp && l.DownReason == 0 && l.NeighborDownReason == 0 {
		l.DownReason = local
		l.NeighborDownReason = neighbor
	}
	*l = OPALink{
		OfflineReason:      l.OfflineReason,
		DownReason:         l.DownReason,
		NeighborDownReason: l.NeighborDownReason,
	}
}

// OPAConfig is the part of a PortConfig that only Omni-Path has. The settings
// that only the link layer reads are in the LinkSettings table.
type OPAConfig struct {
	DowngradeEnabled attrs.Width // the widths that the link may fall to and stay up
	InitReason       stl.InitReason
	ActiveOptimize   bool // an Armed port follows its partner to Active
	LED              bool
}

// CableSize is the most of a cable module's memory that an agent reads: the
// lower page and upper pages 0 to 3 of SFF-8636.
const CableSize = 640

// opaTableSize is TableSize for the kinds that only Omni-Path has.
func (i *Info) opaTableSize(t Table) int {
	isEnd := t.Port == i.EndPort(t.Port)
	hasCable := t.Port != 0
	joinsCables := !isEnd && t.Index != 0
	switch {
	case t.Kind == LinkSettings:
		return len(stl.PortInfo{})
	case t.Kind == SLtoSC && isEnd,
		t.Kind == SCtoSL && isEnd,
		t.Kind == SCtoSC && joinsCables,
		t.Kind == SCtoSCExtended && joinsCables && i.Has(ExtendedSCtoSC),
		t.Kind == SCtoVLr && i.Has(ReceiveVLMapping),
		t.Kind == SCtoVLt,
		t.Kind == SCtoVLnt && hasCable:
		return len(stl.Map{})
	case t.Kind == VLArbPreempt && i.HasLink(t.Port):
		return vlArbEntrySize * int(i.VLArbPreemptCap)
	case t.Kind == PreemptMatrix && i.HasLink(t.Port) && i.VLArbPreemptCap > 0:
		return preemptMatrixSize
	case t.Kind == BufferControl && hasCable:
		return len(stl.BufferControlTable{})
	case t.Kind == Cable && hasCable:
		return CableSize
	case t.Kind == PortGroupForwarding && t.Port == 0:
		return int(i.PortGroupForwardingCap)
	case t.Kind == PortGroups && t.Port == 0:
		return portGroupSize * int(i.PortGroupCap)
	case t.Kind == SwitchCongestion && t.Port == 0:
		return len(stl.SwitchCongestionSetting{})
	case t.Kind == SwitchCongestionLog && t.Port == 0:
		return len(stl.SwitchCongestionLog{})
	case t.Kind == PortCongestion && i.Type == attrs.Switch:
		return portCongestionSize
	case t.Kind == HFICongestion && i.throttles(t.Port):
		return len(stl.HFICongestionSetting{})
	case t.Kind == HFICongestionLog && i.throttles(t.Port):
		return len(stl.HFICongestionLog{})
	case t.Kind == CongestionControl && i.throttles(t.Port):
		return i.congestionControlSize()
	}
	return 0
}

func (i *Info) validateOPA() error {
	switch {
	case i.Type == attrs.Router || i.RandomCap != 0:
		return errors.New("an Omni-Path fabric has neither routers nor random forwarding tables")
	case i.Type == attrs.CA && i.NumPorts > 4:
		return errors.New("an Omni-Path adapter has at most 4 ports, since two bits of a GUID number them")
	case i.PartitionCap < 3:
		return errors.New("an Omni-Path end port holds at least three P_Keys")
	case i.VLArbPreemptCap > 32:
		return errors.New("a preemption table has at most 32 entries")
	case i.PortGroupForwardingCap > i.LinearCap:
		return errors.New("the port group forwarding table is at most as long as the linear one")
	}
	return nil
}
