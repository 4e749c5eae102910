package supervisor

import (
	"encoding/binary"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/hostfiles"
	"github.com/smad/smad/internal/seccomp"
	"github.com/smad/smad/internal/umadsock"
)

// The verbs that a node has. Its device refuses every ioctl, so libibverbs falls
// back to writing commands, as ib_user_verbs.h lays them out.
const (
	getContext  = 0
	queryDevice = 1
	queryPort   = 2
)

// verbsRequest is struct ib_uverbs_cmd_hdr, and what these commands have after it.
type verbsRequest struct {
	command  uint32
	_        uint16
	outWords uint16
	response uint64
	port     attrs.PortNum // for queryPort
}

func (c *call) verbsCommand(n *node, data []byte) error {
	const leastSize, wordSize = 16, 4
	var request verbsRequest
	if len(data) < leastSize {
		return unix.EOPNOTSUPP
	}
	copy(seccomp.Bytes(&request), data)
	response, err := c.verbsResponse(n, request)
	if err != nil {
		return err
	}
	if int(request.outWords)*wordSize < len(response) {
		return unix.ENOSPC
	}
	return c.Poke(request.response, response)
}

func (c *call) verbsResponse(n *node, request verbsRequest) ([]byte, error) {
	switch request.command {
	case getContext:
		return c.newContext(n)
	case queryDevice:
		return describeDevice(n.conn)
	case queryPort:
		return describePort(n.conn, request.port)
	}
	return nil, unix.EOPNOTSUPP
}

// contextResponse is struct ib_uverbs_get_context_resp.
type contextResponse struct {
	events            uint32
	completionVectors uint32
}

// newContext gives the caller the file for its events.
func (c *call) newContext(n *node) ([]byte, error) {
	fd, err := c.giveDevice(&device{kind: umadsock.Events, node: n}, 0, unix.O_CLOEXEC)
	return seccomp.Bytes(&contextResponse{events: uint32(fd), completionVectors: 1}), err
}

// deviceResponse is struct ib_uverbs_query_device_resp. The limits that it leaves
// at 0 are those of queue pairs, memory regions and the like.
type deviceResponse struct {
	_               uint64
	nodeGUID        [8]byte
	systemImageGUID [8]byte
	_               [2]uint64
	vendorID        uint32
	deviceID        uint32
	revision        uint32
	_               [29]uint32
	pkeys           uint16
	_               uint8
	ports           uint8
	_               [4]byte
}

func describeDevice(conn *umadsock.Conn) ([]byte, error) {
	state, err := conn.State(0)
	r := deviceResponse{
		vendorID: conn.VendorID,
		deviceID: uint32(conn.DeviceID),
		revision: conn.Revision,
		pkeys:    conn.PKeys,
		ports:    uint8(conn.FirstPort) + conn.NumPorts - 1, // a switch's port 0 does not count
	}
	binary.BigEndian.PutUint64(r.nodeGUID[:], uint64(state.NodeGUID))
	binary.BigEndian.PutUint64(r.systemImageGUID[:], uint64(state.SystemImageGUID))
	return seccomp.Bytes(&r), err
}

// portResponse is struct ib_uverbs_query_port_resp.
type portResponse struct {
	capabilities   attrs.CapMask
	_              uint32
	pkeyViolations uint32
	qkeyViolations uint32
	gids           uint32
	pkeys          uint16
	lid            uint16
	smLID          uint16
	state          uint8
	maxMTU         uint8
	activeMTU      uint8
	lmc            uint8
	vls            uint8
	smSL           uint8
	subnetTimeout  uint8
	initTypeReply  uint8
	width          uint8
	speed          uint8
	phys           uint8
	linkLayer      uint8
	_              [2]uint8
}

// The values of enum ib_port_width and enum ib_port_speed. This command has no
// room for XDR, and verbs know no 3X.
var (
	verbsWidths = map[attrs.Width]uint8{
		attrs.Width1x: 1, attrs.Width4x: 2, attrs.Width8x: 4, attrs.Width12x: 8, attrs.Width2x: 16, attrs.Width3x: 16,
	}
	verbsSpeeds = map[attrs.Speed]uint8{
		attrs.SDR: 1, attrs.DDR: 2, attrs.QDR: 4, attrs.FDR10: 8, attrs.FDR: 16,
		attrs.EDR: 32, attrs.HDR: 64, attrs.NDR: 128, attrs.XDR: 128,
	}
)

func describePort(conn *umadsock.Conn, number attrs.PortNum) ([]byte, error) {
	const largestMTU, infiniBandLinkLayer = 5, 1 // 4096 bytes
	index := int(number) - int(conn.FirstPort)
	if index < 0 || index >= int(conn.NumPorts) {
		return nil, unix.EINVAL
	}
	state, err := conn.State(index)
	if err != nil {
		return nil, err
	}
	capabilities, err := conn.Capabilities(index)
	width, speed := hostfiles.Link(state)
	return seccomp.Bytes(&portResponse{
		capabilities:   capabilities,
		pkeyViolations: uint32(state.PKeyViolations),
		qkeyViolations: uint32(state.QKeyViolations),
		gids:           uint32(conn.GUIDs),
		pkeys:          conn.PKeys,
		lid:            uint16(state.LID),
		smLID:          uint16(state.SMLID),
		state:          uint8(state.State),
		maxMTU:         min(uint8(state.MTUCap), largestMTU),
		activeMTU:      min(uint8(state.MTU), largestMTU),
		lmc:            state.LMC,
		vls:            uint8(state.VLCap),
		smSL:           state.SMSL,
		subnetTimeout:  state.SubnetTimeout,
		initTypeReply:  state.InitTypeReply,
		width:          verbsWidths[width],
		speed:          verbsSpeeds[speed],
		phys:           uint8(state.Phys),
		linkLayer:      infiniBandLinkLayer,
	}), err
}
