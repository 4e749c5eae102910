package stl

import "github.com/smad/smad/attrs"

// The subnet management attributes that InfiniBand lacks. The others keep the
// IDs in package attrs, though most have another layout.
const (
	IDSLtoSC                      attrs.ID = 0x0017
	IDCableInfo                   attrs.ID = 0x0032
	IDAggregate                   attrs.ID = 0x0080
	IDSCtoSC                      attrs.ID = 0x0081
	IDSCtoSL                      attrs.ID = 0x0082
	IDSCtoVLr                     attrs.ID = 0x0083
	IDSCtoVLt                     attrs.ID = 0x0084
	IDSCtoVLnt                    attrs.ID = 0x0085
	IDPortStateInfo               attrs.ID = 0x0087
	IDPortGroupForwardingTable    attrs.ID = 0x0088
	IDPortGroupTable              attrs.ID = 0x0089
	IDBufferControlTable          attrs.ID = 0x008a
	IDCongestionInfo              attrs.ID = 0x008b
	IDSwitchCongestionLog         attrs.ID = 0x008c
	IDSwitchCongestionSetting     attrs.ID = 0x008d
	IDSwitchPortCongestionSetting attrs.ID = 0x008e
	IDHFICongestionLog            attrs.ID = 0x008f
	IDHFICongestionSetting        attrs.ID = 0x0090
	IDHFICongestionControlTable   attrs.ID = 0x0091
	IDSCtoSCMultiSet              attrs.ID = 0x0094
)

// ChangedDowngradeEnabled is a local change whose bit means something else on InfiniBand.
const ChangedDowngradeEnabled attrs.LocalChanges = 1 << 3

// Padded returns the room that an attribute takes among others: whole 8-byte words.
func Padded(size int) int { return (size + 7) &^ 7 }

// NewSMP returns a LID-routed SMP of the largest size, with no data. Cut it
// short once it is filled in, if its length matters.
func NewSMP(method attrs.Method, id attrs.ID, modifier uint32) attrs.MAD {
	m := append(attrs.NewSMP(method, id, modifier), make([]byte, attrs.MaxMADSize-attrs.MADSize)...)
	m.SetBaseVersion(attrs.VersionSTL)
	m.SetClassVersion(attrs.VersionSTL)
	return m
}
