package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

var omniPath = dialect{
	subnet:  &stlSubnet,
	classes: []*class{&stlSubnet, &stlProbe, &stlPerformance, &ibPerformance},
	putTrap: (*Agent).putSTLTrap,
}

// stlSubnet has no row for Aggregate, which holds the others.
var stlSubnet = class{
	id:          attrs.ClassSubnRouted,
	baseVersion: attrs.VersionSTL,
	version:     attrs.VersionSTL,
	authorize:   (*Agent).authorizeSMP,
	repress:     (*Agent).repressSMP,
	serve:       (*Agent).serveSTL,
	attributes: []attribute{
		stlPortInfo.row(attrs.IDPortInfo, nil),
		{id: attrs.IDNodeInfo, size: fixedSize(len(stl.NodeInfo{})), get: (*Agent).getSTLNodeInfo},
		{id: attrs.IDNodeDescription, size: fixedSize(len(attrs.NodeDescription{})), get: (*Agent).getSTLDescription},
		{
			id:   attrs.IDSwitchInfo,
			has:  (*Agent).isSwitch,
			size: fixedSize(len(stl.SwitchInfo{})),
			get:  (*Agent).getSTLSwitchInfo,
			set:  (*Agent).setSTLSwitchInfo,
		},
		stlPartitions.row(attrs.IDPKeyTable, nil),
		stlPortStates.row(stl.IDPortStateInfo, nil),
		forwardingByLID(hw.Linear).row(attrs.IDLinearForwardingTable, (*Agent).isSwitch),
		laneMap(hw.SCtoVLt).row(stl.IDSCtoVLt, nil),
		laneMap(hw.SCtoVLnt).row(stl.IDSCtoVLnt, nil),
		laneMap(hw.SCtoVLr).row(stl.IDSCtoVLr, hasFeature(hw.ReceiveVLMapping)),
		stlBuffers.row(stl.IDBufferControlTable, nil),
		stlArbitration.row(attrs.IDVLArbitrationTable, nil),
		endPortMap(stl.IDSLtoSC, hw.SLtoSC),
		endPortMap(stl.IDSCtoSL, hw.SCtoSL),
		{
			id:   stl.IDSCtoSC,
			has:  (*Agent).isSwitch,
			size: countedSize(len(stl.Map{})),
			get:  (*Agent).getSCtoSC,
			set:  (*Agent).setSCtoSC,
		},
		{
			id:   stl.IDSCtoSCMultiSet,
			has:  (*Agent).isSwitch,
			size: countedSize(len(stl.SCtoSCMultiSet{})),
			set:  (*Agent).setManySCtoSC,
		},
		{id: stl.IDCableInfo, size: cableLength, get: (*Agent).getCableInfo},
		stlMulticast.row(attrs.IDMulticastForwardingTable, hasTable(hw.Multicast)),
		forwardingByLID(hw.PortGroupForwarding).row(stl.IDPortGroupForwardingTable, hasTable(hw.PortGroupForwarding)),
		stlPortGroups.row(stl.IDPortGroupTable, hasTable(hw.PortGroups)),
		stlLED.row(attrs.IDLedInfo, hasFeature(hw.LED)),
		{id: attrs.IDSMInfo, pass: (*Agent).passSMInfo},
		{id: stl.IDCongestionInfo, size: fixedSize(len(stl.CongestionInfo{})), get: (*Agent).getSTLCongestionInfo},
		{
			id:   stl.IDSwitchCongestionLog,
			has:  (*Agent).isSwitch,
			size: fixedSize(len(stl.SwitchCongestionLog{})),
			get:  (*Agent).getSTLSwitchLog,
		},
		{
			id:   stl.IDSwitchCongestionSetting,
			has:  (*Agent).isSwitch,
			size: fixedSize(len(stl.SwitchCongestionSetting{})),
			get:  readEndTable(hw.SwitchCongestion),
			set:  (*Agent).setSTLSwitchCongestion,
		},
		stlPortCongestion.row(stl.IDSwitchPortCongestionSetting, (*Agent).isSwitch),
		{
			id:   stl.IDHFICongestionLog,
			has:  (*Agent).throttles,
			size: fixedSize(len(stl.HFICongestionLog{})),
			get:  (*Agent).getHFILog,
		},
		{
			id:   stl.IDHFICongestionSetting,
			has:  (*Agent).throttles,
			size: fixedSize(len(stl.HFICongestionSetting{})),
			get:  readEndTable(hw.HFICongestion),
			set:  writeEndTable(hw.HFICongestion), // unchecked, as in __subn_set_opa_cong_setting in hfi1
		},
		{
			id:   stl.IDHFICongestionControlTable,
			has:  (*Agent).throttles,
			size: controlTableSize,
			get:  (*Agent).getSTLControlTable,
			set:  (*Agent).setSTLControlTable,
		},
	},
}

// stlProbe is the one InfiniBand SMP that an Omni-Path port answers, as in
// process_subn in hfi1. Its BaseVersion field is how the tools tell the two kinds of port apart.
var stlProbe = class{
	id:          attrs.ClassSubnRouted,
	baseVersion: attrs.VersionIB,
	version:     attrs.VersionIB,
	authorize:   (*Agent).authorizeSMP,
	repress:     (*Agent).repressSMP,
	attributes:  []attribute{{id: attrs.IDNodeInfo, get: unmodified((*Agent).getNodeInfo)}},
}

// serveSTL answers a request, and gives its SMP the length of the reply.
func (a *Agent) serveSTL(r *request) error {
	row := a.find(r)
	if row != nil && row.pass != nil {
		return a.dispatch(r, row)
	}
	m := r.packet.MAD
	received := len(r.data)
	room := m[:min(cap(m), attrs.MaxMADSize)].Data()
	var length int
	var err error
	if r.id == stl.IDAggregate {
		length, err = a.serveAggregate(r, room, received)
	} else {
		length, err = a.serveSized(r, row, room, received)
	}
	r.data = room[:length]
	r.packet.MAD = m[:m.DataOffset()+length]
	return err
}

// serveSized serves one attribute in room, whose first bytes were received. It
// returns the length of the reply, which is 0 if there is only a status.
func (a *Agent) serveSized(r *request, row *attribute, room []byte, received int) (int, error) {
	if row == nil || row.pass != nil || !row.takes(r) {
		return 0, errUnsupported
	}
	size := row.size(r.modifier)
	padded := stl.Padded(size)
	switch {
	case size == 0 || padded > len(room):
		return 0, errModifier
	case r.isSet && received < size:
		return 0, errTruncated
	}
	r.data = room[:size]
	clear(room[size:padded])
	err := a.dispatch(r, row)
	if !r.filled {
		return 0, err
	}
	return padded, err
}

// isSTLUnicast reports whether a LID can be an Omni-Path port's: one of 24 bits,
// below the multicast range of that width. See __subn_set_opa_portinfo in hfi1.
// 0xffff is left out, since a packet's 16-bit header makes it the permissive LID.
func isSTLUnicast(lid attrs.LID) bool {
	const firstMulticast = 0xf00000
	return lid != 0 && lid < firstMulticast && lid != attrs.PermissiveLID
}

// hasManagementKey reports whether a request's P_Key lets it manage an Omni-Path
// node. A limited member may only manage its own: see opa_local_smp_check in hfi1.
func hasManagementKey(p *hw.Packet) bool {
	if p.PKey == attrs.DefaultPKey {
		return true
	}
	return p.PKey == attrs.LimitedPKey && isFromThisNode(p)
}

// isFromThisNode reports whether an SMP is from local software, even if the kernel has relayed it.
func isFromThisNode(p *hw.Packet) bool {
	if p.Local {
		return true
	}
	crossedLink := p.MAD.IsDirected() && p.MAD.HopCount() > 0
	return p.HopsDone && p.SLID == p.DLID && !crossedLink
}

// sendingKey returns the P_Key of an end port's replies and traps: the limited
// one, unless a manager has left it only the full one.
func (a *Agent) sendingKey(n attrs.PortNum) attrs.PKey {
	keys, err := a.peekBlock(block{Table: hw.Table{Kind: hw.PKeys, Port: n}})
	if err != nil {
		a.fail(err)
		return attrs.LimitedPKey
	}
	if !holdsKey(keys, attrs.LimitedPKey) && holdsKey(keys, attrs.DefaultPKey) {
		return attrs.DefaultPKey
	}
	return attrs.LimitedPKey
}

func holdsKey(keys []byte, wanted attrs.PKey) bool {
	for key := range eachPKey(keys) {
		if key == wanted {
			return true
		}
	}
	return false
}
