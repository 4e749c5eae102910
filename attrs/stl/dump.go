package stl

import (
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/attrs"
)

// Fields decodes the attribute of an SMP of either fabric, and as many of an
// Omni-Path attribute's ports, blocks or segments as the SMP holds. It returns
// nil for any other MAD, and for an attribute whose layout is unknown.
func Fields(m attrs.MAD) attrs.Fields {
	switch {
	case !m.Valid() || m.BaseVersion() != attrs.VersionSTL || !m.Class().IsSMP():
		return m.Fields()
	case m.AttributeID() == IDAggregate:
		return segmentFields(m.Data(), int(uint8(m.Modifier())))
	}
	return attributeFields(m.AttributeID(), m.Modifier(), m.Data())
}

// decoder decodes one unit of an attribute.
type decoder struct {
	size   int
	stride int // 0 if the modifier holds no count
	decode func([]byte) attrs.Fields
}

func one(size int, decode func([]byte) attrs.Fields) decoder {
	return decoder{size: size, decode: decode}
}

func many(size, stride int, decode func([]byte) attrs.Fields) decoder {
	return decoder{size: size, stride: stride, decode: decode}
}

func mapFields(b []byte) attrs.Fields { return (*Map)(b).Fields() }

func maskFields(b []byte) attrs.Fields { return (*PortMasks)(b).Fields() }

func portByLIDFields(b []byte) attrs.Fields { return (*attrs.LinearForwardingTable)(b).Fields() }

var decoders = map[attrs.ID]decoder{
	attrs.IDNotice:                   one(96, noticeFields),
	attrs.IDNodeDescription:          one(64, func(b []byte) attrs.Fields { return (*attrs.NodeDescription)(b).Fields() }),
	attrs.IDNodeInfo:                 one(44, func(b []byte) attrs.Fields { return (*NodeInfo)(b).Fields() }),
	attrs.IDSwitchInfo:               one(84, func(b []byte) attrs.Fields { return (*SwitchInfo)(b).Fields() }),
	attrs.IDPortInfo:                 many(242, 248, func(b []byte) attrs.Fields { return withStates((*PortInfo)(b).Fields()) }),
	attrs.IDPKeyTable:                many(64, 64, func(b []byte) attrs.Fields { return (*attrs.PKeyTable)(b).Fields() }),
	attrs.IDVLArbitrationTable:       many(256, 256, func(b []byte) attrs.Fields { return (*VLArbitration)(b).Fields() }),
	attrs.IDSMInfo:                   one(26, func(b []byte) attrs.Fields { return (*SMInfo)(b).Fields() }),
	attrs.IDLedInfo:                  many(8, 8, func(b []byte) attrs.Fields { return (*LEDInfo)(b).Fields() }),
	IDSCtoSCMultiSet:                 many(96, 96, func(b []byte) attrs.Fields { return (*SCtoSCMultiSet)(b).Fields() }),
	IDPortStateInfo:                  many(8, 8, func(b []byte) attrs.Fields { return withStates((*PortStateInfo)(b).Fields()) }),
	IDBufferControlTable:             many(132, 136, func(b []byte) attrs.Fields { return (*BufferControlTable)(b).Fields() }),
	IDCongestionInfo:                 one(4, func(b []byte) attrs.Fields { return (*CongestionInfo)(b).Fields() }),
	IDSwitchCongestionLog:            one(1576, func(b []byte) attrs.Fields { return (*SwitchCongestionLog)(b).Fields() }),
	IDSwitchCongestionSetting:        one(76, func(b []byte) attrs.Fields { return (*SwitchCongestionSetting)(b).Fields() }),
	IDSwitchPortCongestionSetting:    many(4, 4, func(b []byte) attrs.Fields { return (*SwitchPortCongestionSetting)(b).Fields() }),
	IDHFICongestionLog:               one(1548, func(b []byte) attrs.Fields { return (*HFICongestionLog)(b).Fields() }),
	IDHFICongestionSetting:           one(198, func(b []byte) attrs.Fields { return (*HFICongestionSetting)(b).Fields() }),
	IDSLtoSC:                         one(32, mapFields),
	IDSCtoSL:                         one(32, mapFields),
	IDSCtoSC:                         many(32, 32, mapFields),
	IDSCtoVLr:                        many(32, 32, mapFields),
	IDSCtoVLt:                        many(32, 32, mapFields),
	IDSCtoVLnt:                       many(32, 32, mapFields),
	attrs.IDLinearForwardingTable:    many(64, 64, portByLIDFields),
	IDPortGroupForwardingTable:       many(64, 64, portByLIDFields),
	attrs.IDMulticastForwardingTable: many(64, 64, maskFields),
	IDPortGroupTable:                 many(64, 64, maskFields),
}

func attributeFields(id attrs.ID, modifier uint32, data []byte) (fields attrs.Fields) {
	count := int(modifier >> 24)
	switch {
	case id == IDCableInfo && len(data) > 0:
		length := int(modifier>>13&63) + 1
		return attrs.Fields{{Name: "Data", Value: data[:min(len(data), length)]}}
	case id == IDHFICongestionControlTable && len(data) >= 2:
		const blockSize = 128
		entries := data[2:min(len(data), 2+blockSize*count)]
		return attrs.Fields{{Name: "Limit", Value: binary.BigEndian.Uint16(data)}, {Name: "Entries", Value: entries}}
	}
	d, known := decoders[id]
	switch {
	case !known || len(data) < d.size:
		return nil
	case d.stride == 0 || count == 1:
		return d.decode(data)
	}
	for i := 0; i < count && i*d.stride+d.size <= len(data); i++ {
		fields = append(fields, prefixed(fmt.Sprint(i), d.decode(data[i*d.stride:]))...)
	}
	return fields
}

func segmentFields(data []byte, count int) (fields attrs.Fields) {
	for i := 0; i < count && len(data) >= len(Segment{}); i++ {
		s := (*Segment)(data)
		end := min(len(data), len(s)+8*int(s.Words()))
		own := attrs.Fields{{Name: "Modifier", Value: s.Modifier()}, {Name: "Failed", Value: s.Failed()}}
		own = append(own, attributeFields(s.AttributeID(), s.Modifier(), data[len(s):end])...)
		name := attrs.ClassSubnRouted.STLAttributeName(s.AttributeID())
		fields = append(fields, prefixed(fmt.Sprint(i, ".", name), own)...)
		data = data[end:]
	}
	return fields
}

func prefixed(prefix string, fields attrs.Fields) attrs.Fields {
	for i := range fields {
		fields[i].Name = prefix + "." + fields[i].Name
	}
	return fields
}

// withStates decodes the word of states in place of its bytes.
func withStates(fields attrs.Fields) (all attrs.Fields) {
	for _, f := range fields {
		if word, ok := f.Value.([]byte); ok && f.Name == "States" {
			all = append(all, (*PortStates)(word).Fields()...)
		} else {
			all = append(all, f)
		}
	}
	return all
}

// noticeFields decodes the details in place of their raw bytes, which can hold a key.
func noticeFields(data []byte) attrs.Fields {
	n := (*Notice)(data)
	fields := n.Fields()
	if !n.IsGeneric() {
		return fields
	}
	var more attrs.Fields
	details := n.Details()
	switch n.Trap() {
	case attrs.TrapGIDInService, attrs.TrapGIDOutOfService, attrs.TrapMulticastCreated, attrs.TrapMulticastDeleted:
		more = (*GIDDetails)(details).Fields()
	case attrs.TrapLinkState:
		more = (*LinkDetails)(details).Fields()[:1]
	case attrs.TrapLinkIntegrity, attrs.TrapBufferOverrun, attrs.TrapFlowWatchdog, attrs.TrapLinkWidth:
		more = (*LinkDetails)(details).Fields()
	case attrs.TrapLocalChange:
		more = (*LocalChangeDetails)(details).Fields()
	case attrs.TrapSystemImageGUID:
		more = (*SystemImageDetails)(details).Fields()
	case attrs.TrapBadMKey:
		more = (*BadMKeyDetails)(details).Fields()
	case attrs.TrapBadPKey, attrs.TrapBadQKey:
		more = (*BadKeyDetails)(details).Fields()
	case attrs.TrapSwitchBadPKey:
		more = (*SwitchPKeyDetails)(details).Fields()
	case attrs.TrapCostMatrix: // it has no details
	default:
		return fields
	}
	return append(fields[:len(fields)-1], more...)
}
