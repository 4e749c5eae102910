package attrs

import "fmt"

// CapMask is PortInfo's CapabilityMask.
type CapMask uint32

// The capability bits that an agent or its host can set.
const (
	CapIsSM                         CapMask = 1 << 1
	CapNotice                       CapMask = 1 << 2
	CapTrap                         CapMask = 1 << 3
	CapAutomaticMigration           CapMask = 1 << 5
	CapSLMapping                    CapMask = 1 << 6
	CapMKeyNVRAM                    CapMask = 1 << 7
	CapPKeyNVRAM                    CapMask = 1 << 8
	CapLedInfo                      CapMask = 1 << 9
	CapSMDisabled                   CapMask = 1 << 10
	CapSystemImageGUID              CapMask = 1 << 11
	CapSwitchPKeyTrap               CapMask = 1 << 12
	CapExtendedSpeeds               CapMask = 1 << 14
	CapMask2Valid                   CapMask = 1 << 15
	CapCommunicationManagement      CapMask = 1 << 16
	CapSNMPTunneling                CapMask = 1 << 17
	CapDeviceManagement             CapMask = 1 << 19
	CapVendorClass                  CapMask = 1 << 20
	CapDRNotice                     CapMask = 1 << 21
	CapMaskNotice                   CapMask = 1 << 22
	CapBootManagement               CapMask = 1 << 23
	CapClientReregistration         CapMask = 1 << 25
	CapOtherLocalChangesNotice      CapMask = 1 << 26
	CapMulticastPKeyTrapSuppression CapMask = 1 << 29
	CapMulticastFDBTop              CapMask = 1 << 30
	CapHierarchyInfo                CapMask = 1 << 31
)

func (c CapMask) String() string { return fmt.Sprintf("0x%08x", uint32(c)) }

// CapMask2 is PortInfo's CapabilityMask2.
type CapMask2 uint16

// The bits of CapabilityMask2 that an agent can set.
const (
	Cap2SetNodeDescription CapMask2 = 1 << 0
	Cap2PortInfoExtended   CapMask2 = 1 << 1
	Cap2Width2x            CapMask2 = 1 << 4
	Cap2HDR                CapMask2 = 1 << 5
	Cap2NDR                CapMask2 = 1 << 10
	Cap2ExtendedSpeeds2    CapMask2 = 1 << 11
	Cap2XDR                CapMask2 = 1 << 12
)

func (c CapMask2) String() string { return fmt.Sprintf("0x%04x", uint16(c)) }
