package attrs

import (
	"fmt"
	"strings"
)

// Field is one decoded field of an attribute. Value has the accessor's type.
type Field struct {
	Name  string
	Value any
}

// Fields is a decoded attribute, in wire order.
type Fields []Field

// String returns name=value pairs on one line. Text is quoted and keys are hidden.
func (fs Fields) String() string {
	pairs := make([]string, len(fs))
	for i, f := range fs {
		format := "%s=%v"
		switch f.Value.(type) {
		case string:
			format = "%s=%q"
		case []byte:
			format = "%s=%x"
		}
		pairs[i] = fmt.Sprintf(format, f.Name, f.Value)
	}
	return strings.Join(pairs, " ")
}

// Fields decodes the attribute of an InfiniBand SMP. It returns nil for any
// other MAD, and for an attribute whose layout is unknown.
func (m MAD) Fields() Fields {
	if !m.Valid() || m.isSTL() || !m.Class().IsSMP() {
		return nil
	}
	data := m.Data()
	switch m.AttributeID() {
	case IDNotice:
		return noticeFields((*Notice)(data))
	case IDNodeDescription:
		return (*NodeDescription)(data).Fields()
	case IDNodeInfo:
		return (*NodeInfo)(data).Fields()
	case IDSwitchInfo:
		return (*SwitchInfo)(data).Fields()
	case IDGUIDInfo:
		return (*GUIDInfo)(data).Fields()
	case IDPortInfo:
		return (*PortInfo)(data).Fields()
	case IDPKeyTable:
		return (*PKeyTable)(data).Fields()
	case IDSLtoVLTable:
		return (*SLtoVLTable)(data).Fields()
	case IDVLArbitrationTable:
		return (*VLArbitrationTable)(data).Fields()
	case IDLinearForwardingTable:
		return (*LinearForwardingTable)(data).Fields()
	case IDRandomForwardingTable:
		return (*RandomForwardingTable)(data).Fields()
	case IDMulticastForwardingTable:
		return (*MulticastForwardingTable)(data).Fields()
	case IDHierarchyInfo:
		return (*HierarchyInfo)(data).Fields()
	case IDSMInfo:
		return (*SMInfo)(data).Fields()
	case IDVendorDiag:
		return (*VendorDiag)(data).Fields()
	case IDLedInfo:
		return (*LedInfo)(data).Fields()
	case IDPortInfoExtended:
		return (*PortInfoExtended)(data).Fields()
	case IDMellanoxPortInfo:
		return (*MellanoxPortInfo)(data).Fields()
	}
	return nil
}

// noticeFields decodes the details in place of their raw bytes, which can hold a key.
func noticeFields(n *Notice) Fields {
	fields := n.Fields()
	header := fields[:len(fields)-1]
	if !n.IsGeneric() {
		return fields
	}
	details := n.Details()
	switch n.Trap() {
	case TrapGIDInService, TrapGIDOutOfService, TrapMulticastCreated, TrapMulticastDeleted:
		return append(header, (*GIDDetails)(details).Fields()...)
	case TrapLinkState:
		return append(header, (*LinkStateDetails)(details).Fields()...)
	case TrapLinkIntegrity, TrapBufferOverrun, TrapFlowWatchdog:
		return append(header, (*PortErrorDetails)(details).Fields()...)
	case TrapLocalChange:
		return append(header, (*LocalChangeDetails)(details).Fields()...)
	case TrapSystemImageGUID:
		return append(header, (*SystemImageDetails)(details).Fields()...)
	case TrapBadMKey:
		return append(header, (*BadMKeyDetails)(details).Fields()...)
	case TrapBadPKey, TrapBadQKey:
		return append(header, (*BadKeyDetails)(details).Fields()...)
	case TrapSwitchBadPKey:
		return append(header, (*SwitchPKeyDetails)(details).Fields()...)
	}
	return fields
}

// String sums up the header on one line. It never shows the M_Key.
func (m MAD) String() string {
	if !m.Valid() {
		return fmt.Sprintf("malformed MAD of %d bytes", len(m))
	}
	c := m.Class()
	s := fmt.Sprintf("%v %s(%s) modifier=%#x tid=%#x", c, c.MethodName(m.Method()), m.AttributeName(), m.Modifier(), m.TID())
	if m.IsDirected() {
		s += fmt.Sprintf(" path=%d", m.InitialPath()[1:1+min(m.HopCount(), MaxHops)])
	}
	if m.Method().IsResponse() {
		s += " status=" + c.StatusName(m.Status())
	}
	return s
}
