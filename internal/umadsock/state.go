package umadsock

import (
	"bytes"
	"cmp"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/seccomp"
)

// Identity is what is fixed about a node.
type Identity struct {
	Hardware
	DeviceName string
	ManagerDir string
	ID         string
}

// Hardware is the part of an Identity that has a fixed size. It travels as it lies
// in memory.
type Hardware struct {
	Type     attrs.NodeType
	OmniPath bool
	VendorID uint32
	DeviceID uint16
	Revision uint32
	GUIDs    uint8  // entries in each port's table
	PKeys    uint16 // likewise
	// umadN is port FirstPort+N.
	FirstPort attrs.PortNum
	NumPorts  uint8
	// Leases says that the server can answer stopped calls itself.
	Leases bool
}

func identify(n Node) Identity {
	info := n.Ports[0].Device().Info()
	defaultName := "smad0"
	if info.Has(hw.OmniPath) {
		defaultName = "hfi1_0"
	}
	return Identity{
		Hardware: Hardware{
			Type:      info.Type,
			OmniPath:  info.Has(hw.OmniPath),
			VendorID:  info.VendorID,
			DeviceID:  info.DeviceID,
			Revision:  info.Revision,
			GUIDs:     info.GUIDCap,
			PKeys:     info.PartitionCap,
			FirstPort: n.Ports[0].Number(),
			NumPorts:  uint8(len(n.Ports)),
		},
		DeviceName: cmp.Or(n.DeviceName, defaultName),
		ManagerDir: n.ManagerDir,
		ID:         n.ID,
	}
}

// bytes puts the texts after the Hardware as they are, with zeros between them.
func (id Identity) bytes() []byte {
	b := bytes.Clone(seccomp.Bytes(&id.Hardware))
	return append(b, id.DeviceName+"\x00"+id.ManagerDir+"\x00"+id.ID...)
}

func parseIdentity(b []byte) (Identity, error) {
	var id Identity
	size := copy(seccomp.Bytes(&id.Hardware), b)
	texts := bytes.SplitN(b[size:], []byte{0}, 3)
	if len(texts) != 3 {
		return Identity{}, errGarbage
	}
	id.DeviceName = string(texts[0])
	id.ManagerDir = string(texts[1])
	id.ID = string(texts[2])
	return id, nil
}

// State is what a host's driver knows of a port and its node. It has no M_Key. It
// travels as it lies in memory, so its 64-bit fields come first.
type State struct {
	NodeGUID        attrs.GUID
	SystemImageGUID attrs.GUID
	GUID            attrs.GUID
	Prefix          attrs.Prefix
	Description     attrs.NodeDescription
	LID             attrs.LID
	LMC             uint8
	SMLID           attrs.LID
	SMSL            uint8
	State           attrs.PortState
	Phys            attrs.PhysState
	Width           attrs.Width
	Speed           attrs.Speed
	MTUCap          attrs.MTU
	MTU             attrs.MTU
	VLCap           attrs.VLs
	SubnetTimeout   uint8
	InitTypeReply   uint8
	PKeyViolations  uint16
	QKeyViolations  uint16
}

func readState(p Port) (State, error) {
	node, err := p.Device().Node()
	if err != nil {
		return State{}, syscall.EIO
	}
	port, err := p.Device().Port(p.Number())
	if err != nil {
		return State{}, syscall.EIO
	}
	return State{
		NodeGUID:        node.GUID,
		SystemImageGUID: node.SystemImageGUID,
		Description:     node.Description,
		GUID:            port.GUID,
		Prefix:          port.Prefix,
		LID:             port.LID,
		LMC:             port.LMC,
		SMLID:           port.SMLID,
		SMSL:            port.SMSL,
		State:           port.State,
		Phys:            port.Phys,
		Width:           port.WidthActive,
		Speed:           port.SpeedActive,
		MTUCap:          port.MTUCap,
		MTU:             port.NeighborMTU,
		VLCap:           port.VLCap,
		SubnetTimeout:   port.SubnetTimeout,
		InitTypeReply:   port.InitTypeReply,
		PKeyViolations:  port.PKeyViolations,
		QKeyViolations:  port.QKeyViolations,
	}, nil
}

// readTable returns a port's P_Keys or GUIDs.
func readTable(p Port, kind hw.TableKind) ([]byte, error) {
	if kind != hw.PKeys && kind != hw.GUIDs {
		return nil, syscall.EINVAL
	}
	info := p.Device().Info()
	table := hw.Table{Kind: kind, Port: p.Number()}
	b := make([]byte, info.TableSize(table))
	if len(b) > 0 && p.Device().ReadTable(table, 0, b) != nil {
		return nil, syscall.EIO
	}
	return b, nil
}

// queryCapabilities asks the node's agent, which derives the mask.
func queryCapabilities(p Port, omniPath bool) (attrs.CapMask, error) {
	const onePort = 1 << 24
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, uint32(p.Number()))
	if omniPath {
		get = stl.NewSMP(attrs.MethodGet, attrs.IDPortInfo, onePort|uint32(p.Number()))
	}
	reply := p.Query(get)
	if !isGoodReply(reply) {
		return 0, syscall.EIO
	}
	if !omniPath {
		return (*attrs.PortInfo)(reply.Data()).CapabilityMask(), nil
	}
	var info stl.PortInfo
	copy(info[:], reply.Data())
	return info.CapabilityMask(), nil
}

// queryCounters returns the data of an InfiniBand performance attribute. See
// get_perf_mad in Linux.
func queryCounters(p Port, id attrs.ID) ([]byte, error) {
	const portSelect = 1
	get := attrs.NewSMP(attrs.MethodGet, id, 0)
	get.SetClass(attrs.ClassPerformance)
	if id != attrs.IDClassPortInfo {
		get.Data()[portSelect] = byte(p.Number())
	}
	reply := p.Query(get)
	if !isGoodReply(reply) {
		return nil, syscall.EINVAL
	}
	return reply[reply.DataOffset():], nil
}

func isGoodReply(m attrs.MAD) bool {
	return m.Valid() && m.Method() == attrs.MethodGetResp && m.Status() == attrs.StatusOK
}
