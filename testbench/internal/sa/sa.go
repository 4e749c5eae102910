// Package sa lays out requests to a subnet manager's Subnet Administration, in
// InfiniBand's format. opa-fm takes that format too.
package sa

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// The offsets are those of ib_sa_mad_t and ib_path_rec_t in opensm's ib_types.h.
const (
	classVersion        = 2
	componentMaskOffset = 48
	recordOffset        = 56
)

// StatusNoRecords answers a Get that nothing matches.
const StatusNoRecords attrs.Status = 0x0300

// NewRequest returns a request whose record is still empty. mask says which of
// the record's fields count.
func NewRequest(method attrs.Method, id attrs.ID, mask uint64) attrs.MAD {
	m := make(attrs.MAD, attrs.MADSize)
	m.SetBaseVersion(attrs.VersionIB)
	m.SetClass(attrs.ClassSubnAdm)
	m.SetClassVersion(classVersion)
	m.SetMethod(method)
	m.SetAttributeID(id)
	binary.BigEndian.PutUint64(m[componentMaskOffset:], mask)
	return m
}

// Record returns the part of a request or reply that holds its record.
func Record(m attrs.MAD) []byte { return m[min(recordOffset, len(m)):] }

const (
	idPathRecord attrs.ID = 0x0035

	pathHasDLID     = 1 << 4
	pathHasSLID     = 1 << 5
	pathHasNumbPath = 1 << 12

	pathDLIDOffset     = 40
	pathSLIDOffset     = 42
	pathNumbPathOffset = 49
	pathSLOffset       = 53
	pathSLMask         = 0x0f
)

// PathRequest asks for one path between two LIDs.
func PathRequest(from, to attrs.LID) attrs.MAD {
	m := NewRequest(attrs.MethodGet, idPathRecord, pathHasDLID|pathHasSLID|pathHasNumbPath)
	record := Record(m)
	binary.BigEndian.PutUint16(record[pathDLIDOffset:], uint16(to))
	binary.BigEndian.PutUint16(record[pathSLIDOffset:], uint16(from))
	record[pathNumbPathOffset] = 1
	return m
}

// PathSL returns the SL in the reply to a PathRequest.
func PathSL(reply attrs.MAD) (sl uint8, ok bool) {
	record := Record(reply)
	if reply.Status() != attrs.StatusOK || len(record) <= pathSLOffset {
		return 0, false
	}
	return record[pathSLOffset] & pathSLMask, true
}
