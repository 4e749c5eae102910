package hw

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// Port is one port's abilities, state and settings. An end port is one that
// has a LID: a switch's port 0, or any port of another node.
type Port struct {
	GUID           attrs.GUID // of an end port
	WidthSupported attrs.Width
	SpeedSupported attrs.Speed
	MTUCap         attrs.MTU
	VLCap          attrs.VLs
	FECSupported   FECModes

	// State is Down unless Phys is LinkUp. Training ends in Init.
	State       attrs.PortState
	Phys        attrs.PhysState
	WidthActive attrs.Width
	SpeedActive attrs.Speed
	FECActive   uint16 // 0 none, 1 Fire code, 2 Reed-Solomon, 3 low-latency Reed-Solomon, 4 a second Reed-Solomon code

	// The rest is for end ports. The counters stop at 0xffff.
	DiagCode       uint16
	PKeyViolations uint16
	QKeyViolations uint16
	// Services holds the capability bits that the host's software controls,
	// such as attrs.CapIsSM. The agent ignores the bits that are its own.
	Services attrs.CapMask

	OPALink
	PortConfig
}

// PortConfig is the writable part of a Port. The fields mean what they do in
// PortInfo, and the agent has checked them.
type PortConfig struct {
	// For end ports. On Omni-Path an external port's LID and LMC are its neighbour's.
	MKey                         attrs.MKey
	Prefix                       attrs.Prefix
	LID                          attrs.LID
	SMLID                        attrs.LID
	MKeyLease                    uint16 // seconds
	MKeyProtect                  uint8
	LMC                          uint8
	SMSL                         uint8
	SubnetTimeout                uint8
	InitTypeReply                uint8
	MulticastPKeyTrapSuppression uint8

	// For ports with a link.
	SpeedEnabled        attrs.Speed
	WidthEnabled        attrs.Width
	DownDefault         attrs.PhysState
	NeighborMTU         attrs.MTU
	OperationalVLs      attrs.VLs
	VLHighLimit         uint8
	PhyErrorLimit       uint8
	OverrunLimit        uint8
	MellanoxStateChange uint8
	FECEnabled          FECModes

	// For a switch's external ports; routers have HOQLife too.
	HOQLife           uint8
	VLStallCount      uint8
	EnforceInbound    bool
	EnforceOutbound   bool
	FilterRawInbound  bool
	FilterRawOutbound bool

	OPAConfig
}

// FECModes holds a mask of forward error correction modes for each speed.
type FECModes struct{ FDR, EDR, HDR, NDR uint16 }

// OwnsLID reports whether lid is one of the 2^LMC LIDs of an end port.
func (c *PortConfig) OwnsLID(lid attrs.LID) bool {
	return c.LID != 0 && lid>>c.LMC == c.LID>>c.LMC
}

// Command is something done to a port, as opposed to a value stored in it.
// The numbers are stable, so a device may hand them to its hardware.
type Command uint8

// The commands.
const (
	Arm      Command = iota + 1 // Init to Armed
	Activate                    // Armed to Active
	Poll                        // drop the link and train again
	Sleep                       // drop the link; train only if the partner polls
	Disable                     // drop the link until Poll or Sleep
	ClearPKeyViolations
	ClearQKeyViolations
	ClearPortStateChange // on a switch's port 0: clear Node.PortStateChange
	Reregister           // ask the host's clients to register with the SA again

	// For Omni-Path.
	StartConfiguration // in Init: set ConfigurationStarted
	ClearDownReason
	ClearNeighborDownReason
)

// Apply changes p as the command does at once; training comes later. It is the
// port state machine of a device that has none in silicon.
func (p *Port) Apply(c Command) {
	switch c {
	case Arm:
		if p.State == attrs.Init {
			p.State = attrs.Armed
		}
	case Activate:
		if p.State == attrs.Armed {
			p.State = attrs.Active
		}
	case Poll:
		p.State = attrs.Down
		p.Phys = attrs.Polling
		p.Lose(stl.DownBounce, 0)
	case Sleep:
		p.State = attrs.Down
		p.Phys = attrs.Sleep
	case Disable:
		p.State = attrs.Down
		p.Phys = attrs.Disabled
		p.Lose(stl.DownDisabled, 0)
	case ClearPKeyViolations:
		p.PKeyViolations = 0
	case ClearQKeyViolations:
		p.QKeyViolations = 0
	case StartConfiguration:
		if p.State == attrs.Init {
			p.ConfigurationStarted = true
		}
	case ClearDownReason:
		p.DownReason = 0
	case ClearNeighborDownReason:
		p.NeighborDownReason = 0
	}
}

// DropsLink reports whether c takes a link down.
func (c Command) DropsLink() bool { return c == Poll || c == Sleep || c == Disable }
