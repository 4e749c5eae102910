package remote

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// This file is version 1 of the protocol, which never changes. The records are
// the structs of c/smad_remote.h, in the machine's own byte order.

const (
	magic   = 0x64616d73 // "smad" on a little-endian machine
	version = 1

	headerSize  = 8
	maxData     = 4096 // of a table, in one message
	maxMessage  = headerSize + maxData + 128
	maxCounters = 128
	maxKeysSize = 64 // of the P_Keys that come with an Omni-Path port

	lastEvent = hw.MKeyChanged
)

type messageType uint8

const (
	typeHello messageType = iota + 1
	typeGetNode
	typeSetNode
	typeGetPort
	typeSetPort
	typeControl
	typeReadTable
	typeWriteTable
	typeWriteTables
	typeCommit
	typeReadCounters
	typeClearCounter

	typePacket messageType = 0x40
	typeEvent  messageType = 0x41
	typeReply  messageType = 0x80 // added to the request's type
)

// The statuses of a reply.
const (
	statusOK = iota
	statusFailed
	statusInvalid
	statusUnsupported
)

// The flags in the reply to typeHello.
const (
	canTransmit = 1 << iota
	needsCommit
)

// header starts every message.
type header struct {
	kind    messageType
	status  uint8
	port    attrs.PortNum
	command hw.Command
	id      uint32 // a reply has its request's
}

func (h header) put(b []byte) {
	b[0] = byte(h.kind)
	b[1] = h.status
	b[2] = byte(h.port)
	b[3] = byte(h.command)
	binary.NativeEndian.PutUint32(b[4:], h.id)
}

func parseHeader(b []byte) header {
	return header{
		kind:    messageType(b[0]),
		status:  b[1],
		port:    attrs.PortNum(b[2]),
		command: hw.Command(b[3]),
		id:      binary.NativeEndian.Uint32(b[4:]),
	}
}

// record is the layout of a T in a message.
type record[T any] struct {
	fields  []*schema.Field[T]
	offsets []int
	size    int
}

// newRecord lays the named fields out one after another. A "-" is a reserved byte.
func newRecord[T any](all schema.Fields[T], names string) record[T] {
	var r record[T]
	for name := range strings.FieldsSeq(names) {
		if name == "-" {
			r.size++
			continue
		}
		f := all.Find(name)
		r.fields = append(r.fields, f)
		r.offsets = append(r.offsets, r.size)
		r.size += int(f.Type.Size())
	}
	return r
}

func (r *record[T]) append(b []byte, v *T) []byte {
	start := len(b)
	b = slices.Grow(b, r.size)[:start+r.size]
	clear(b[start:])
	for i, f := range r.fields {
		copy(b[start+r.offsets[i]:], f.Bytes(v))
	}
	return b
}

// parse fills v from the start of b, which must be long enough.
func (r *record[T]) parse(b []byte, v *T) {
	for i, f := range r.fields {
		value := f.Bytes(v)
		copy(value, b[r.offsets[i]:])
		if len(value) == 1 && value[0] > 1 && f.Bits() == 1 {
			value[0] = 1 // C takes any other number for true, and Go does not
		}
	}
}

const nodeConfigFields = `LinearTop MulticastTop AdaptiveRouting LED DefaultPort DefaultMulticastPrimaryPort
	DefaultMulticastNotPrimaryPort LifeTime PortGroupTop Description`

const portConfigFields = `MKey Prefix LID SMLID MKeyLease SpeedEnabled
	FECEnabled.FDR FECEnabled.EDR FECEnabled.HDR FECEnabled.NDR
	MKeyProtect LMC SMSL SubnetTimeout InitTypeReply MulticastPKeyTrapSuppression
	WidthEnabled DownDefault NeighborMTU OperationalVLs VLHighLimit PhyErrorLimit OverrunLimit MellanoxStateChange
	HOQLife VLStallCount EnforceInbound EnforceOutbound FilterRawInbound FilterRawOutbound
	DowngradeEnabled InitReason ActiveOptimize LED - - - -`

// address is a hw.Packet without its MAD.
type address struct {
	SLID, DLID attrs.LID
	QP         attrs.QP
	QKey       attrs.QKey
	PKey       attrs.PKey
	SL         uint8
	Port       attrs.PortNum
	Local      bool
	HopsDone   bool
}

var (
	infoRecord = newRecord(schema.Info, `VendorID Revision Features LinearCap RandomCap MulticastCap
		PortGroupForwardingCap DeviceID PartitionCap PartitionEnforcementCap LIDsPerPort Type NumPorts RespTimeValue
		GUIDCap VLArbHighCap VLArbLowCap VLArbPreemptCap PortGroupCap CongestionTableCap HierarchyCap - -`)

	nodeConfigRecord = newRecord(schema.Of[hw.NodeConfig](), nodeConfigFields)
	nodeRecord       = newRecord(schema.Node, `GUID SystemImageGUID PortStateChange - - - - - - - `+nodeConfigFields)

	portConfigRecord = newRecord(schema.Of[hw.PortConfig](), portConfigFields)
	portRecord       = newRecord(schema.Port, `GUID NeighborGUID Services SpeedSupported SpeedActive
		FECSupported.FDR FECSupported.EDR FECSupported.HDR FECSupported.NDR FECActive DiagCode PKeyViolations
		QKeyViolations WidthSupported WidthActive MTUCap VLCap State Phys NeighborPort NeighborType MgmtAllowed
		TxWidth RxWidth NeighborNormal ConfigurationStarted OfflineReason DownReason NeighborDownReason `+portConfigFields)

	eventRecord = newRecord(schema.Event, `Packet.SLID Packet.DLID Packet.SourceQP Packet.DestQP Packet.QKey
		Packet.PKey Packet.SL Kind Port - - - GID Packet.SourceGID Packet.DestGID`)

	counterRecord = newRecord(schema.Of[hw.CounterInfo](), `MaxRate Indexes Kind Bits Mode - - -`)
	addressRecord = newRecord(schema.Of[address](), `SLID DLID QP QKey PKey SL Port Local HopsDone - -`)
)

func appendRange(b []byte, t hw.Table, offset, length int) []byte {
	b = append(b, byte(t.Kind), byte(t.Port), t.Index, 0)
	b = binary.NativeEndian.AppendUint32(b, uint32(offset))
	return binary.NativeEndian.AppendUint32(b, uint32(length))
}

func appendPortSet(b []byte, set hw.PortSet) []byte {
	for _, word := range set {
		b = binary.NativeEndian.AppendUint64(b, word)
	}
	return b
}

func helloMessage() []byte {
	b := make([]byte, headerSize)
	header{kind: typeHello}.put(b)
	b = binary.NativeEndian.AppendUint32(b, magic)
	return binary.NativeEndian.AppendUint32(b, version)
}

// description is what a device says of itself in its reply to typeHello.
type description struct {
	flags           uint32
	missingCommands uint32
	info            hw.Info
	counters        []hw.CounterInfo
}

func (d *description) equal(other *description) bool {
	return d.flags == other.flags && d.missingCommands == other.missingCommands &&
		d.info == other.info && slices.Equal(d.counters, other.counters)
}

// errUnusable marks a device that trying again will not mend.
var errUnusable = errors.New("the device cannot be served")

// parseDescription reads the reply to typeHello, and returns its session too.
func parseDescription(message []byte) (*description, uint64, error) {
	const (
		versionAt         = 4
		sessionAt         = 8
		flagsAt           = 16
		missingCommandsAt = 20
		infoAt            = 24
	)
	h := parseHeader(message)
	body := message[headerSize:]
	countersAt := infoAt + infoRecord.size
	switch {
	case h.kind == typeHello|typeReply && h.status != statusOK:
		return nil, 0, fmt.Errorf("%w: it refuses protocol version %d", errUnusable, version)
	case h.kind != typeHello|typeReply || len(body) < sessionAt || binary.NativeEndian.Uint32(body) != magic:
		return nil, 0, fmt.Errorf("%w: it does not speak smad's protocol", errUnusable)
	case binary.NativeEndian.Uint32(body[versionAt:]) != version:
		return nil, 0, fmt.Errorf("%w: it speaks protocol version %d, not %d", errUnusable, binary.NativeEndian.Uint32(body[versionAt:]), version)
	case len(body) < countersAt || (len(body)-countersAt)%counterRecord.size != 0:
		return nil, 0, fmt.Errorf("%w: its description has %d bytes", errUnusable, len(body))
	}
	d := &description{
		flags:           binary.NativeEndian.Uint32(body[flagsAt:]),
		missingCommands: binary.NativeEndian.Uint32(body[missingCommandsAt:]),
	}
	infoRecord.parse(body[infoAt:], &d.info)
	for b := range slices.Chunk(body[countersAt:], counterRecord.size) {
		var counter hw.CounterInfo
		counterRecord.parse(b, &counter)
		d.counters = append(d.counters, counter)
	}
	if err := errors.Join(d.info.Validate(), hw.CounterSet{Counters: d.counters}.Validate()); err != nil {
		return nil, 0, fmt.Errorf("%w: %w", errUnusable, err)
	}
	return d, binary.NativeEndian.Uint64(body[sessionAt:]), nil
}
