package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

var infiniBand = dialect{
	subnet:  &ibSubnet,
	classes: []*class{&ibSubnet, &ibPerformance, &ibCongestion},
	putTrap: (*Agent).putIBTrap,
}

var ibSubnet = class{
	id:          attrs.ClassSubnRouted,
	baseVersion: attrs.VersionIB,
	version:     attrs.VersionIB,
	authorize:   (*Agent).authorizeSMP,
	repress:     (*Agent).repressSMP,
	attributes: []attribute{
		{id: attrs.IDPortInfo, get: (*Agent).getPortInfo, set: (*Agent).setPortInfo},
		{id: attrs.IDNodeInfo, get: unmodified((*Agent).getNodeInfo)},
		blockRow(attrs.IDLinearForwardingTable, (*Agent).hasLinearTable, forwardingBlock(hw.Linear)),
		blockRow(attrs.IDPKeyTable, nil, (*Agent).pkeyBlock),
		{
			id:  attrs.IDNodeDescription,
			has: hasFeature(hw.SetDescription),
			get: unmodified((*Agent).getDescription),
			set: unmodified((*Agent).setDescription),
		},
		{id: attrs.IDNodeDescription, get: unmodified((*Agent).getDescription)},
		{
			id:  attrs.IDSwitchInfo,
			has: (*Agent).isSwitch,
			get: unmodified((*Agent).getSwitchInfo),
			set: unmodified((*Agent).setSwitchInfo),
		},
		{id: attrs.IDSLtoVLTable, has: hasFeature(hw.SLMapping), get: (*Agent).getSLtoVL, set: (*Agent).setSLtoVL},
		{id: attrs.IDVLArbitrationTable, has: (*Agent).arbitrates, get: (*Agent).getArbitration, set: (*Agent).setArbitration},
		{id: attrs.IDMulticastForwardingTable, has: hasTable(hw.Multicast), get: (*Agent).getMulticast, set: (*Agent).setMulticast},
		blockRow(attrs.IDRandomForwardingTable, hasTable(hw.Random), forwardingBlock(hw.Random)),
		{id: attrs.IDGUIDInfo, get: (*Agent).getGUIDInfo, set: (*Agent).setGUIDInfo},
		{id: attrs.IDSMInfo, pass: (*Agent).passSMInfo},
		{id: attrs.IDNotice, get: unmodified((*Agent).getNotice), set: unmodified((*Agent).setNotice)},
		{id: attrs.IDLedInfo, has: hasFeature(hw.LED), get: unmodified((*Agent).getLED), set: unmodified((*Agent).setLED)},
		{id: attrs.IDHierarchyInfo, has: hasTable(hw.Hierarchy), get: (*Agent).getHierarchy},
		{id: attrs.IDVendorDiag, get: (*Agent).getVendorDiag},
		{id: attrs.IDPortInfoExtended, has: hasFeature(hw.FEC), get: (*Agent).getFEC, set: (*Agent).setFEC},
		{id: attrs.IDMellanoxPortInfo, has: hasFeature(hw.MellanoxPortInfo), get: (*Agent).getMellanox, set: (*Agent).setMellanox},
	},
}
