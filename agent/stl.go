package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// omniPath lists the commonest attributes first, since it is searched in order.
// Aggregate is not a row: it holds the others.
var omniPath = dialect{
	version: attrs.VersionSTL,
	serve:   (*Agent).serveSTL,
	trap:    (*Agent).stlTrap,
	attributes: []attribute{
		stlPortInfo.row(attrs.IDPortInfo, nil),
		single(attrs.IDNodeInfo, nil, len(stl.NodeInfo{}), (*Agent).getSTLNodeInfo, nil),
		single(attrs.IDNodeDescription, nil, len(attrs.NodeDescription{}), (*Agent).getSTLDescription, nil),
		single(attrs.IDSwitchInfo, isSwitch, len(stl.SwitchInfo{}), (*Agent).getSTLSwitchInfo, (*Agent).setSTLSwitchInfo),
		stlPartitions.row(attrs.IDPKeyTable, nil),
		stlPortStates.row(stl.IDPortStateInfo, nil),
		forwardingByLID(hw.Linear).row(attrs.IDLinearForwardingTable, isSwitch),
		laneMap(hw.SCtoVLt).row(stl.IDSCtoVLt, nil),
		laneMap(hw.SCtoVLnt).row(stl.IDSCtoVLnt, nil),
		laneMap(hw.SCtoVLr).row(stl.IDSCtoVLr, feature(hw.ReceiveVLMapping)),
		stlBuffers.row(stl.IDBufferControlTable, nil),
		stlArbitration.row(attrs.IDVLArbitrationTable, nil),
		endPortMap(stl.IDSLtoSC, hw.SLtoSC),
		endPortMap(stl.IDSCtoSL, hw.SCtoSL),
		{id: stl.IDSCtoSC, has: isSwitch, size: counted(len(stl.Map{})), get: (*Agent).getSCtoSC, set: (*Agent).setSCtoSC},
		{id: stl.IDSCtoSCMultiSet, has: isSwitch, size: counted(len(stl.SCtoSCMultiSet{})), set: (*Agent).setManySCtoSC},
		{id: stl.IDCableInfo, size: cableLength, get: (*Agent).getCableInfo},
		stlMulticast.row(attrs.IDMulticastForwardingTable, hasTable(hw.Multicast)),
		forwardingByLID(hw.PortGroupForwarding).row(stl.IDPortGroupForwardingTable, hasTable(hw.PortGroupForwarding)),
		stlPortGroups.row(stl.IDPortGroupTable, hasTable(hw.PortGroups)),
		stlLED.row(attrs.IDLedInfo, feature(hw.LED)),
		{id: attrs.IDSMInfo, pass: (*Agent).passSMInfo},
		single(stl.IDCongestionInfo, nil, len(stl.CongestionInfo{}), (*Agent).getCongestionInfo, nil),
		single(stl.IDSwitchCongestionLog, isSwitch, len(stl.SwitchCongestionLog{}), (*Agent).getSwitchLog, nil),
		single(stl.IDSwitchCongestionSetting, isSwitch, len(stl.SwitchCongestionSetting{}), readEndTable(hw.SwitchCongestion), (*Agent).setSwitchCongestion),
		stlPortCongestion.row(stl.IDSwitchPortCongestionSetting, isSwitch),
		single(stl.IDHFICongestionLog, throttles, len(stl.HFICongestionLog{}), (*Agent).getHFILog, nil),
		single(stl.IDHFICongestionSetting, throttles, len(stl.HFICongestionSetting{}), readEndTable(hw.HFICongestion), writeEndTable(hw.HFICongestion)),
		{id: stl.IDHFICongestionControlTable, has: throttles, size: controlTableSize, get: (*Agent).getControlTable, set: (*Agent).setControlTable},
	},
}

// probe is the one InfiniBand attribute that an Omni-Path port answers. Its
// BaseVersion field is how the tools tell the two kinds of port apart.
var probe = attribute{get: unmodified((*Agent).getNodeInfo)}

var errTruncated = invalid("the length of the SMP")

// serveSTL answers a request, and gives its SMP the length of the reply.
func (a *Agent) serveSTL(r *request) (err error) {
	m := r.packet.MAD
	id := m.AttributeID()
	if m.BaseVersion() == attrs.VersionIB {
		return a.dispatch(r, when(id == attrs.IDNodeInfo, &probe))
	}
	row := a.find(id)
	if row != nil && row.pass != nil {
		return a.dispatch(r, row)
	}
	received, length := len(r.data), 0
	room := m[:min(cap(m), attrs.MaxMADSize)].Data()
	if id == stl.IDAggregate {
		length, err = a.aggregate(r, room, received)
	} else {
		length, err = a.fit(r, row, room, received)
	}
	r.data, r.packet.MAD = room[:length], m[:m.DataOffset()+length]
	return err
}

// fit serves one attribute in room, whose first bytes were received. It
// returns the length of the reply, which is 0 if there is only a status.
func (a *Agent) fit(r *request, row *attribute, room []byte, received int) (int, error) {
	if row == nil || row.pass != nil || !row.takes(r) {
		return 0, errUnsupported
	}
	size := row.size(r.modifier)
	switch {
	case size == 0 || stl.Padded(size) > len(room):
		return 0, errModifier
	case r.isSet && received < size:
		return 0, errTruncated
	}
	r.data, r.filled = room[:size], false
	clear(room[size:stl.Padded(size)])
	err := a.dispatch(r, row)
	return when(r.filled, stl.Padded(size)), err
}

// maxSegments is the most that the format allows in an Aggregate.
const maxSegments = 117

// aggregate serves the segments in order, up to the first that fails.
func (a *Agent) aggregate(r *request, room []byte, received int) (int, error) {
	count, end := int(uint8(r.modifier)), 0
	if count == 0 || count > maxSegments {
		return 0, errModifier
	}
	for range count {
		start := end + len(stl.Segment{})
		if start > received {
			return received, errTruncated
		}
		s := (*stl.Segment)(room[end:])
		if end = start + 8*int(s.Words()); end > len(room) {
			s.SetFailed(true)
			return received, invalid("RequestLength")
		}
		r.modifier = s.Modifier()
		length, err := a.fit(r, a.find(s.AttributeID()), room[start:end], received-start)
		clear(room[start+length : end])
		if s.SetFailed(err != nil); err != nil {
			return max(end, received), err
		}
	}
	return end, nil
}

// hasManagementKey reports whether a request's P_Key lets it manage an
// Omni-Path node. A limited member may only manage its own.
func hasManagementKey(p *hw.Packet) bool {
	m := p.MAD
	local := p.Local || p.HopsDone && p.SLID == p.DLID && (!m.IsDirected() || m.HopCount() == 0)
	return p.PKey == attrs.DefaultPKey || local && p.PKey == attrs.LimitedPKey
}

// sendingKey returns the P_Key of an end port's replies and traps: the limited
// one, unless a manager has left it only the full one.
func (a *Agent) sendingKey(n attrs.PortNum) attrs.PKey {
	keys := a.scratch[:blockSize]
	if clear(keys); a.readBlock(block{Table: hw.Table{Kind: hw.PKeys, Port: n}}, keys) == nil &&
		!holdsKey(keys, attrs.LimitedPKey) && holdsKey(keys, attrs.DefaultPKey) {
		return attrs.DefaultPKey
	}
	return attrs.LimitedPKey
}

func holdsKey(keys []byte, key attrs.PKey) bool {
	for ; len(keys) > 0; keys = keys[2:] {
		if attrs.PKey(binary.BigEndian.Uint16(keys)) == key {
			return true
		}
	}
	return false
}
