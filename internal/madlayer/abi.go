package madlayer

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// The sizes of the header before each MAD that a program reads or writes.
const (
	headerSize    = 64
	oldHeaderSize = 56 // without the P_Key index
)

// header is struct ib_user_mad_hdr. Byte arrays are big-endian.
type header struct {
	Agent     uint32
	Status    uint32
	TimeoutMS uint32
	Retries   uint32
	Length    uint32
	QP        [4]byte
	QKey      [4]byte
	LID       [2]byte
	SL        uint8
	PathBits  uint8
	Global    [24]byte // the bench has no routers, so it carries no global route
	PKeyIndex uint16
	Reserved  [6]byte
}

func parseHeader(b []byte) (h header) {
	var whole [headerSize]byte
	copy(whole[:], b)
	_, _ = binary.Decode(whole[:], binary.NativeEndian, &h) // the sizes match
	return h
}

func (h *header) bytes() []byte {
	b, _ := binary.Append(nil, binary.NativeEndian, h) // the size is fixed
	return b
}

func (h *header) lid() attrs.LID      { return attrs.LID(binary.BigEndian.Uint16(h.LID[:])) }
func (h *header) queuePair() attrs.QP { return attrs.QP(binary.BigEndian.Uint32(h.QP[:])) }

func (h *header) setPeer(lid attrs.LID, qp attrs.QP) {
	binary.BigEndian.PutUint16(h.LID[:], uint16(lid))
	binary.BigEndian.PutUint32(h.QP[:], uint32(qp))
}

// message is a MAD of any length, as a program sees it.
type message struct {
	header
	mad attrs.MAD
}

func queuePair(c attrs.Class) attrs.QP {
	if c.IsSMP() {
		return 0
	}
	return 1
}

// hasOUI reports whether c is a vendor class that names its vendor in each MAD.
func hasOUI(c attrs.Class) bool { return c >= 0x30 && c <= 0x4f }

// dataOffset returns the size of the headers that each RMPP segment repeats.
// For a class without RMPP that is the common header.
func dataOffset(c attrs.Class) int {
	const deviceManagement, deviceAdministration, bootInformation = 0x06, 0x10, 0x12
	switch {
	case c == attrs.ClassSubnAdm:
		return 56
	case c == deviceManagement, c == deviceAdministration, c == bootInformation:
		return 64
	case hasOUI(c):
		return 40
	}
	return attrs.HeaderSize
}

func hasRMPP(c attrs.Class) bool { return dataOffset(c) > attrs.HeaderSize }

func isResponse(m attrs.MAD) bool {
	const baseboard = 0x05 // which marks a response in the modifier
	return m.Method().IsResponse() || m.Class() == baseboard && m.Modifier()&1 != 0
}
