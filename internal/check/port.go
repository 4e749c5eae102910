package check

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

var portChecks = []check{
	{
		name:      "port.info",
		rule:      "each port answers PortInfo, which names the port that the SMP arrived on",
		source:    "osm_pi_rcv_process in opensm",
		runOnPort: checkPortInfo,
	},
	{
		name:      "port.states",
		rule:      "both states are valid, and a port is Down unless its link is up",
		source:    "subn_get_portinfo in Linux's qib",
		runOnPort: checkStates,
	},
	{
		name:      "port.rate",
		rule:      "a link runs at one width and one speed, which the port supports, as it does all that are enabled",
		source:    "subn_set_portinfo in Linux's qib; dump.c in rdma-core",
		runOnPort: checkRate,
	},
	{
		name:      "port.mtu",
		rule:      "MTUCap is a valid code, and an Active port's NeighborMTU is within it",
		source:    "osm_physp_calc_link_mtu in opensm",
		runOnPort: checkMTU,
	},
	{
		name:      "port.vls",
		rule:      "VLCap is valid, and an Active port's OperationalVLs is within it",
		source:    "osm_physp_calc_link_op_vls in opensm",
		runOnPort: checkVLs,
	},
	{
		name:   "port.lid",
		rule:   "an Active end port has a unicast LID and knows its manager's",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkLID,
	},
	{
		name:      "link.ends-agree",
		rule:      "both ends of a link give the same rate and, once Active, the same MTU and VLs",
		source:    "link_mgr_set_physp_pi in opensm",
		runOnPort: checkEndsAgree,
	},
	{
		name:      "link.neighbor-identity",
		rule:      "an Omni-Path port names the node and port at the other end",
		source:    "__subn_get_opa_portinfo in Linux's hfi1",
		applies:   isOmniPath,
		runOnPort: checkNeighborIdentity,
	},
}

func checkPortInfo(s *subject, port *survey.Port) error {
	if !port.Known {
		return failIfUnread(port.Err)
	}
	// Only the two states need be valid while a port is Down.
	if port.State != attrs.Down && port.LocalPortNum != port.Arrival() {
		return fail(s.newPortGet(port.Number), fmt.Sprint("LocalPortNum ", port.Arrival()), "%d", port.LocalPortNum)
	}
	return nil
}

// needLink leaves out a base port 0, and the ports whose link settings mean nothing.
func needLink(port *survey.Port) error {
	if !port.Known {
		return errNoPortInfo
	}
	if port.Number == 0 || port.Phys != attrs.LinkUp {
		return notApplicable
	}
	return nil
}

func checkStates(s *subject, port *survey.Port) error {
	if !port.Known {
		return errNoPortInfo
	}
	if !s.node.Info.HasLink(port.Number) {
		return notApplicable
	}
	const lastOmniPathState = 11 // Test
	lastPhys := attrs.PhyTest
	if isOmniPath(s) {
		lastPhys = lastOmniPathState
	}
	request := s.newPortGet(port.Number)
	isLinked := port.Phys == attrs.LinkUp || port.Phys == attrs.ErrorRecovery
	switch {
	case port.State < attrs.Down || port.State > attrs.Active:
		return fail(request, "a PortState from 1 to 4", "%d", port.State)
	case port.Phys < attrs.Sleep || port.Phys > lastPhys:
		return fail(request, fmt.Sprintf("a PortPhysicalState from 1 to %d", lastPhys), "%d", port.Phys)
	case port.State != attrs.Down && !isLinked:
		return fail(request, "Down without a link", "%v while %v", port.State, port.Phys)
	}
	return nil
}

func checkRate(s *subject, port *survey.Port) error {
	if err := needLink(port); err != nil {
		return err
	}
	request := s.newPortGet(port.Number)
	switch {
	case port.WidthActive != port.WidthActive.Best() || port.WidthActive&port.WidthSupported == 0:
		return fail(request, fmt.Sprint("one active width of ", port.WidthSupported), "%v", port.WidthActive)
	case port.SpeedActive != port.SpeedActive.Best() || port.SpeedActive&port.SpeedSupported == 0:
		return fail(request, fmt.Sprint("one active speed of ", port.SpeedSupported), "%v", port.SpeedActive)
	case port.WidthEnabled&^port.WidthSupported != 0:
		return fail(request, fmt.Sprint("enabled widths among ", port.WidthSupported), "%v", port.WidthEnabled)
	case port.SpeedEnabled&^port.SpeedSupported != 0:
		return fail(request, fmt.Sprint("enabled speeds among ", port.SpeedSupported), "%v", port.SpeedEnabled)
	}
	return nil
}

func checkMTU(s *subject, port *survey.Port) error {
	if err := needLink(port); err != nil {
		return err
	}
	largest := attrs.MTU4096
	if isOmniPath(s) {
		largest = attrs.MTU10240
	}
	request := s.newPortGet(port.Number)
	if port.MTUCap < attrs.MTU256 || port.MTUCap > largest {
		return fail(request, fmt.Sprintf("an MTUCap from 1 to %d", largest), "%d", port.MTUCap)
	}
	if port.State == attrs.Active && port.NeighborMTU > port.MTUCap {
		return fail(request, fmt.Sprint("a NeighborMTU of at most ", port.MTUCap), "%v", port.NeighborMTU)
	}
	return nil
}

func checkVLs(s *subject, port *survey.Port) error {
	if err := needLink(port); err != nil {
		return err
	}
	request := s.newPortGet(port.Number)
	if port.VLCount == 0 {
		return fail(request, "a VLCap that gives a number of VLs", "%d", port.VLCap)
	}
	isWithin := port.OperationalVLCount >= 1 && port.OperationalVLCount <= port.VLCount
	if port.State == attrs.Active && !isWithin {
		return fail(request, fmt.Sprintf("1 to %d operational VLs", port.VLCount), "%d", port.OperationalVLCount)
	}
	return nil
}

func checkLID(s *subject) error {
	port := s.end
	if !port.Known {
		return errNoPortInfo
	}
	if !isBroughtUp(port) {
		return skip("no manager has brought the port up")
	}
	isValid := attrs.LID.IsUnicast
	if isOmniPath(s) {
		isValid = func(lid attrs.LID) bool { return lid != 0 && lid < 1<<24 }
	}
	if !isValid(port.LID) || !isValid(port.SMLID) {
		return fail(s.newPortGet(port.Number), "a unicast LID and MasterSMLID", "%#x and %#x", uint32(port.LID), uint32(port.SMLID))
	}
	return nil
}

// needBothEnds is needLink for a port and its neighbour.
func needBothEnds(port *survey.Port) error {
	if port.Neighbor == nil {
		return notApplicable
	}
	if !port.Known || !port.Neighbor.Known {
		return errNoPortInfo
	}
	return nil
}

func checkEndsAgree(s *subject, port *survey.Port) error {
	if err := needBothEnds(port); err != nil {
		return err
	}
	far := port.Neighbor
	expected := func(value any) string {
		return fmt.Sprintf("%v, as at port %d of %v", value, far.Number, far.Node)
	}
	request := s.newPortGet(port.Number)
	areActive := port.State == attrs.Active && far.State == attrs.Active
	switch {
	case port.Phys != far.Phys:
		return fail(request, expected(far.Phys), "%v", port.Phys)
	case port.WidthActive != far.WidthActive:
		return fail(request, expected(far.WidthActive), "%v", port.WidthActive)
	case port.SpeedActive != far.SpeedActive:
		return fail(request, expected(far.SpeedActive), "%v", port.SpeedActive)
	case areActive && port.NeighborMTU != far.NeighborMTU:
		return fail(request, expected(fmt.Sprint("an MTU of ", far.NeighborMTU)), "%v", port.NeighborMTU)
	case areActive && port.OperationalVLCount != far.OperationalVLCount:
		return fail(request, expected(fmt.Sprint(far.OperationalVLCount, " VLs")), "%d", port.OperationalVLCount)
	}
	return nil
}

func checkNeighborIdentity(s *subject, port *survey.Port) error {
	if err := needBothEnds(port); err != nil {
		return err
	}
	far := port.Neighbor
	if port.NeighborGUID != far.Node.State.GUID || port.NeighborPort != far.Number {
		expected := fmt.Sprintf("port %d of %v", far.Number, far.Node.State.GUID)
		return fail(s.newPortGet(port.Number), expected, "port %d of %v", port.NeighborPort, port.NeighborGUID)
	}
	return nil
}
