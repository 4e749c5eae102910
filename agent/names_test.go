package agent_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
)

// The tests write out their own numbers, so that they share none with the code.

const (
	get          attrs.Method = 0x01
	set          attrs.Method = 0x02
	trapMethod   attrs.Method = 0x05
	trapRepress  attrs.Method = 0x07
	getResp      attrs.Method = 0x81
	noSuchMethod attrs.Method = 0x21
)

const (
	success       attrs.Status = 0x00
	busy          attrs.Status = 0x01
	badVersion    attrs.Status = 0x04
	unknownMethod attrs.Status = 0x08
	unsupported   attrs.Status = 0x0c
	invalidField  attrs.Status = 0x1c
)

// The attributes of InfiniBand's SMPs, most of which Omni-Path has too.
const (
	notice           attrs.ID = 0x02
	nodeDescription  attrs.ID = 0x10
	nodeInfo         attrs.ID = 0x11
	switchInfo       attrs.ID = 0x12
	guidInfo         attrs.ID = 0x14
	portInfo         attrs.ID = 0x15
	pkeyTable        attrs.ID = 0x16
	slToVL           attrs.ID = 0x17
	vlArbitration    attrs.ID = 0x18
	linearTable      attrs.ID = 0x19
	randomTable      attrs.ID = 0x1a
	multicastTable   attrs.ID = 0x1b
	speedWidthPairs  attrs.ID = 0x1c
	vendorMADsTable  attrs.ID = 0x1d
	hierarchyInfo    attrs.ID = 0x1e
	smInfo           attrs.ID = 0x20
	vendorDiag       attrs.ID = 0x30
	ledInfo          attrs.ID = 0x31
	cableInfo        attrs.ID = 0x32
	portInfoExtended attrs.ID = 0x33
	mellanoxPortInfo attrs.ID = 0xff90
	noSuchAttribute  attrs.ID = 0x7777
)

// The attributes that only Omni-Path has.
const (
	slToSC               attrs.ID = 0x17
	aggregate            attrs.ID = 0x80
	scToSC               attrs.ID = 0x81
	scToSL               attrs.ID = 0x82
	scToVLr              attrs.ID = 0x83
	scToVLt              attrs.ID = 0x84
	scToVLnt             attrs.ID = 0x85
	portStateInfo        attrs.ID = 0x87
	portGroupForwarding  attrs.ID = 0x88
	portGroupTable       attrs.ID = 0x89
	bufferControl        attrs.ID = 0x8a
	stlCongestionInfo    attrs.ID = 0x8b
	stlSwitchLog         attrs.ID = 0x8c
	stlSwitchCongestion  attrs.ID = 0x8d
	stlPortCongestion    attrs.ID = 0x8e
	hfiLog               attrs.ID = 0x8f
	hfiCongestionSetting attrs.ID = 0x90
	hfiControlTable      attrs.ID = 0x91
	scToSCMultiSet       attrs.ID = 0x94
)

const (
	trapGIDInService     = 64
	trapGIDOutOfService  = 65
	trapMulticastCreated = 66
	trapMulticastDeleted = 67
	trapLinkState        = 128
	trapLinkIntegrity    = 129
	trapLocalChange      = 144
	trapBadMKey          = 256
	trapBadPKey          = 257
	trapBadQKey          = 258
)

// Byte offsets in an InfiniBand SMP.
const (
	atMethod     = 3
	atHopPointer = 6
	atHopCount   = 7
	atData       = 64
	atPaths      = 128
)

// Byte offsets in InfiniBand's PortInfo. Where fields share a byte, the name is of the one that tests want most.
const (
	atMKey           = 0
	atPrefix         = 8
	atLID            = 16
	atSMLID          = 18
	atCapMask        = 20
	atLease          = 26
	atLocalPort      = 28
	atWidthEnabled   = 29
	atWidthActive    = 31
	atState          = 32 // after LinkSpeedSupported
	atPhysState      = 33 // and LinkDownDefaultState
	atProtect        = 34 // and LMC
	atSpeedEnabled   = 35 // after LinkSpeedActive
	atMTU            = 36 // and MasterSMSL
	atVLHighLimit    = 38
	atArbitrationCap = 39
	atInitTypeReply  = 41 // and MTUCap
	atHOQLife        = 42 // after VLStallCount
	atOperationalVLs = 43 // and the enforcement bits
	atMKeyViolations = 44
	atPKeyViolations = 46
	atQKeyViolations = 48
	atGUIDCap        = 50
	atSubnetTimeout  = 51 // after ClientReregister
	atExtSpeeds2     = 56
	atCapMask2       = 60
	atExtSpeedActive = 62
	atExtEnabled     = 63

	knowsExtendedSpeeds = 1 << 31 // in the modifier
)

// PortStateChange in InfiniBand's SwitchInfo.
const (
	atStateChange = 11
	stateChange   = 0x04
)

// Byte offsets in InfiniBand's Notice.
const (
	atTrapNumber  = 4
	atIssuerLID   = 6
	atNoticeCount = 9 // its low byte
	atDetails     = 10
	atOfferedKey  = atDetails + 14 // in trap 256
)

// Byte offsets in Omni-Path's SMP and PortInfo.
const (
	stlHeaderSize = 32 // of a LID-routed SMP

	stlAtLID            = 0
	stlAtStates         = 19 // the physical state, then the logical one
	stlAtProtect        = 22
	stlAtMKeyViolations = 30
	stlAtPKeyViolations = 32
	stlAtDownReason     = 45
	stlAtSubnetTimeout  = 47 // after ClientReregister
	stlAtDowngrade      = 62 // LinkWidthDowngradeEnabled
	stlAtSMLID          = 108
	stlAtMKey           = 112
	stlPortInfoSize     = 242

	oneUnit = 1 << 24 // in a modifier: one port or block
)

const (
	rightKey      attrs.MKey = 0x1122334455667788
	rightKeyBytes            = "1122334455667788"
	wrongKey      attrs.MKey = 0xbad
	wrongKeyBytes            = "0000000000000bad"
	hiddenKey                = "0000000000000000"
)

// bytesAt maps offsets to hexadecimal bytes.
type bytesAt map[int]string

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

// patch returns a copy of data with some bytes replaced.
func patch(data []byte, changes bytesAt) []byte {
	data = bytes.Clone(data)
	for offset, text := range changes {
		copy(data[offset:], unhex(text))
	}
	return data
}

// wantBytes wants data to hold these bytes.
func wantBytes(t testing.TB, data []byte, want bytesAt) {
	t.Helper()
	for offset, text := range want {
		wanted := unhex(text)
		got := data[min(offset, len(data)):min(offset+len(wanted), len(data))]
		if !bytes.Equal(got, wanted) {
			t.Errorf("byte %d on is %x, want %x", offset, got, wanted)
		}
	}
}

// wantOnly wants data to start with these bytes, and to be zero after them.
func wantOnly(t testing.TB, data []byte, text string) {
	t.Helper()
	want := make([]byte, len(data))
	copy(want, unhex(text))
	if !bytes.Equal(data, want) {
		t.Errorf("got\n%x, want\n%x", data, want)
	}
}
