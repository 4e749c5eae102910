package sa

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// The layout is that of ib_member_rec_t in opensm's ib_types.h.
const (
	idMCMemberRecord attrs.ID     = 0x0038
	methodDelete     attrs.Method = 0x15

	memberHasMGID      = 1 << 0
	memberHasPortGID   = 1 << 1
	memberHasQKey      = 1 << 2
	memberHasTClass    = 1 << 6
	memberHasPKey      = 1 << 7
	memberHasSL        = 1 << 12
	memberHasFlowLabel = 1 << 13
	memberHasJoinState = 1 << 16

	memberPortGIDOffset   = 16
	memberQKeyOffset      = 32
	memberMLIDOffset      = 36
	memberPKeyOffset      = 40
	memberSLOffset        = 44 // in the upper half of the byte
	memberJoinStateOffset = 48 // in the lower half
	memberSize            = 52

	fullMember = 1
)

// Group is a multicast group's settings.
type Group struct {
	MLID attrs.LID // which the manager picks
	QKey attrs.QKey
	PKey attrs.PKey
	SL   uint8
}

func memberRequest(method attrs.Method, group, port attrs.GID, mask uint64) attrs.MAD {
	m := NewRequest(method, idMCMemberRecord, mask|memberHasMGID|memberHasPortGID|memberHasJoinState)
	record := Record(m)
	copy(record, group[:])
	copy(record[memberPortGIDOffset:], port[:])
	record[memberJoinStateOffset] = fullMember
	return m
}

// JoinRequest makes a port a full member of a group that exists.
func JoinRequest(group, port attrs.GID) attrs.MAD {
	return memberRequest(attrs.MethodSet, group, port, 0)
}

// CreateRequest is JoinRequest with all that the manager needs to make the group if there is none.
func CreateRequest(group, port attrs.GID, settings Group) attrs.MAD {
	const mask = memberHasQKey | memberHasPKey | memberHasSL | memberHasFlowLabel | memberHasTClass
	m := memberRequest(attrs.MethodSet, group, port, mask)
	record := Record(m)
	binary.BigEndian.PutUint32(record[memberQKeyOffset:], uint32(settings.QKey))
	binary.BigEndian.PutUint16(record[memberPKeyOffset:], uint16(settings.PKey))
	record[memberSLOffset] = settings.SL << 4
	return m
}

// LeaveRequest ends a port's full membership.
func LeaveRequest(group, port attrs.GID) attrs.MAD {
	return memberRequest(methodDelete, group, port, 0)
}

// JoinedGroup returns the settings in the reply to a join.
func JoinedGroup(reply attrs.MAD) (settings Group, ok bool) {
	record := Record(reply)
	if reply.Status() != attrs.StatusOK || len(record) < memberSize {
		return Group{}, false
	}
	return Group{
		MLID: attrs.LID(binary.BigEndian.Uint16(record[memberMLIDOffset:])),
		QKey: attrs.QKey(binary.BigEndian.Uint32(record[memberQKeyOffset:])),
		PKey: attrs.PKey(binary.BigEndian.Uint16(record[memberPKeyOffset:])),
		SL:   record[memberSLOffset] >> 4,
	}, true
}
