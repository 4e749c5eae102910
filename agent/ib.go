package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// infiniBand lists the commonest attributes first, since it is searched in order.
var infiniBand = dialect{
	version: attrs.VersionIB,
	serve:   func(a *Agent, r *request) error { return a.dispatch(r, a.find(r.packet.MAD.AttributeID())) },
	trap:    (*Agent).ibTrap,
	attributes: []attribute{
		{id: attrs.IDPortInfo, get: (*Agent).getPortInfo, set: (*Agent).setPortInfo},
		{id: attrs.IDNodeInfo, get: unmodified((*Agent).getNodeInfo)},
		table(attrs.IDLinearForwardingTable, hasTable(hw.Linear), wholeSwitchBlock(hw.Linear)),
		table(attrs.IDPKeyTable, nil, pkeyBlock),
		{id: attrs.IDNodeDescription, has: feature(hw.SetDescription), get: unmodified((*Agent).getDescription), set: unmodified((*Agent).setDescription)},
		{id: attrs.IDNodeDescription, get: unmodified((*Agent).getDescription)},
		{id: attrs.IDSwitchInfo, has: isSwitch, get: unmodified((*Agent).getSwitchInfo), set: unmodified((*Agent).setSwitchInfo)},
		{id: attrs.IDSLtoVLTable, has: feature(hw.SLMapping), get: (*Agent).getSLtoVL, set: (*Agent).setSLtoVL},
		{id: attrs.IDVLArbitrationTable, has: hasArbitration, get: (*Agent).getArbitration, set: (*Agent).setArbitration},
		{id: attrs.IDMulticastForwardingTable, has: hasTable(hw.Multicast), get: (*Agent).getMulticast, set: (*Agent).setMulticast},
		table(attrs.IDRandomForwardingTable, hasTable(hw.Random), wholeSwitchBlock(hw.Random)),
		{id: attrs.IDGUIDInfo, get: (*Agent).getGUIDInfo, set: (*Agent).setGUIDInfo},
		{id: attrs.IDSMInfo, pass: (*Agent).passSMInfo},
		{id: attrs.IDNotice, get: unmodified((*Agent).getNotice), set: unmodified((*Agent).setNotice)},
		{id: attrs.IDLedInfo, has: feature(hw.LED), get: unmodified((*Agent).getLED), set: unmodified((*Agent).setLED)},
		{id: attrs.IDVendorDiag, get: (*Agent).getVendorDiag},
		{id: attrs.IDPortInfoExtended, has: feature(hw.FEC), get: (*Agent).getFEC, set: (*Agent).setFEC},
		{id: attrs.IDMellanoxPortInfo, has: feature(hw.MellanoxPortInfo), get: (*Agent).getMellanox, set: (*Agent).setMellanox},
	},
}
