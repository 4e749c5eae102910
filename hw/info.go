package hw

import (
	"errors"
	"iter"

	"github.com/smad/smad/attrs"
)

// MaxPorts is the most ports that a node can have; 255 means "no route".
const MaxPorts = 254

// The limits of what the attributes can say.
const (
	maxVendorID         = 1<<24 - 1
	maxRespTimeValue    = 31
	maxVLArbEntries     = 64
	maxUnicastEntries   = 0xc000
	maxMulticastEntries = 0x4000
)

// Info is what a device is and can do. The agent derives its capability bits
// from it. A capacity counts entries, and 0 means that there is no such table.
type Info struct {
	Type     attrs.NodeType
	NumPorts attrs.PortNum // without a switch's port 0
	DeviceID uint16
	VendorID uint32
	Revision uint32
	Features Features

	RespTimeValue uint8 // promised reply time, 4.096 us << RespTimeValue
	GUIDCap       uint8 // per end port, its own GUID included
	VLArbHighCap  uint8
	VLArbLowCap   uint8
	PartitionCap  uint16 // P_Keys per end port

	// The rest is for switches.
	PartitionEnforcementCap uint16 // P_Keys per external port
	LIDsPerPort             uint16 // with a random forwarding table
	LinearCap               uint32
	RandomCap               uint32
	MulticastCap            uint32

	// For Omni-Path. A switch with port groups can route adaptively.
	PortGroupForwardingCap uint32
	PortGroupCap           uint8
	VLArbPreemptCap        uint8
	CongestionTableCap     uint8 // blocks of 64 entries, per end port with a link; InfiniBand's too

	HierarchyCap uint8 // blocks of HierarchyInfo per port, on InfiniBand
}

// Features is a set of optional abilities.
type Features uint32

// The features.
const (
	EnhancedPort0    Features = 1 << iota // a switch's port 0 has a state machine
	SLMapping                             // SL-to-VL tables
	LED                                   // NodeConfig.LED
	SetDescription                        // a manager may write the description
	FEC                                   // the FEC fields of a Port
	MellanoxPortInfo                      // the vendor attribute that carries FDR10
	EnforceInbound                        // a switch can check P_Keys on arrival
	EnforceOutbound                       // and on departure
	FilterRawInbound
	FilterRawOutbound
	MKeyNVRAM // M_Keys outlive a power cycle
	PKeyNVRAM // P_Key tables do

	OmniPath         // the device is Omni-Path's, not InfiniBand's
	ReceiveVLMapping // SCtoVLr tables
	ExtendedSCtoSC   // a switch has SCtoSCExtended tables

	CongestionManagement // an InfiniBand device has the tables of congestion control
)

// Has reports whether the device has every feature in f.
func (i *Info) Has(f Features) bool { return i.Features&f == f }

// FirstPort returns 0 on a switch and 1 on other nodes.
func (i *Info) FirstPort() attrs.PortNum {
	if i.Type == attrs.Switch {
		return 0
	}
	return 1
}

// HasPort reports whether port n exists.
func (i *Info) HasPort(n attrs.PortNum) bool { return n >= i.FirstPort() && n <= i.NumPorts }

// Ports yields every port, a switch's port 0 included.
func (i *Info) Ports() iter.Seq[attrs.PortNum] {
	return func(yield func(attrs.PortNum) bool) {
		for n := int(i.FirstPort()); n <= int(i.NumPorts); n++ {
			if !yield(attrs.PortNum(n)) {
				return
			}
		}
	}
}

// EndPort returns the port that holds the LID and M_Key for port n: port 0 on
// a switch, n itself elsewhere.
func (i *Info) EndPort(n attrs.PortNum) attrs.PortNum {
	if i.Type == attrs.Switch {
		return 0
	}
	return n
}

// HasLink reports whether port n has a state machine, VLs and link settings.
// Only a switch's base port 0 has none.
func (i *Info) HasLink(n attrs.PortNum) bool { return n != 0 || i.Has(EnhancedPort0) }

// Validate reports what a manager could not be told or would not accept.
func (i *Info) Validate() error {
	switch {
	case i.Type < attrs.CA || i.Type > attrs.Router:
		return errors.New("the node type must be CA, switch or router")
	case i.NumPorts == 0 || i.NumPorts > MaxPorts:
		return errors.New("a node has 1 to 254 ports")
	case i.VendorID > maxVendorID:
		return errors.New("a vendor ID has 24 bits")
	case i.RespTimeValue > maxRespTimeValue:
		return errors.New("RespTimeValue is at most 31")
	case i.GUIDCap == 0 || i.PartitionCap == 0:
		return errors.New("an end port holds at least one GUID and one P_Key")
	case i.VLArbHighCap > maxVLArbEntries || i.VLArbLowCap > maxVLArbEntries:
		return errors.New("a VL arbitration table has at most 64 entries")
	case i.LinearCap > maxUnicastEntries || i.RandomCap > maxUnicastEntries || i.MulticastCap > maxMulticastEntries:
		return errors.New("forwarding tables hold at most 49152 unicast and 16384 multicast LIDs")
	case i.Type == attrs.Switch && (i.LinearCap == 0) == (i.RandomCap == 0):
		return errors.New("a switch has either a linear or a random forwarding table")
	case i.Has(OmniPath):
		return i.validateOPA()
	}
	return nil
}
