// Code generated from layouts.txt. DO NOT EDIT.

package attrs

import (
	"encoding/binary"
)

// MAD is a whole management datagram, viewed in place. Accessors do not check its length: see [MAD.Valid].
type MAD []byte

func (p MAD) BaseVersion() uint8      { return uint8(p[0]) }
func (p MAD) SetBaseVersion(v uint8)  { p[0] = uint8(v) }
func (p MAD) Class() Class            { return Class(p[1]) }
func (p MAD) SetClass(v Class)        { p[1] = uint8(v) }
func (p MAD) ClassVersion() uint8     { return uint8(p[2]) }
func (p MAD) SetClassVersion(v uint8) { p[2] = uint8(v) }
func (p MAD) Method() Method          { return Method(p[3]) }
func (p MAD) SetMethod(v Method)      { p[3] = uint8(v) }
func (p MAD) HopPointer() uint8       { return uint8(p[6]) }
func (p MAD) SetHopPointer(v uint8)   { p[6] = uint8(v) }
func (p MAD) HopCount() uint8         { return uint8(p[7]) }
func (p MAD) SetHopCount(v uint8)     { p[7] = uint8(v) }
func (p MAD) TID() uint64             { return uint64(binary.BigEndian.Uint64(p[8:])) }
func (p MAD) SetTID(v uint64)         { binary.BigEndian.PutUint64(p[8:], uint64(v)) }
func (p MAD) AttributeID() ID         { return ID(binary.BigEndian.Uint16(p[16:])) }
func (p MAD) SetAttributeID(v ID)     { binary.BigEndian.PutUint16(p[16:], uint16(v)) }
func (p MAD) Modifier() uint32        { return uint32(binary.BigEndian.Uint32(p[20:])) }
func (p MAD) SetModifier(v uint32)    { binary.BigEndian.PutUint32(p[20:], uint32(v)) }
func (p MAD) MKey() MKey              { return MKey(binary.BigEndian.Uint64(p[24:])) }
func (p MAD) SetMKey(v MKey)          { binary.BigEndian.PutUint64(p[24:], uint64(v)) }

// LRH is the local route header that starts every packet.
type LRH [8]byte

func (p *LRH) VL() uint8              { return uint8(p[0] >> 4 & 0xf) }
func (p *LRH) SetVL(v uint8)          { p[0] = p[0]&^0xf0 | uint8(v)&0xf<<4 }
func (p *LRH) LinkVersion() uint8     { return uint8(p[0] >> 0 & 0xf) }
func (p *LRH) SetLinkVersion(v uint8) { p[0] = p[0]&^0xf | uint8(v)&0xf<<0 }
func (p *LRH) SL() uint8              { return uint8(p[1] >> 4 & 0xf) }
func (p *LRH) SetSL(v uint8)          { p[1] = p[1]&^0xf0 | uint8(v)&0xf<<4 }
func (p *LRH) NextHeader() uint8      { return uint8(p[1] >> 0 & 0x3) }
func (p *LRH) SetNextHeader(v uint8)  { p[1] = p[1]&^0x3 | uint8(v)&0x3<<0 }
func (p *LRH) DLID() LID              { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *LRH) SetDLID(v LID)          { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *LRH) PacketWords() uint16    { return uint16(binary.BigEndian.Uint16(p[4:]) >> 0 & 0x7ff) }
func (p *LRH) SetPacketWords(v uint16) {
	binary.BigEndian.PutUint16(p[4:], binary.BigEndian.Uint16(p[4:])&^0x7ff|uint16(v)&0x7ff<<0)
}
func (p *LRH) SLID() LID     { return LID(binary.BigEndian.Uint16(p[6:])) }
func (p *LRH) SetSLID(v LID) { binary.BigEndian.PutUint16(p[6:], uint16(v)) }

// Fields decodes every field, for display.
func (p *LRH) Fields() Fields {
	return Fields{
		{Name: "VL", Value: p.VL()},
		{Name: "LinkVersion", Value: p.LinkVersion()},
		{Name: "SL", Value: p.SL()},
		{Name: "NextHeader", Value: p.NextHeader()},
		{Name: "DLID", Value: p.DLID()},
		{Name: "PacketWords", Value: p.PacketWords()},
		{Name: "SLID", Value: p.SLID()},
	}
}

// BTH is the base transport header.
type BTH [12]byte

func (p *BTH) Opcode() uint8       { return uint8(p[0]) }
func (p *BTH) SetOpcode(v uint8)   { p[0] = uint8(v) }
func (p *BTH) PadCount() uint8     { return uint8(p[1] >> 4 & 0x3) }
func (p *BTH) SetPadCount(v uint8) { p[1] = p[1]&^0x30 | uint8(v)&0x3<<4 }
func (p *BTH) Version() uint8      { return uint8(p[1] >> 0 & 0xf) }
func (p *BTH) SetVersion(v uint8)  { p[1] = p[1]&^0xf | uint8(v)&0xf<<0 }
func (p *BTH) PKey() PKey          { return PKey(binary.BigEndian.Uint16(p[2:])) }
func (p *BTH) SetPKey(v PKey)      { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *BTH) DestQP() QP          { return QP(binary.BigEndian.Uint32(p[4:]) >> 0 & 0xffffff) }
func (p *BTH) SetDestQP(v QP) {
	binary.BigEndian.PutUint32(p[4:], binary.BigEndian.Uint32(p[4:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *BTH) PSN() uint32 { return uint32(binary.BigEndian.Uint32(p[8:]) >> 0 & 0xffffff) }
func (p *BTH) SetPSN(v uint32) {
	binary.BigEndian.PutUint32(p[8:], binary.BigEndian.Uint32(p[8:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *BTH) Fields() Fields {
	return Fields{
		{Name: "Opcode", Value: p.Opcode()},
		{Name: "PadCount", Value: p.PadCount()},
		{Name: "Version", Value: p.Version()},
		{Name: "PKey", Value: p.PKey()},
		{Name: "DestQP", Value: p.DestQP()},
		{Name: "PSN", Value: p.PSN()},
	}
}

// DETH is the datagram extended transport header.
type DETH [8]byte

func (p *DETH) QKey() QKey     { return QKey(binary.BigEndian.Uint32(p[0:])) }
func (p *DETH) SetQKey(v QKey) { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *DETH) SourceQP() QP   { return QP(binary.BigEndian.Uint32(p[4:]) >> 0 & 0xffffff) }
func (p *DETH) SetSourceQP(v QP) {
	binary.BigEndian.PutUint32(p[4:], binary.BigEndian.Uint32(p[4:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *DETH) Fields() Fields {
	return Fields{
		{Name: "QKey", Value: p.QKey()},
		{Name: "SourceQP", Value: p.SourceQP()},
	}
}

// Notice is the payload of a trap, and the head of the notice queue.
type Notice [64]byte

func (p *Notice) IsGeneric() bool { return p[0]&0x80 != 0 }
func (p *Notice) SetIsGeneric(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}
func (p *Notice) Type() NoticeType     { return NoticeType(p[0] >> 0 & 0x7f) }
func (p *Notice) SetType(v NoticeType) { p[0] = p[0]&^0x7f | uint8(v)&0x7f<<0 }
func (p *Notice) Producer() NodeType   { return NodeType(binary.BigEndian.Uint32(p[0:]) >> 0 & 0xffffff) }
func (p *Notice) SetProducer(v NodeType) {
	binary.BigEndian.PutUint32(p[0:], binary.BigEndian.Uint32(p[0:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *Notice) Trap() Trap         { return Trap(binary.BigEndian.Uint16(p[4:])) }
func (p *Notice) SetTrap(v Trap)     { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *Notice) IssuerLID() LID     { return LID(binary.BigEndian.Uint16(p[6:])) }
func (p *Notice) SetIssuerLID(v LID) { binary.BigEndian.PutUint16(p[6:], uint16(v)) }
func (p *Notice) Toggle() bool       { return p[8]&0x80 != 0 }
func (p *Notice) SetToggle(v bool) {
	p[8] &^= 0x80
	if v {
		p[8] |= 0x80
	}
}
func (p *Notice) Count() uint16 { return uint16(binary.BigEndian.Uint16(p[8:]) >> 0 & 0x7fff) }
func (p *Notice) SetCount(v uint16) {
	binary.BigEndian.PutUint16(p[8:], binary.BigEndian.Uint16(p[8:])&^0x7fff|uint16(v)&0x7fff<<0)
}
func (p *Notice) Details() []byte { return p[10:64] }

// Fields decodes every field, for display.
func (p *Notice) Fields() Fields {
	return Fields{
		{Name: "IsGeneric", Value: p.IsGeneric()},
		{Name: "Type", Value: p.Type()},
		{Name: "Producer", Value: p.Producer()},
		{Name: "Trap", Value: p.Trap()},
		{Name: "IssuerLID", Value: p.IssuerLID()},
		{Name: "Toggle", Value: p.Toggle()},
		{Name: "Count", Value: p.Count()},
		{Name: "Details", Value: p.Details()},
	}
}

// GIDDetails is the Details of traps 64 to 67.
type GIDDetails [54]byte

func (p *GIDDetails) GID() GID     { return GID(p[6:]) }
func (p *GIDDetails) SetGID(v GID) { copy(p[6:], v[:]) }

// Fields decodes every field, for display.
func (p *GIDDetails) Fields() Fields {
	return Fields{
		{Name: "GID", Value: p.GID()},
	}
}

// LinkStateDetails is the Details of trap 128.
type LinkStateDetails [54]byte

func (p *LinkStateDetails) LID() LID     { return LID(binary.BigEndian.Uint16(p[0:])) }
func (p *LinkStateDetails) SetLID(v LID) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }

// Fields decodes every field, for display.
func (p *LinkStateDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
	}
}

// PortErrorDetails is the Details of traps 129 to 131.
type PortErrorDetails [54]byte

func (p *PortErrorDetails) LID() LID          { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *PortErrorDetails) SetLID(v LID)      { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *PortErrorDetails) Port() PortNum     { return PortNum(p[4]) }
func (p *PortErrorDetails) SetPort(v PortNum) { p[4] = uint8(v) }

// Fields decodes every field, for display.
func (p *PortErrorDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "Port", Value: p.Port()},
	}
}

// LocalChangeDetails is the Details of trap 144.
type LocalChangeDetails [54]byte

func (p *LocalChangeDetails) LID() LID                { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *LocalChangeDetails) SetLID(v LID)            { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *LocalChangeDetails) OtherLocalChanges() bool { return p[5]&0x1 != 0 }
func (p *LocalChangeDetails) SetOtherLocalChanges(v bool) {
	p[5] &^= 0x1
	if v {
		p[5] |= 0x1
	}
}
func (p *LocalChangeDetails) CapabilityMask() CapMask { return CapMask(binary.BigEndian.Uint32(p[6:])) }
func (p *LocalChangeDetails) SetCapabilityMask(v CapMask) {
	binary.BigEndian.PutUint32(p[6:], uint32(v))
}
func (p *LocalChangeDetails) Changes() LocalChanges {
	return LocalChanges(binary.BigEndian.Uint16(p[10:]))
}
func (p *LocalChangeDetails) SetChanges(v LocalChanges) {
	binary.BigEndian.PutUint16(p[10:], uint16(v))
}
func (p *LocalChangeDetails) CapabilityMask2() CapMask2 {
	return CapMask2(binary.BigEndian.Uint16(p[12:]))
}
func (p *LocalChangeDetails) SetCapabilityMask2(v CapMask2) {
	binary.BigEndian.PutUint16(p[12:], uint16(v))
}

// Fields decodes every field, for display.
func (p *LocalChangeDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "OtherLocalChanges", Value: p.OtherLocalChanges()},
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "Changes", Value: p.Changes()},
		{Name: "CapabilityMask2", Value: p.CapabilityMask2()},
	}
}

// SystemImageDetails is the Details of trap 145.
type SystemImageDetails [54]byte

func (p *SystemImageDetails) LID() LID                  { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *SystemImageDetails) SetLID(v LID)              { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SystemImageDetails) SystemImageGUID() GUID     { return GUID(binary.BigEndian.Uint64(p[6:])) }
func (p *SystemImageDetails) SetSystemImageGUID(v GUID) { binary.BigEndian.PutUint64(p[6:], uint64(v)) }

// Fields decodes every field, for display.
func (p *SystemImageDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "SystemImageGUID", Value: p.SystemImageGUID()},
	}
}

// BadMKeyDetails is the Details of trap 256.
type BadMKeyDetails [54]byte

func (p *BadMKeyDetails) LID() LID             { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *BadMKeyDetails) SetLID(v LID)         { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *BadMKeyDetails) DrSLID() LID          { return LID(binary.BigEndian.Uint16(p[4:])) }
func (p *BadMKeyDetails) SetDrSLID(v LID)      { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *BadMKeyDetails) Method() Method       { return Method(p[6]) }
func (p *BadMKeyDetails) SetMethod(v Method)   { p[6] = uint8(v) }
func (p *BadMKeyDetails) AttributeID() ID      { return ID(binary.BigEndian.Uint16(p[8:])) }
func (p *BadMKeyDetails) SetAttributeID(v ID)  { binary.BigEndian.PutUint16(p[8:], uint16(v)) }
func (p *BadMKeyDetails) Modifier() uint32     { return uint32(binary.BigEndian.Uint32(p[10:])) }
func (p *BadMKeyDetails) SetModifier(v uint32) { binary.BigEndian.PutUint32(p[10:], uint32(v)) }
func (p *BadMKeyDetails) MKey() MKey           { return MKey(binary.BigEndian.Uint64(p[14:])) }
func (p *BadMKeyDetails) SetMKey(v MKey)       { binary.BigEndian.PutUint64(p[14:], uint64(v)) }
func (p *BadMKeyDetails) Directed() bool       { return p[23]&0x80 != 0 }
func (p *BadMKeyDetails) SetDirected(v bool) {
	p[23] &^= 0x80
	if v {
		p[23] |= 0x80
	}
}
func (p *BadMKeyDetails) Truncated() bool { return p[23]&0x40 != 0 }
func (p *BadMKeyDetails) SetTruncated(v bool) {
	p[23] &^= 0x40
	if v {
		p[23] |= 0x40
	}
}
func (p *BadMKeyDetails) HopCount() uint8     { return uint8(p[23] >> 0 & 0x3f) }
func (p *BadMKeyDetails) SetHopCount(v uint8) { p[23] = p[23]&^0x3f | uint8(v)&0x3f<<0 }
func (p *BadMKeyDetails) ReturnPath() []byte  { return p[24:54] }

// Fields decodes every field, for display.
func (p *BadMKeyDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "DrSLID", Value: p.DrSLID()},
		{Name: "Method", Value: p.Method()},
		{Name: "AttributeID", Value: p.AttributeID()},
		{Name: "Modifier", Value: p.Modifier()},
		{Name: "MKey", Value: p.MKey()},
		{Name: "Directed", Value: p.Directed()},
		{Name: "Truncated", Value: p.Truncated()},
		{Name: "HopCount", Value: p.HopCount()},
		{Name: "ReturnPath", Value: p.ReturnPath()},
	}
}

// BadKeyDetails is the Details of traps 257 and 258.
type BadKeyDetails [54]byte

func (p *BadKeyDetails) SLID() LID       { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *BadKeyDetails) SetSLID(v LID)   { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *BadKeyDetails) DLID() LID       { return LID(binary.BigEndian.Uint16(p[4:])) }
func (p *BadKeyDetails) SetDLID(v LID)   { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *BadKeyDetails) Key() uint32     { return uint32(binary.BigEndian.Uint32(p[6:])) }
func (p *BadKeyDetails) SetKey(v uint32) { binary.BigEndian.PutUint32(p[6:], uint32(v)) }
func (p *BadKeyDetails) SL() uint8       { return uint8(p[10] >> 4 & 0xf) }
func (p *BadKeyDetails) SetSL(v uint8)   { p[10] = p[10]&^0xf0 | uint8(v)&0xf<<4 }
func (p *BadKeyDetails) SourceQP() QP    { return QP(binary.BigEndian.Uint32(p[10:]) >> 0 & 0xffffff) }
func (p *BadKeyDetails) SetSourceQP(v QP) {
	binary.BigEndian.PutUint32(p[10:], binary.BigEndian.Uint32(p[10:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *BadKeyDetails) DestQP() QP { return QP(binary.BigEndian.Uint32(p[14:]) >> 0 & 0xffffff) }
func (p *BadKeyDetails) SetDestQP(v QP) {
	binary.BigEndian.PutUint32(p[14:], binary.BigEndian.Uint32(p[14:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *BadKeyDetails) SourceGID() GID     { return GID(p[18:]) }
func (p *BadKeyDetails) SetSourceGID(v GID) { copy(p[18:], v[:]) }
func (p *BadKeyDetails) DestGID() GID       { return GID(p[34:]) }
func (p *BadKeyDetails) SetDestGID(v GID)   { copy(p[34:], v[:]) }

// Fields decodes every field, for display.
func (p *BadKeyDetails) Fields() Fields {
	return Fields{
		{Name: "SLID", Value: p.SLID()},
		{Name: "DLID", Value: p.DLID()},
		{Name: "Key", Value: p.Key()},
		{Name: "SL", Value: p.SL()},
		{Name: "SourceQP", Value: p.SourceQP()},
		{Name: "DestQP", Value: p.DestQP()},
		{Name: "SourceGID", Value: p.SourceGID()},
		{Name: "DestGID", Value: p.DestGID()},
	}
}

// SwitchPKeyDetails is the Details of trap 259.
type SwitchPKeyDetails [54]byte

func (p *SwitchPKeyDetails) DataValid() uint16     { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *SwitchPKeyDetails) SetDataValid(v uint16) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *SwitchPKeyDetails) SLID() LID             { return LID(binary.BigEndian.Uint16(p[2:])) }
func (p *SwitchPKeyDetails) SetSLID(v LID)         { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SwitchPKeyDetails) DLID() LID             { return LID(binary.BigEndian.Uint16(p[4:])) }
func (p *SwitchPKeyDetails) SetDLID(v LID)         { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *SwitchPKeyDetails) PKey() PKey            { return PKey(binary.BigEndian.Uint16(p[6:])) }
func (p *SwitchPKeyDetails) SetPKey(v PKey)        { binary.BigEndian.PutUint16(p[6:], uint16(v)) }
func (p *SwitchPKeyDetails) SL() uint8             { return uint8(p[8] >> 4 & 0xf) }
func (p *SwitchPKeyDetails) SetSL(v uint8)         { p[8] = p[8]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SwitchPKeyDetails) SourceQP() QP          { return QP(binary.BigEndian.Uint32(p[8:]) >> 0 & 0xffffff) }
func (p *SwitchPKeyDetails) SetSourceQP(v QP) {
	binary.BigEndian.PutUint32(p[8:], binary.BigEndian.Uint32(p[8:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *SwitchPKeyDetails) DestQP() QP { return QP(binary.BigEndian.Uint32(p[12:]) >> 0 & 0xffffff) }
func (p *SwitchPKeyDetails) SetDestQP(v QP) {
	binary.BigEndian.PutUint32(p[12:], binary.BigEndian.Uint32(p[12:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *SwitchPKeyDetails) SourceGID() GID     { return GID(p[16:]) }
func (p *SwitchPKeyDetails) SetSourceGID(v GID) { copy(p[16:], v[:]) }
func (p *SwitchPKeyDetails) DestGID() GID       { return GID(p[32:]) }
func (p *SwitchPKeyDetails) SetDestGID(v GID)   { copy(p[32:], v[:]) }
func (p *SwitchPKeyDetails) SwitchLID() LID     { return LID(binary.BigEndian.Uint16(p[48:])) }
func (p *SwitchPKeyDetails) SetSwitchLID(v LID) { binary.BigEndian.PutUint16(p[48:], uint16(v)) }
func (p *SwitchPKeyDetails) Port() PortNum      { return PortNum(p[50]) }
func (p *SwitchPKeyDetails) SetPort(v PortNum)  { p[50] = uint8(v) }

// Fields decodes every field, for display.
func (p *SwitchPKeyDetails) Fields() Fields {
	return Fields{
		{Name: "DataValid", Value: p.DataValid()},
		{Name: "SLID", Value: p.SLID()},
		{Name: "DLID", Value: p.DLID()},
		{Name: "PKey", Value: p.PKey()},
		{Name: "SL", Value: p.SL()},
		{Name: "SourceQP", Value: p.SourceQP()},
		{Name: "DestQP", Value: p.DestQP()},
		{Name: "SourceGID", Value: p.SourceGID()},
		{Name: "DestGID", Value: p.DestGID()},
		{Name: "SwitchLID", Value: p.SwitchLID()},
		{Name: "Port", Value: p.Port()},
	}
}

// NodeInfo is the NodeInfo attribute.
type NodeInfo [40]byte

func (p *NodeInfo) BaseVersion() uint8        { return uint8(p[0]) }
func (p *NodeInfo) SetBaseVersion(v uint8)    { p[0] = uint8(v) }
func (p *NodeInfo) ClassVersion() uint8       { return uint8(p[1]) }
func (p *NodeInfo) SetClassVersion(v uint8)   { p[1] = uint8(v) }
func (p *NodeInfo) NodeType() NodeType        { return NodeType(p[2]) }
func (p *NodeInfo) SetNodeType(v NodeType)    { p[2] = uint8(v) }
func (p *NodeInfo) NumPorts() PortNum         { return PortNum(p[3]) }
func (p *NodeInfo) SetNumPorts(v PortNum)     { p[3] = uint8(v) }
func (p *NodeInfo) SystemImageGUID() GUID     { return GUID(binary.BigEndian.Uint64(p[4:])) }
func (p *NodeInfo) SetSystemImageGUID(v GUID) { binary.BigEndian.PutUint64(p[4:], uint64(v)) }
func (p *NodeInfo) NodeGUID() GUID            { return GUID(binary.BigEndian.Uint64(p[12:])) }
func (p *NodeInfo) SetNodeGUID(v GUID)        { binary.BigEndian.PutUint64(p[12:], uint64(v)) }
func (p *NodeInfo) PortGUID() GUID            { return GUID(binary.BigEndian.Uint64(p[20:])) }
func (p *NodeInfo) SetPortGUID(v GUID)        { binary.BigEndian.PutUint64(p[20:], uint64(v)) }
func (p *NodeInfo) PartitionCap() uint16      { return uint16(binary.BigEndian.Uint16(p[28:])) }
func (p *NodeInfo) SetPartitionCap(v uint16)  { binary.BigEndian.PutUint16(p[28:], uint16(v)) }
func (p *NodeInfo) DeviceID() uint16          { return uint16(binary.BigEndian.Uint16(p[30:])) }
func (p *NodeInfo) SetDeviceID(v uint16)      { binary.BigEndian.PutUint16(p[30:], uint16(v)) }
func (p *NodeInfo) Revision() uint32          { return uint32(binary.BigEndian.Uint32(p[32:])) }
func (p *NodeInfo) SetRevision(v uint32)      { binary.BigEndian.PutUint32(p[32:], uint32(v)) }
func (p *NodeInfo) LocalPortNum() PortNum     { return PortNum(p[36]) }
func (p *NodeInfo) SetLocalPortNum(v PortNum) { p[36] = uint8(v) }
func (p *NodeInfo) VendorID() uint32          { return uint32(binary.BigEndian.Uint32(p[36:]) >> 0 & 0xffffff) }
func (p *NodeInfo) SetVendorID(v uint32) {
	binary.BigEndian.PutUint32(p[36:], binary.BigEndian.Uint32(p[36:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *NodeInfo) Fields() Fields {
	return Fields{
		{Name: "BaseVersion", Value: p.BaseVersion()},
		{Name: "ClassVersion", Value: p.ClassVersion()},
		{Name: "NodeType", Value: p.NodeType()},
		{Name: "NumPorts", Value: p.NumPorts()},
		{Name: "SystemImageGUID", Value: p.SystemImageGUID()},
		{Name: "NodeGUID", Value: p.NodeGUID()},
		{Name: "PortGUID", Value: p.PortGUID()},
		{Name: "PartitionCap", Value: p.PartitionCap()},
		{Name: "DeviceID", Value: p.DeviceID()},
		{Name: "Revision", Value: p.Revision()},
		{Name: "LocalPortNum", Value: p.LocalPortNum()},
		{Name: "VendorID", Value: p.VendorID()},
	}
}

// SwitchInfo is the SwitchInfo attribute.
type SwitchInfo [20]byte

func (p *SwitchInfo) LinearFDBCap() uint16                        { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *SwitchInfo) SetLinearFDBCap(v uint16)                    { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *SwitchInfo) RandomFDBCap() uint16                        { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *SwitchInfo) SetRandomFDBCap(v uint16)                    { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SwitchInfo) MulticastFDBCap() uint16                     { return uint16(binary.BigEndian.Uint16(p[4:])) }
func (p *SwitchInfo) SetMulticastFDBCap(v uint16)                 { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *SwitchInfo) LinearFDBTop() LID                           { return LID(binary.BigEndian.Uint16(p[6:])) }
func (p *SwitchInfo) SetLinearFDBTop(v LID)                       { binary.BigEndian.PutUint16(p[6:], uint16(v)) }
func (p *SwitchInfo) DefaultPort() PortNum                        { return PortNum(p[8]) }
func (p *SwitchInfo) SetDefaultPort(v PortNum)                    { p[8] = uint8(v) }
func (p *SwitchInfo) DefaultMulticastPrimaryPort() PortNum        { return PortNum(p[9]) }
func (p *SwitchInfo) SetDefaultMulticastPrimaryPort(v PortNum)    { p[9] = uint8(v) }
func (p *SwitchInfo) DefaultMulticastNotPrimaryPort() PortNum     { return PortNum(p[10]) }
func (p *SwitchInfo) SetDefaultMulticastNotPrimaryPort(v PortNum) { p[10] = uint8(v) }
func (p *SwitchInfo) LifeTimeValue() uint8                        { return uint8(p[11] >> 3 & 0x1f) }
func (p *SwitchInfo) SetLifeTimeValue(v uint8)                    { p[11] = p[11]&^0xf8 | uint8(v)&0x1f<<3 }
func (p *SwitchInfo) PortStateChange() bool                       { return p[11]&0x4 != 0 }
func (p *SwitchInfo) SetPortStateChange(v bool) {
	p[11] &^= 0x4
	if v {
		p[11] |= 0x4
	}
}
func (p *SwitchInfo) OptimizedSLtoVL() uint8          { return uint8(p[11] >> 0 & 0x3) }
func (p *SwitchInfo) SetOptimizedSLtoVL(v uint8)      { p[11] = p[11]&^0x3 | uint8(v)&0x3<<0 }
func (p *SwitchInfo) LIDsPerPort() uint16             { return uint16(binary.BigEndian.Uint16(p[12:])) }
func (p *SwitchInfo) SetLIDsPerPort(v uint16)         { binary.BigEndian.PutUint16(p[12:], uint16(v)) }
func (p *SwitchInfo) PartitionEnforcementCap() uint16 { return uint16(binary.BigEndian.Uint16(p[14:])) }
func (p *SwitchInfo) SetPartitionEnforcementCap(v uint16) {
	binary.BigEndian.PutUint16(p[14:], uint16(v))
}
func (p *SwitchInfo) InboundEnforcementCap() bool { return p[16]&0x80 != 0 }
func (p *SwitchInfo) SetInboundEnforcementCap(v bool) {
	p[16] &^= 0x80
	if v {
		p[16] |= 0x80
	}
}
func (p *SwitchInfo) OutboundEnforcementCap() bool { return p[16]&0x40 != 0 }
func (p *SwitchInfo) SetOutboundEnforcementCap(v bool) {
	p[16] &^= 0x40
	if v {
		p[16] |= 0x40
	}
}
func (p *SwitchInfo) FilterRawInboundCap() bool { return p[16]&0x20 != 0 }
func (p *SwitchInfo) SetFilterRawInboundCap(v bool) {
	p[16] &^= 0x20
	if v {
		p[16] |= 0x20
	}
}
func (p *SwitchInfo) FilterRawOutboundCap() bool { return p[16]&0x10 != 0 }
func (p *SwitchInfo) SetFilterRawOutboundCap(v bool) {
	p[16] &^= 0x10
	if v {
		p[16] |= 0x10
	}
}
func (p *SwitchInfo) EnhancedPort0() bool { return p[16]&0x8 != 0 }
func (p *SwitchInfo) SetEnhancedPort0(v bool) {
	p[16] &^= 0x8
	if v {
		p[16] |= 0x8
	}
}
func (p *SwitchInfo) MulticastFDBTop() LID     { return LID(binary.BigEndian.Uint16(p[18:])) }
func (p *SwitchInfo) SetMulticastFDBTop(v LID) { binary.BigEndian.PutUint16(p[18:], uint16(v)) }

// Fields decodes every field, for display.
func (p *SwitchInfo) Fields() Fields {
	return Fields{
		{Name: "LinearFDBCap", Value: p.LinearFDBCap()},
		{Name: "RandomFDBCap", Value: p.RandomFDBCap()},
		{Name: "MulticastFDBCap", Value: p.MulticastFDBCap()},
		{Name: "LinearFDBTop", Value: p.LinearFDBTop()},
		{Name: "DefaultPort", Value: p.DefaultPort()},
		{Name: "DefaultMulticastPrimaryPort", Value: p.DefaultMulticastPrimaryPort()},
		{Name: "DefaultMulticastNotPrimaryPort", Value: p.DefaultMulticastNotPrimaryPort()},
		{Name: "LifeTimeValue", Value: p.LifeTimeValue()},
		{Name: "PortStateChange", Value: p.PortStateChange()},
		{Name: "OptimizedSLtoVL", Value: p.OptimizedSLtoVL()},
		{Name: "LIDsPerPort", Value: p.LIDsPerPort()},
		{Name: "PartitionEnforcementCap", Value: p.PartitionEnforcementCap()},
		{Name: "InboundEnforcementCap", Value: p.InboundEnforcementCap()},
		{Name: "OutboundEnforcementCap", Value: p.OutboundEnforcementCap()},
		{Name: "FilterRawInboundCap", Value: p.FilterRawInboundCap()},
		{Name: "FilterRawOutboundCap", Value: p.FilterRawOutboundCap()},
		{Name: "EnhancedPort0", Value: p.EnhancedPort0()},
		{Name: "MulticastFDBTop", Value: p.MulticastFDBTop()},
	}
}

// GUIDInfo is one block of a port's GUID table.
type GUIDInfo [64]byte

func (p *GUIDInfo) GUID(i int) GUID       { return GUID(binary.BigEndian.Uint64(p[0+8*i:])) }
func (p *GUIDInfo) SetGUID(i int, v GUID) { binary.BigEndian.PutUint64(p[0+8*i:], uint64(v)) }

// Fields decodes every field, for display.
func (p *GUIDInfo) Fields() Fields {
	return Fields{
		{Name: "GUID", Value: func() (v [8]GUID) {
			for i := range v {
				v[i] = p.GUID(i)
			}
			return v
		}()},
	}
}

// PortInfo is the PortInfo attribute.
type PortInfo [64]byte

func (p *PortInfo) MKey() MKey                          { return MKey(binary.BigEndian.Uint64(p[0:])) }
func (p *PortInfo) SetMKey(v MKey)                      { binary.BigEndian.PutUint64(p[0:], uint64(v)) }
func (p *PortInfo) GIDPrefix() Prefix                   { return Prefix(binary.BigEndian.Uint64(p[8:])) }
func (p *PortInfo) SetGIDPrefix(v Prefix)               { binary.BigEndian.PutUint64(p[8:], uint64(v)) }
func (p *PortInfo) LID() LID                            { return LID(binary.BigEndian.Uint16(p[16:])) }
func (p *PortInfo) SetLID(v LID)                        { binary.BigEndian.PutUint16(p[16:], uint16(v)) }
func (p *PortInfo) MasterSMLID() LID                    { return LID(binary.BigEndian.Uint16(p[18:])) }
func (p *PortInfo) SetMasterSMLID(v LID)                { binary.BigEndian.PutUint16(p[18:], uint16(v)) }
func (p *PortInfo) CapabilityMask() CapMask             { return CapMask(binary.BigEndian.Uint32(p[20:])) }
func (p *PortInfo) SetCapabilityMask(v CapMask)         { binary.BigEndian.PutUint32(p[20:], uint32(v)) }
func (p *PortInfo) DiagCode() uint16                    { return uint16(binary.BigEndian.Uint16(p[24:])) }
func (p *PortInfo) SetDiagCode(v uint16)                { binary.BigEndian.PutUint16(p[24:], uint16(v)) }
func (p *PortInfo) MKeyLeasePeriod() uint16             { return uint16(binary.BigEndian.Uint16(p[26:])) }
func (p *PortInfo) SetMKeyLeasePeriod(v uint16)         { binary.BigEndian.PutUint16(p[26:], uint16(v)) }
func (p *PortInfo) LocalPortNum() PortNum               { return PortNum(p[28]) }
func (p *PortInfo) SetLocalPortNum(v PortNum)           { p[28] = uint8(v) }
func (p *PortInfo) LinkWidthEnabled() Width             { return Width(p[29]) }
func (p *PortInfo) SetLinkWidthEnabled(v Width)         { p[29] = uint8(v) }
func (p *PortInfo) LinkWidthSupported() Width           { return Width(p[30]) }
func (p *PortInfo) SetLinkWidthSupported(v Width)       { p[30] = uint8(v) }
func (p *PortInfo) LinkWidthActive() Width              { return Width(p[31]) }
func (p *PortInfo) SetLinkWidthActive(v Width)          { p[31] = uint8(v) }
func (p *PortInfo) LinkSpeedSupported() uint8           { return uint8(p[32] >> 4 & 0xf) }
func (p *PortInfo) SetLinkSpeedSupported(v uint8)       { p[32] = p[32]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) PortState() PortState                { return PortState(p[32] >> 0 & 0xf) }
func (p *PortInfo) SetPortState(v PortState)            { p[32] = p[32]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) PhysState() PhysState                { return PhysState(p[33] >> 4 & 0xf) }
func (p *PortInfo) SetPhysState(v PhysState)            { p[33] = p[33]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) LinkDownDefaultState() PhysState     { return PhysState(p[33] >> 0 & 0xf) }
func (p *PortInfo) SetLinkDownDefaultState(v PhysState) { p[33] = p[33]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) MKeyProtectBits() uint8              { return uint8(p[34] >> 6 & 0x3) }
func (p *PortInfo) SetMKeyProtectBits(v uint8)          { p[34] = p[34]&^0xc0 | uint8(v)&0x3<<6 }
func (p *PortInfo) LMC() uint8                          { return uint8(p[34] >> 0 & 0x7) }
func (p *PortInfo) SetLMC(v uint8)                      { p[34] = p[34]&^0x7 | uint8(v)&0x7<<0 }
func (p *PortInfo) LinkSpeedActive() uint8              { return uint8(p[35] >> 4 & 0xf) }
func (p *PortInfo) SetLinkSpeedActive(v uint8)          { p[35] = p[35]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) LinkSpeedEnabled() uint8             { return uint8(p[35] >> 0 & 0xf) }
func (p *PortInfo) SetLinkSpeedEnabled(v uint8)         { p[35] = p[35]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) NeighborMTU() MTU                    { return MTU(p[36] >> 4 & 0xf) }
func (p *PortInfo) SetNeighborMTU(v MTU)                { p[36] = p[36]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) MasterSMSL() uint8                   { return uint8(p[36] >> 0 & 0xf) }
func (p *PortInfo) SetMasterSMSL(v uint8)               { p[36] = p[36]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) VLCap() VLs                          { return VLs(p[37] >> 4 & 0xf) }
func (p *PortInfo) SetVLCap(v VLs)                      { p[37] = p[37]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) InitType() uint8                     { return uint8(p[37] >> 0 & 0xf) }
func (p *PortInfo) SetInitType(v uint8)                 { p[37] = p[37]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) VLHighLimit() uint8                  { return uint8(p[38]) }
func (p *PortInfo) SetVLHighLimit(v uint8)              { p[38] = uint8(v) }
func (p *PortInfo) VLArbitrationHighCap() uint8         { return uint8(p[39]) }
func (p *PortInfo) SetVLArbitrationHighCap(v uint8)     { p[39] = uint8(v) }
func (p *PortInfo) VLArbitrationLowCap() uint8          { return uint8(p[40]) }
func (p *PortInfo) SetVLArbitrationLowCap(v uint8)      { p[40] = uint8(v) }
func (p *PortInfo) InitTypeReply() uint8                { return uint8(p[41] >> 4 & 0xf) }
func (p *PortInfo) SetInitTypeReply(v uint8)            { p[41] = p[41]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) MTUCap() MTU                         { return MTU(p[41] >> 0 & 0xf) }
func (p *PortInfo) SetMTUCap(v MTU)                     { p[41] = p[41]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) VLStallCount() uint8                 { return uint8(p[42] >> 5 & 0x7) }
func (p *PortInfo) SetVLStallCount(v uint8)             { p[42] = p[42]&^0xe0 | uint8(v)&0x7<<5 }
func (p *PortInfo) HOQLife() uint8                      { return uint8(p[42] >> 0 & 0x1f) }
func (p *PortInfo) SetHOQLife(v uint8)                  { p[42] = p[42]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) OperationalVLs() VLs                 { return VLs(p[43] >> 4 & 0xf) }
func (p *PortInfo) SetOperationalVLs(v VLs)             { p[43] = p[43]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) PartitionEnforcementInbound() bool   { return p[43]&0x8 != 0 }
func (p *PortInfo) SetPartitionEnforcementInbound(v bool) {
	p[43] &^= 0x8
	if v {
		p[43] |= 0x8
	}
}
func (p *PortInfo) PartitionEnforcementOutbound() bool { return p[43]&0x4 != 0 }
func (p *PortInfo) SetPartitionEnforcementOutbound(v bool) {
	p[43] &^= 0x4
	if v {
		p[43] |= 0x4
	}
}
func (p *PortInfo) FilterRawInbound() bool { return p[43]&0x2 != 0 }
func (p *PortInfo) SetFilterRawInbound(v bool) {
	p[43] &^= 0x2
	if v {
		p[43] |= 0x2
	}
}
func (p *PortInfo) FilterRawOutbound() bool { return p[43]&0x1 != 0 }
func (p *PortInfo) SetFilterRawOutbound(v bool) {
	p[43] &^= 0x1
	if v {
		p[43] |= 0x1
	}
}
func (p *PortInfo) MKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[44:])) }
func (p *PortInfo) SetMKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[44:], uint16(v)) }
func (p *PortInfo) PKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[46:])) }
func (p *PortInfo) SetPKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[46:], uint16(v)) }
func (p *PortInfo) QKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[48:])) }
func (p *PortInfo) SetQKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[48:], uint16(v)) }
func (p *PortInfo) GUIDCap() uint8             { return uint8(p[50]) }
func (p *PortInfo) SetGUIDCap(v uint8)         { p[50] = uint8(v) }
func (p *PortInfo) ClientReregister() bool     { return p[51]&0x80 != 0 }
func (p *PortInfo) SetClientReregister(v bool) {
	p[51] &^= 0x80
	if v {
		p[51] |= 0x80
	}
}
func (p *PortInfo) MulticastPKeyTrapSuppression() uint8     { return uint8(p[51] >> 5 & 0x3) }
func (p *PortInfo) SetMulticastPKeyTrapSuppression(v uint8) { p[51] = p[51]&^0x60 | uint8(v)&0x3<<5 }
func (p *PortInfo) SubnetTimeOut() uint8                    { return uint8(p[51] >> 0 & 0x1f) }
func (p *PortInfo) SetSubnetTimeOut(v uint8)                { p[51] = p[51]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) RespTimeValue() uint8                    { return uint8(p[52] >> 0 & 0x1f) }
func (p *PortInfo) SetRespTimeValue(v uint8)                { p[52] = p[52]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) LocalPhyErrors() uint8                   { return uint8(p[53] >> 4 & 0xf) }
func (p *PortInfo) SetLocalPhyErrors(v uint8)               { p[53] = p[53]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) OverrunErrors() uint8                    { return uint8(p[53] >> 0 & 0xf) }
func (p *PortInfo) SetOverrunErrors(v uint8)                { p[53] = p[53]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) MaxCreditHint() uint16                   { return uint16(binary.BigEndian.Uint16(p[54:])) }
func (p *PortInfo) SetMaxCreditHint(v uint16)               { binary.BigEndian.PutUint16(p[54:], uint16(v)) }
func (p *PortInfo) LinkSpeedExtActive2() uint8              { return uint8(p[56] >> 5 & 0x3) }
func (p *PortInfo) SetLinkSpeedExtActive2(v uint8)          { p[56] = p[56]&^0x60 | uint8(v)&0x3<<5 }
func (p *PortInfo) LinkSpeedExtSupported2() uint8           { return uint8(p[56] >> 3 & 0x3) }
func (p *PortInfo) SetLinkSpeedExtSupported2(v uint8)       { p[56] = p[56]&^0x18 | uint8(v)&0x3<<3 }
func (p *PortInfo) LinkSpeedExtEnabled2() uint8             { return uint8(p[56] >> 0 & 0x7) }
func (p *PortInfo) SetLinkSpeedExtEnabled2(v uint8)         { p[56] = p[56]&^0x7 | uint8(v)&0x7<<0 }
func (p *PortInfo) LinkRoundTripLatency() uint32 {
	return uint32(binary.BigEndian.Uint32(p[56:]) >> 0 & 0xffffff)
}
func (p *PortInfo) SetLinkRoundTripLatency(v uint32) {
	binary.BigEndian.PutUint32(p[56:], binary.BigEndian.Uint32(p[56:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *PortInfo) CapabilityMask2() CapMask2        { return CapMask2(binary.BigEndian.Uint16(p[60:])) }
func (p *PortInfo) SetCapabilityMask2(v CapMask2)    { binary.BigEndian.PutUint16(p[60:], uint16(v)) }
func (p *PortInfo) LinkSpeedExtActive() uint8        { return uint8(p[62] >> 4 & 0xf) }
func (p *PortInfo) SetLinkSpeedExtActive(v uint8)    { p[62] = p[62]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) LinkSpeedExtSupported() uint8     { return uint8(p[62] >> 0 & 0xf) }
func (p *PortInfo) SetLinkSpeedExtSupported(v uint8) { p[62] = p[62]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) LinkSpeedExtEnabled() uint8       { return uint8(p[63] >> 0 & 0x1f) }
func (p *PortInfo) SetLinkSpeedExtEnabled(v uint8)   { p[63] = p[63]&^0x1f | uint8(v)&0x1f<<0 }

// Fields decodes every field, for display.
func (p *PortInfo) Fields() Fields {
	return Fields{
		{Name: "MKey", Value: p.MKey()},
		{Name: "GIDPrefix", Value: p.GIDPrefix()},
		{Name: "LID", Value: p.LID()},
		{Name: "MasterSMLID", Value: p.MasterSMLID()},
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "DiagCode", Value: p.DiagCode()},
		{Name: "MKeyLeasePeriod", Value: p.MKeyLeasePeriod()},
		{Name: "LocalPortNum", Value: p.LocalPortNum()},
		{Name: "LinkWidthEnabled", Value: p.LinkWidthEnabled()},
		{Name: "LinkWidthSupported", Value: p.LinkWidthSupported()},
		{Name: "LinkWidthActive", Value: p.LinkWidthActive()},
		{Name: "LinkSpeedSupported", Value: p.LinkSpeedSupported()},
		{Name: "PortState", Value: p.PortState()},
		{Name: "PhysState", Value: p.PhysState()},
		{Name: "LinkDownDefaultState", Value: p.LinkDownDefaultState()},
		{Name: "MKeyProtectBits", Value: p.MKeyProtectBits()},
		{Name: "LMC", Value: p.LMC()},
		{Name: "LinkSpeedActive", Value: p.LinkSpeedActive()},
		{Name: "LinkSpeedEnabled", Value: p.LinkSpeedEnabled()},
		{Name: "NeighborMTU", Value: p.NeighborMTU()},
		{Name: "MasterSMSL", Value: p.MasterSMSL()},
		{Name: "VLCap", Value: p.VLCap()},
		{Name: "InitType", Value: p.InitType()},
		{Name: "VLHighLimit", Value: p.VLHighLimit()},
		{Name: "VLArbitrationHighCap", Value: p.VLArbitrationHighCap()},
		{Name: "VLArbitrationLowCap", Value: p.VLArbitrationLowCap()},
		{Name: "InitTypeReply", Value: p.InitTypeReply()},
		{Name: "MTUCap", Value: p.MTUCap()},
		{Name: "VLStallCount", Value: p.VLStallCount()},
		{Name: "HOQLife", Value: p.HOQLife()},
		{Name: "OperationalVLs", Value: p.OperationalVLs()},
		{Name: "PartitionEnforcementInbound", Value: p.PartitionEnforcementInbound()},
		{Name: "PartitionEnforcementOutbound", Value: p.PartitionEnforcementOutbound()},
		{Name: "FilterRawInbound", Value: p.FilterRawInbound()},
		{Name: "FilterRawOutbound", Value: p.FilterRawOutbound()},
		{Name: "MKeyViolations", Value: p.MKeyViolations()},
		{Name: "PKeyViolations", Value: p.PKeyViolations()},
		{Name: "QKeyViolations", Value: p.QKeyViolations()},
		{Name: "GUIDCap", Value: p.GUIDCap()},
		{Name: "ClientReregister", Value: p.ClientReregister()},
		{Name: "MulticastPKeyTrapSuppression", Value: p.MulticastPKeyTrapSuppression()},
		{Name: "SubnetTimeOut", Value: p.SubnetTimeOut()},
		{Name: "RespTimeValue", Value: p.RespTimeValue()},
		{Name: "LocalPhyErrors", Value: p.LocalPhyErrors()},
		{Name: "OverrunErrors", Value: p.OverrunErrors()},
		{Name: "MaxCreditHint", Value: p.MaxCreditHint()},
		{Name: "LinkSpeedExtActive2", Value: p.LinkSpeedExtActive2()},
		{Name: "LinkSpeedExtSupported2", Value: p.LinkSpeedExtSupported2()},
		{Name: "LinkSpeedExtEnabled2", Value: p.LinkSpeedExtEnabled2()},
		{Name: "LinkRoundTripLatency", Value: p.LinkRoundTripLatency()},
		{Name: "CapabilityMask2", Value: p.CapabilityMask2()},
		{Name: "LinkSpeedExtActive", Value: p.LinkSpeedExtActive()},
		{Name: "LinkSpeedExtSupported", Value: p.LinkSpeedExtSupported()},
		{Name: "LinkSpeedExtEnabled", Value: p.LinkSpeedExtEnabled()},
	}
}

// PKeyTable is one block of a port's P_Key table.
type PKeyTable [64]byte

func (p *PKeyTable) PKey(i int) PKey       { return PKey(binary.BigEndian.Uint16(p[0+2*i:])) }
func (p *PKeyTable) SetPKey(i int, v PKey) { binary.BigEndian.PutUint16(p[0+2*i:], uint16(v)) }

// Fields decodes every field, for display.
func (p *PKeyTable) Fields() Fields {
	return Fields{
		{Name: "PKey", Value: func() (v [32]PKey) {
			for i := range v {
				v[i] = p.PKey(i)
			}
			return v
		}()},
	}
}

// SLtoVLTable maps each service level to a virtual lane.
type SLtoVLTable [8]byte

func (p *SLtoVLTable) VL(i int) uint8 { return uint8(p[0+i/2] >> (4 - i%2*4) & 0xf) }
func (p *SLtoVLTable) SetVL(i int, v uint8) {
	p[0+i/2] = p[0+i/2]&^(0xf<<(4-i%2*4)) | uint8(v)&0xf<<(4-i%2*4)
}

// Fields decodes every field, for display.
func (p *SLtoVLTable) Fields() Fields {
	return Fields{
		{Name: "VL", Value: func() (v [16]uint8) {
			for i := range v {
				v[i] = p.VL(i)
			}
			return v
		}()},
	}
}

// VLArbitrationTable is one block of a VL arbitration table.
type VLArbitrationTable [64]byte

func (p *VLArbitrationTable) VL(i int) uint8           { return uint8(p[0+2*i] >> 0 & 0xf) }
func (p *VLArbitrationTable) SetVL(i int, v uint8)     { p[0+2*i] = p[0+2*i]&^0xf | uint8(v)&0xf<<0 }
func (p *VLArbitrationTable) Weight(i int) uint8       { return uint8(p[1+2*i]) }
func (p *VLArbitrationTable) SetWeight(i int, v uint8) { p[1+2*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *VLArbitrationTable) Fields() Fields {
	return Fields{
		{Name: "VL", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.VL(i)
			}
			return v
		}()},
		{Name: "Weight", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.Weight(i)
			}
			return v
		}()},
	}
}

// LinearForwardingTable is the egress port of 64 consecutive LIDs.
type LinearForwardingTable [64]byte

func (p *LinearForwardingTable) Port(i int) PortNum       { return PortNum(p[0+1*i]) }
func (p *LinearForwardingTable) SetPort(i int, v PortNum) { p[0+1*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *LinearForwardingTable) Fields() Fields {
	return Fields{
		{Name: "Port", Value: func() (v [64]PortNum) {
			for i := range v {
				v[i] = p.Port(i)
			}
			return v
		}()},
	}
}

// RandomForwardingTable is one block of a random forwarding table.
type RandomForwardingTable [64]byte

func (p *RandomForwardingTable) LID(i int) LID { return LID(binary.BigEndian.Uint16(p[0+4*i:])) }
func (p *RandomForwardingTable) SetLID(i int, v LID) {
	binary.BigEndian.PutUint16(p[0+4*i:], uint16(v))
}
func (p *RandomForwardingTable) Valid(i int) bool { return p[2+4*i]&0x80 != 0 }
func (p *RandomForwardingTable) SetValid(i int, v bool) {
	p[2+4*i] &^= 0x80
	if v {
		p[2+4*i] |= 0x80
	}
}
func (p *RandomForwardingTable) LMC(i int) uint8          { return uint8(p[2+4*i] >> 4 & 0x7) }
func (p *RandomForwardingTable) SetLMC(i int, v uint8)    { p[2+4*i] = p[2+4*i]&^0x70 | uint8(v)&0x7<<4 }
func (p *RandomForwardingTable) Port(i int) PortNum       { return PortNum(p[3+4*i]) }
func (p *RandomForwardingTable) SetPort(i int, v PortNum) { p[3+4*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *RandomForwardingTable) Fields() Fields {
	return Fields{
		{Name: "LID", Value: func() (v [16]LID) {
			for i := range v {
				v[i] = p.LID(i)
			}
			return v
		}()},
		{Name: "Valid", Value: func() (v [16]bool) {
			for i := range v {
				v[i] = p.Valid(i)
			}
			return v
		}()},
		{Name: "LMC", Value: func() (v [16]uint8) {
			for i := range v {
				v[i] = p.LMC(i)
			}
			return v
		}()},
		{Name: "Port", Value: func() (v [16]PortNum) {
			for i := range v {
				v[i] = p.Port(i)
			}
			return v
		}()},
	}
}

// MulticastForwardingTable is 16 ports of 32 consecutive multicast LIDs.
type MulticastForwardingTable [64]byte

func (p *MulticastForwardingTable) PortMask(i int) uint16 {
	return uint16(binary.BigEndian.Uint16(p[0+2*i:]))
}
func (p *MulticastForwardingTable) SetPortMask(i int, v uint16) {
	binary.BigEndian.PutUint16(p[0+2*i:], uint16(v))
}

// Fields decodes every field, for display.
func (p *MulticastForwardingTable) Fields() Fields {
	return Fields{
		{Name: "PortMask", Value: func() (v [32]uint16) {
			for i := range v {
				v[i] = p.PortMask(i)
			}
			return v
		}()},
	}
}

// SMInfo is a subnet manager's own state. SM_Key is kept as secret as an M_Key.
type SMInfo [21]byte

func (p *SMInfo) GUID() GUID           { return GUID(binary.BigEndian.Uint64(p[0:])) }
func (p *SMInfo) SetGUID(v GUID)       { binary.BigEndian.PutUint64(p[0:], uint64(v)) }
func (p *SMInfo) SMKey() MKey          { return MKey(binary.BigEndian.Uint64(p[8:])) }
func (p *SMInfo) SetSMKey(v MKey)      { binary.BigEndian.PutUint64(p[8:], uint64(v)) }
func (p *SMInfo) ActCount() uint32     { return uint32(binary.BigEndian.Uint32(p[16:])) }
func (p *SMInfo) SetActCount(v uint32) { binary.BigEndian.PutUint32(p[16:], uint32(v)) }
func (p *SMInfo) Priority() uint8      { return uint8(p[20] >> 4 & 0xf) }
func (p *SMInfo) SetPriority(v uint8)  { p[20] = p[20]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SMInfo) State() uint8         { return uint8(p[20] >> 0 & 0xf) }
func (p *SMInfo) SetState(v uint8)     { p[20] = p[20]&^0xf | uint8(v)&0xf<<0 }

// Fields decodes every field, for display.
func (p *SMInfo) Fields() Fields {
	return Fields{
		{Name: "GUID", Value: p.GUID()},
		{Name: "SMKey", Value: p.SMKey()},
		{Name: "ActCount", Value: p.ActCount()},
		{Name: "Priority", Value: p.Priority()},
		{Name: "State", Value: p.State()},
	}
}

// VendorDiag is one record of vendor-defined diagnostics.
type VendorDiag [64]byte

func (p *VendorDiag) NextIndex() uint16     { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *VendorDiag) SetNextIndex(v uint16) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *VendorDiag) Data() []byte          { return p[2:64] }

// Fields decodes every field, for display.
func (p *VendorDiag) Fields() Fields {
	return Fields{
		{Name: "NextIndex", Value: p.NextIndex()},
		{Name: "Data", Value: p.Data()},
	}
}

// LedInfo is the LedInfo attribute.
type LedInfo [4]byte

func (p *LedInfo) On() bool { return p[0]&0x80 != 0 }
func (p *LedInfo) SetOn(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}

// Fields decodes every field, for display.
func (p *LedInfo) Fields() Fields {
	return Fields{
		{Name: "On", Value: p.On()},
	}
}

// PortInfoExtended holds a port's forward error correction modes.
type PortInfoExtended [22]byte

func (p *PortInfoExtended) CapabilityMask() uint32      { return uint32(binary.BigEndian.Uint32(p[0:])) }
func (p *PortInfoExtended) SetCapabilityMask(v uint32)  { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *PortInfoExtended) FECModeActive() uint16       { return uint16(binary.BigEndian.Uint16(p[4:])) }
func (p *PortInfoExtended) SetFECModeActive(v uint16)   { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *PortInfoExtended) FDRFECSupported() uint16     { return uint16(binary.BigEndian.Uint16(p[6:])) }
func (p *PortInfoExtended) SetFDRFECSupported(v uint16) { binary.BigEndian.PutUint16(p[6:], uint16(v)) }
func (p *PortInfoExtended) FDRFECEnabled() uint16       { return uint16(binary.BigEndian.Uint16(p[8:])) }
func (p *PortInfoExtended) SetFDRFECEnabled(v uint16)   { binary.BigEndian.PutUint16(p[8:], uint16(v)) }
func (p *PortInfoExtended) EDRFECSupported() uint16     { return uint16(binary.BigEndian.Uint16(p[10:])) }
func (p *PortInfoExtended) SetEDRFECSupported(v uint16) {
	binary.BigEndian.PutUint16(p[10:], uint16(v))
}
func (p *PortInfoExtended) EDRFECEnabled() uint16     { return uint16(binary.BigEndian.Uint16(p[12:])) }
func (p *PortInfoExtended) SetEDRFECEnabled(v uint16) { binary.BigEndian.PutUint16(p[12:], uint16(v)) }
func (p *PortInfoExtended) HDRFECSupported() uint16   { return uint16(binary.BigEndian.Uint16(p[14:])) }
func (p *PortInfoExtended) SetHDRFECSupported(v uint16) {
	binary.BigEndian.PutUint16(p[14:], uint16(v))
}
func (p *PortInfoExtended) HDRFECEnabled() uint16     { return uint16(binary.BigEndian.Uint16(p[16:])) }
func (p *PortInfoExtended) SetHDRFECEnabled(v uint16) { binary.BigEndian.PutUint16(p[16:], uint16(v)) }
func (p *PortInfoExtended) NDRFECSupported() uint16   { return uint16(binary.BigEndian.Uint16(p[18:])) }
func (p *PortInfoExtended) SetNDRFECSupported(v uint16) {
	binary.BigEndian.PutUint16(p[18:], uint16(v))
}
func (p *PortInfoExtended) NDRFECEnabled() uint16     { return uint16(binary.BigEndian.Uint16(p[20:])) }
func (p *PortInfoExtended) SetNDRFECEnabled(v uint16) { binary.BigEndian.PutUint16(p[20:], uint16(v)) }

// Fields decodes every field, for display.
func (p *PortInfoExtended) Fields() Fields {
	return Fields{
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "FECModeActive", Value: p.FECModeActive()},
		{Name: "FDRFECSupported", Value: p.FDRFECSupported()},
		{Name: "FDRFECEnabled", Value: p.FDRFECEnabled()},
		{Name: "EDRFECSupported", Value: p.EDRFECSupported()},
		{Name: "EDRFECEnabled", Value: p.EDRFECEnabled()},
		{Name: "HDRFECSupported", Value: p.HDRFECSupported()},
		{Name: "HDRFECEnabled", Value: p.HDRFECEnabled()},
		{Name: "NDRFECSupported", Value: p.NDRFECSupported()},
		{Name: "NDRFECEnabled", Value: p.NDRFECEnabled()},
	}
}

// MellanoxPortInfo is Mellanox's ExtPortInfo. Bit 0 of each speed is FDR10.
type MellanoxPortInfo [16]byte

func (p *MellanoxPortInfo) StateChangeEnable() uint8      { return uint8(p[3]) }
func (p *MellanoxPortInfo) SetStateChangeEnable(v uint8)  { p[3] = uint8(v) }
func (p *MellanoxPortInfo) LinkSpeedSupported() uint8     { return uint8(p[7]) }
func (p *MellanoxPortInfo) SetLinkSpeedSupported(v uint8) { p[7] = uint8(v) }
func (p *MellanoxPortInfo) LinkSpeedEnabled() uint8       { return uint8(p[11]) }
func (p *MellanoxPortInfo) SetLinkSpeedEnabled(v uint8)   { p[11] = uint8(v) }
func (p *MellanoxPortInfo) LinkSpeedActive() uint8        { return uint8(p[15]) }
func (p *MellanoxPortInfo) SetLinkSpeedActive(v uint8)    { p[15] = uint8(v) }

// Fields decodes every field, for display.
func (p *MellanoxPortInfo) Fields() Fields {
	return Fields{
		{Name: "StateChangeEnable", Value: p.StateChangeEnable()},
		{Name: "LinkSpeedSupported", Value: p.LinkSpeedSupported()},
		{Name: "LinkSpeedEnabled", Value: p.LinkSpeedEnabled()},
		{Name: "LinkSpeedActive", Value: p.LinkSpeedActive()},
	}
}

// HierarchyInfo is one block of a port's labels. The template says what the levels mean.
type HierarchyInfo [64]byte

func (p *HierarchyInfo) TemplateGUID() GUID           { return GUID(binary.BigEndian.Uint64(p[0:])) }
func (p *HierarchyInfo) SetTemplateGUID(v GUID)       { binary.BigEndian.PutUint64(p[0:], uint64(v)) }
func (p *HierarchyInfo) MaxSupportedIndex() uint8     { return uint8(p[8]) }
func (p *HierarchyInfo) SetMaxSupportedIndex(v uint8) { p[8] = uint8(v) }
func (p *HierarchyInfo) MaxActiveIndex() uint8        { return uint8(p[9]) }
func (p *HierarchyInfo) SetMaxActiveIndex(v uint8)    { p[9] = uint8(v) }
func (p *HierarchyInfo) ActiveLevels() uint8          { return uint8(p[10] >> 4 & 0xf) }
func (p *HierarchyInfo) SetActiveLevels(v uint8)      { p[10] = p[10]&^0xf0 | uint8(v)&0xf<<4 }
func (p *HierarchyInfo) Level(i int) uint32           { return uint32(binary.BigEndian.Uint32(p[12+4*i:])) }
func (p *HierarchyInfo) SetLevel(i int, v uint32)     { binary.BigEndian.PutUint32(p[12+4*i:], uint32(v)) }

// Fields decodes every field, for display.
func (p *HierarchyInfo) Fields() Fields {
	return Fields{
		{Name: "TemplateGUID", Value: p.TemplateGUID()},
		{Name: "MaxSupportedIndex", Value: p.MaxSupportedIndex()},
		{Name: "MaxActiveIndex", Value: p.MaxActiveIndex()},
		{Name: "ActiveLevels", Value: p.ActiveLevels()},
		{Name: "Level", Value: func() (v [13]uint32) {
			for i := range v {
				v[i] = p.Level(i)
			}
			return v
		}()},
	}
}

// ClassPortInfo says what a class on QP 1 can do, and where its traps go.
type ClassPortInfo [72]byte

func (p *ClassPortInfo) BaseVersion() uint8         { return uint8(p[0]) }
func (p *ClassPortInfo) SetBaseVersion(v uint8)     { p[0] = uint8(v) }
func (p *ClassPortInfo) ClassVersion() uint8        { return uint8(p[1]) }
func (p *ClassPortInfo) SetClassVersion(v uint8)    { p[1] = uint8(v) }
func (p *ClassPortInfo) CapabilityMask() uint16     { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *ClassPortInfo) SetCapabilityMask(v uint16) { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *ClassPortInfo) CapabilityMask2() uint32 {
	return uint32(binary.BigEndian.Uint32(p[4:]) >> 5 & 0x7ffffff)
}
func (p *ClassPortInfo) SetCapabilityMask2(v uint32) {
	binary.BigEndian.PutUint32(p[4:], binary.BigEndian.Uint32(p[4:])&^0xffffffe0|uint32(v)&0x7ffffff<<5)
}
func (p *ClassPortInfo) RespTimeValue() uint8     { return uint8(p[7] >> 0 & 0x1f) }
func (p *ClassPortInfo) SetRespTimeValue(v uint8) { p[7] = p[7]&^0x1f | uint8(v)&0x1f<<0 }
func (p *ClassPortInfo) Redirect() []byte         { return p[8:40] }
func (p *ClassPortInfo) TrapGID() GID             { return GID(p[40:]) }
func (p *ClassPortInfo) SetTrapGID(v GID)         { copy(p[40:], v[:]) }
func (p *ClassPortInfo) TrapTC() uint8            { return uint8(p[56]) }
func (p *ClassPortInfo) SetTrapTC(v uint8)        { p[56] = uint8(v) }
func (p *ClassPortInfo) TrapSL() uint8            { return uint8(p[57] >> 4 & 0xf) }
func (p *ClassPortInfo) SetTrapSL(v uint8)        { p[57] = p[57]&^0xf0 | uint8(v)&0xf<<4 }
func (p *ClassPortInfo) TrapFL() uint32 {
	return uint32(binary.BigEndian.Uint32(p[56:]) >> 0 & 0xfffff)
}
func (p *ClassPortInfo) SetTrapFL(v uint32) {
	binary.BigEndian.PutUint32(p[56:], binary.BigEndian.Uint32(p[56:])&^0xfffff|uint32(v)&0xfffff<<0)
}
func (p *ClassPortInfo) TrapLID() LID       { return LID(binary.BigEndian.Uint16(p[60:])) }
func (p *ClassPortInfo) SetTrapLID(v LID)   { binary.BigEndian.PutUint16(p[60:], uint16(v)) }
func (p *ClassPortInfo) TrapPKey() PKey     { return PKey(binary.BigEndian.Uint16(p[62:])) }
func (p *ClassPortInfo) SetTrapPKey(v PKey) { binary.BigEndian.PutUint16(p[62:], uint16(v)) }
func (p *ClassPortInfo) TrapHL() uint8      { return uint8(p[64]) }
func (p *ClassPortInfo) SetTrapHL(v uint8)  { p[64] = uint8(v) }
func (p *ClassPortInfo) TrapQP() QP         { return QP(binary.BigEndian.Uint32(p[64:]) >> 0 & 0xffffff) }
func (p *ClassPortInfo) SetTrapQP(v QP) {
	binary.BigEndian.PutUint32(p[64:], binary.BigEndian.Uint32(p[64:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *ClassPortInfo) TrapQKey() QKey     { return QKey(binary.BigEndian.Uint32(p[68:])) }
func (p *ClassPortInfo) SetTrapQKey(v QKey) { binary.BigEndian.PutUint32(p[68:], uint32(v)) }

// Fields decodes every field, for display.
func (p *ClassPortInfo) Fields() Fields {
	return Fields{
		{Name: "BaseVersion", Value: p.BaseVersion()},
		{Name: "ClassVersion", Value: p.ClassVersion()},
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "CapabilityMask2", Value: p.CapabilityMask2()},
		{Name: "RespTimeValue", Value: p.RespTimeValue()},
		{Name: "Redirect", Value: p.Redirect()},
		{Name: "TrapGID", Value: p.TrapGID()},
		{Name: "TrapTC", Value: p.TrapTC()},
		{Name: "TrapSL", Value: p.TrapSL()},
		{Name: "TrapFL", Value: p.TrapFL()},
		{Name: "TrapLID", Value: p.TrapLID()},
		{Name: "TrapPKey", Value: p.TrapPKey()},
		{Name: "TrapHL", Value: p.TrapHL()},
		{Name: "TrapQP", Value: p.TrapQP()},
		{Name: "TrapQKey", Value: p.TrapQKey()},
	}
}

// CongestionInfo holds a node's congestion control capacities.
type CongestionInfo [4]byte

func (p *CongestionInfo) CreditStarvation() bool { return p[1]&0x1 != 0 }
func (p *CongestionInfo) SetCreditStarvation(v bool) {
	p[1] &^= 0x1
	if v {
		p[1] |= 0x1
	}
}
func (p *CongestionInfo) ControlTableCap() uint8     { return uint8(p[2]) }
func (p *CongestionInfo) SetControlTableCap(v uint8) { p[2] = uint8(v) }

// Fields decodes every field, for display.
func (p *CongestionInfo) Fields() Fields {
	return Fields{
		{Name: "CreditStarvation", Value: p.CreditStarvation()},
		{Name: "ControlTableCap", Value: p.ControlTableCap()},
	}
}

// CongestionKeyInfo guards congestion control. CC_Key is kept as secret as an M_Key.
type CongestionKeyInfo [16]byte

func (p *CongestionKeyInfo) Key() MKey        { return MKey(binary.BigEndian.Uint64(p[0:])) }
func (p *CongestionKeyInfo) SetKey(v MKey)    { binary.BigEndian.PutUint64(p[0:], uint64(v)) }
func (p *CongestionKeyInfo) ProtectBit() bool { return p[8]&0x80 != 0 }
func (p *CongestionKeyInfo) SetProtectBit(v bool) {
	p[8] &^= 0x80
	if v {
		p[8] |= 0x80
	}
}
func (p *CongestionKeyInfo) LeasePeriod() uint16     { return uint16(binary.BigEndian.Uint16(p[10:])) }
func (p *CongestionKeyInfo) SetLeasePeriod(v uint16) { binary.BigEndian.PutUint16(p[10:], uint16(v)) }
func (p *CongestionKeyInfo) Violations() uint16      { return uint16(binary.BigEndian.Uint16(p[12:])) }
func (p *CongestionKeyInfo) SetViolations(v uint16)  { binary.BigEndian.PutUint16(p[12:], uint16(v)) }

// Fields decodes every field, for display.
func (p *CongestionKeyInfo) Fields() Fields {
	return Fields{
		{Name: "Key", Value: p.Key()},
		{Name: "ProtectBit", Value: p.ProtectBit()},
		{Name: "LeasePeriod", Value: p.LeasePeriod()},
		{Name: "Violations", Value: p.Violations()},
	}
}

// BadCCKeyDetails is the Details of congestion control's trap 0.
type BadCCKeyDetails [54]byte

func (p *BadCCKeyDetails) LID() LID             { return LID(binary.BigEndian.Uint16(p[0:])) }
func (p *BadCCKeyDetails) SetLID(v LID)         { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *BadCCKeyDetails) Method() Method       { return Method(p[2]) }
func (p *BadCCKeyDetails) SetMethod(v Method)   { p[2] = uint8(v) }
func (p *BadCCKeyDetails) AttributeID() ID      { return ID(binary.BigEndian.Uint16(p[4:])) }
func (p *BadCCKeyDetails) SetAttributeID(v ID)  { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *BadCCKeyDetails) Modifier() uint32     { return uint32(binary.BigEndian.Uint32(p[8:])) }
func (p *BadCCKeyDetails) SetModifier(v uint32) { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *BadCCKeyDetails) DestQP() QP           { return QP(binary.BigEndian.Uint32(p[12:]) >> 0 & 0xffffff) }
func (p *BadCCKeyDetails) SetDestQP(v QP) {
	binary.BigEndian.PutUint32(p[12:], binary.BigEndian.Uint32(p[12:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *BadCCKeyDetails) Key() MKey          { return MKey(binary.BigEndian.Uint64(p[16:])) }
func (p *BadCCKeyDetails) SetKey(v MKey)      { binary.BigEndian.PutUint64(p[16:], uint64(v)) }
func (p *BadCCKeyDetails) SourceGID() GID     { return GID(p[24:]) }
func (p *BadCCKeyDetails) SetSourceGID(v GID) { copy(p[24:], v[:]) }

// Fields decodes every field, for display.
func (p *BadCCKeyDetails) Fields() Fields {
	return Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "Method", Value: p.Method()},
		{Name: "AttributeID", Value: p.AttributeID()},
		{Name: "Modifier", Value: p.Modifier()},
		{Name: "DestQP", Value: p.DestQP()},
		{Name: "Key", Value: p.Key()},
		{Name: "SourceGID", Value: p.SourceGID()},
	}
}

// SwitchCongestionLog lists the packets that a switch marked last.
type SwitchCongestionLog [220]byte

func (p *SwitchCongestionLog) LogType() uint8         { return uint8(p[0]) }
func (p *SwitchCongestionLog) SetLogType(v uint8)     { p[0] = uint8(v) }
func (p *SwitchCongestionLog) Flags() uint8           { return uint8(p[1]) }
func (p *SwitchCongestionLog) SetFlags(v uint8)       { p[1] = uint8(v) }
func (p *SwitchCongestionLog) EventCount() uint16     { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *SwitchCongestionLog) SetEventCount(v uint16) { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SwitchCongestionLog) Timestamp() uint32      { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *SwitchCongestionLog) SetTimestamp(v uint32)  { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *SwitchCongestionLog) PortMap() []byte        { return p[8:40] }
func (p *SwitchCongestionLog) Entries() []byte        { return p[40:220] }

// Fields decodes every field, for display.
func (p *SwitchCongestionLog) Fields() Fields {
	return Fields{
		{Name: "LogType", Value: p.LogType()},
		{Name: "Flags", Value: p.Flags()},
		{Name: "EventCount", Value: p.EventCount()},
		{Name: "Timestamp", Value: p.Timestamp()},
		{Name: "PortMap", Value: p.PortMap()},
		{Name: "Entries", Value: p.Entries()},
	}
}

// CACongestionLog lists the flows that were throttled last.
type CACongestionLog [220]byte

func (p *CACongestionLog) LogType() uint8         { return uint8(p[0]) }
func (p *CACongestionLog) SetLogType(v uint8)     { p[0] = uint8(v) }
func (p *CACongestionLog) Flags() uint8           { return uint8(p[1]) }
func (p *CACongestionLog) SetFlags(v uint8)       { p[1] = uint8(v) }
func (p *CACongestionLog) EventCount() uint16     { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *CACongestionLog) SetEventCount(v uint16) { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *CACongestionLog) SLMap() uint16          { return uint16(binary.BigEndian.Uint16(p[4:])) }
func (p *CACongestionLog) SetSLMap(v uint16)      { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *CACongestionLog) Timestamp() uint32      { return uint32(binary.BigEndian.Uint32(p[8:])) }
func (p *CACongestionLog) SetTimestamp(v uint32)  { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *CACongestionLog) Entries() []byte        { return p[12:220] }

// Fields decodes every field, for display.
func (p *CACongestionLog) Fields() Fields {
	return Fields{
		{Name: "LogType", Value: p.LogType()},
		{Name: "Flags", Value: p.Flags()},
		{Name: "EventCount", Value: p.EventCount()},
		{Name: "SLMap", Value: p.SLMap()},
		{Name: "Timestamp", Value: p.Timestamp()},
		{Name: "Entries", Value: p.Entries()},
	}
}

// SwitchCongestionSetting says when a switch marks packets. ControlMap picks the fields that a Set applies.
type SwitchCongestionSetting [76]byte

func (p *SwitchCongestionSetting) ControlMap() uint32 { return uint32(binary.BigEndian.Uint32(p[0:])) }
func (p *SwitchCongestionSetting) SetControlMap(v uint32) {
	binary.BigEndian.PutUint32(p[0:], uint32(v))
}
func (p *SwitchCongestionSetting) VictimMask() []byte         { return p[4:36] }
func (p *SwitchCongestionSetting) CreditMask() []byte         { return p[36:68] }
func (p *SwitchCongestionSetting) Threshold() uint8           { return uint8(p[68] >> 4 & 0xf) }
func (p *SwitchCongestionSetting) SetThreshold(v uint8)       { p[68] = p[68]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SwitchCongestionSetting) PacketSize() uint8          { return uint8(p[69]) }
func (p *SwitchCongestionSetting) SetPacketSize(v uint8)      { p[69] = uint8(v) }
func (p *SwitchCongestionSetting) StarvationThreshold() uint8 { return uint8(p[70] >> 4 & 0xf) }
func (p *SwitchCongestionSetting) SetStarvationThreshold(v uint8) {
	p[70] = p[70]&^0xf0 | uint8(v)&0xf<<4
}
func (p *SwitchCongestionSetting) StarvationReturnDelay() uint16 {
	return uint16(binary.BigEndian.Uint16(p[72:]))
}
func (p *SwitchCongestionSetting) SetStarvationReturnDelay(v uint16) {
	binary.BigEndian.PutUint16(p[72:], uint16(v))
}
func (p *SwitchCongestionSetting) MarkingRate() uint16 {
	return uint16(binary.BigEndian.Uint16(p[74:]))
}
func (p *SwitchCongestionSetting) SetMarkingRate(v uint16) {
	binary.BigEndian.PutUint16(p[74:], uint16(v))
}

// Fields decodes every field, for display.
func (p *SwitchCongestionSetting) Fields() Fields {
	return Fields{
		{Name: "ControlMap", Value: p.ControlMap()},
		{Name: "VictimMask", Value: p.VictimMask()},
		{Name: "CreditMask", Value: p.CreditMask()},
		{Name: "Threshold", Value: p.Threshold()},
		{Name: "PacketSize", Value: p.PacketSize()},
		{Name: "StarvationThreshold", Value: p.StarvationThreshold()},
		{Name: "StarvationReturnDelay", Value: p.StarvationReturnDelay()},
		{Name: "MarkingRate", Value: p.MarkingRate()},
	}
}

// SwitchPortCongestionSetting says when one port marks packets. The attribute is a block of these.
type SwitchPortCongestionSetting [4]byte

func (p *SwitchPortCongestionSetting) Valid() bool { return p[0]&0x80 != 0 }
func (p *SwitchPortCongestionSetting) SetValid(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}
func (p *SwitchPortCongestionSetting) IsStarvation() bool { return p[0]&0x40 != 0 }
func (p *SwitchPortCongestionSetting) SetIsStarvation(v bool) {
	p[0] &^= 0x40
	if v {
		p[0] |= 0x40
	}
}
func (p *SwitchPortCongestionSetting) Threshold() uint8      { return uint8(p[0] >> 0 & 0xf) }
func (p *SwitchPortCongestionSetting) SetThreshold(v uint8)  { p[0] = p[0]&^0xf | uint8(v)&0xf<<0 }
func (p *SwitchPortCongestionSetting) PacketSize() uint8     { return uint8(p[1]) }
func (p *SwitchPortCongestionSetting) SetPacketSize(v uint8) { p[1] = uint8(v) }
func (p *SwitchPortCongestionSetting) MarkingRate() uint16 {
	return uint16(binary.BigEndian.Uint16(p[2:]))
}
func (p *SwitchPortCongestionSetting) SetMarkingRate(v uint16) {
	binary.BigEndian.PutUint16(p[2:], uint16(v))
}

// Fields decodes every field, for display.
func (p *SwitchPortCongestionSetting) Fields() Fields {
	return Fields{
		{Name: "Valid", Value: p.Valid()},
		{Name: "IsStarvation", Value: p.IsStarvation()},
		{Name: "Threshold", Value: p.Threshold()},
		{Name: "PacketSize", Value: p.PacketSize()},
		{Name: "MarkingRate", Value: p.MarkingRate()},
	}
}

// CACongestionSetting says how each SL is throttled. ControlMap has a bit for each.
type CACongestionSetting [132]byte

func (p *CACongestionSetting) PortControl() uint16     { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *CACongestionSetting) SetPortControl(v uint16) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *CACongestionSetting) ControlMap() uint16      { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *CACongestionSetting) SetControlMap(v uint16)  { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *CACongestionSetting) Timer(i int) uint16      { return uint16(binary.BigEndian.Uint16(p[4+8*i:])) }
func (p *CACongestionSetting) SetTimer(i int, v uint16) {
	binary.BigEndian.PutUint16(p[4+8*i:], uint16(v))
}
func (p *CACongestionSetting) Increase(i int) uint8               { return uint8(p[6+8*i]) }
func (p *CACongestionSetting) SetIncrease(i int, v uint8)         { p[6+8*i] = uint8(v) }
func (p *CACongestionSetting) TriggerThreshold(i int) uint8       { return uint8(p[7+8*i]) }
func (p *CACongestionSetting) SetTriggerThreshold(i int, v uint8) { p[7+8*i] = uint8(v) }
func (p *CACongestionSetting) Min(i int) uint8                    { return uint8(p[8+8*i]) }
func (p *CACongestionSetting) SetMin(i int, v uint8)              { p[8+8*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *CACongestionSetting) Fields() Fields {
	return Fields{
		{Name: "PortControl", Value: p.PortControl()},
		{Name: "ControlMap", Value: p.ControlMap()},
		{Name: "Timer", Value: func() (v [16]uint16) {
			for i := range v {
				v[i] = p.Timer(i)
			}
			return v
		}()},
		{Name: "Increase", Value: func() (v [16]uint8) {
			for i := range v {
				v[i] = p.Increase(i)
			}
			return v
		}()},
		{Name: "TriggerThreshold", Value: func() (v [16]uint8) {
			for i := range v {
				v[i] = p.TriggerThreshold(i)
			}
			return v
		}()},
		{Name: "Min", Value: func() (v [16]uint8) {
			for i := range v {
				v[i] = p.Min(i)
			}
			return v
		}()},
	}
}

// CongestionControlTable is one block of the delays by which a flow is throttled.
type CongestionControlTable [132]byte

func (p *CongestionControlTable) Limit() uint16     { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *CongestionControlTable) SetLimit(v uint16) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *CongestionControlTable) Shift(i int) uint8 { return uint8(p[4+2*i] >> 6 & 0x3) }
func (p *CongestionControlTable) SetShift(i int, v uint8) {
	p[4+2*i] = p[4+2*i]&^0xc0 | uint8(v)&0x3<<6
}
func (p *CongestionControlTable) Multiplier(i int) uint16 {
	return uint16(binary.BigEndian.Uint16(p[4+2*i:]) >> 0 & 0x3fff)
}
func (p *CongestionControlTable) SetMultiplier(i int, v uint16) {
	binary.BigEndian.PutUint16(p[4+2*i:], binary.BigEndian.Uint16(p[4+2*i:])&^0x3fff|uint16(v)&0x3fff<<0)
}

// Fields decodes every field, for display.
func (p *CongestionControlTable) Fields() Fields {
	return Fields{
		{Name: "Limit", Value: p.Limit()},
		{Name: "Shift", Value: func() (v [64]uint8) {
			for i := range v {
				v[i] = p.Shift(i)
			}
			return v
		}()},
		{Name: "Multiplier", Value: func() (v [64]uint16) {
			for i := range v {
				v[i] = p.Multiplier(i)
			}
			return v
		}()},
	}
}
