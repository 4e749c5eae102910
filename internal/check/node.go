package check

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

var nodeChecks = []check{
	{
		name:   "node.info",
		rule:   "NodeInfo gives the dialect's versions and room for a P_Key",
		source: "subn_get_nodeinfo in Linux's qib, __subn_get_opa_nodeinfo in hfi1",
		run:    checkNodeInfo,
	},
	{
		name:   "node.description",
		rule:   "NodeDescription is answered, in UTF-8",
		source: "osm_nd_rcv_process in opensm; ib_sm_types.h in opa-ff",
		run:    checkDescription,
	},
	{
		name:    "switch.info",
		rule:    "a switch answers SwitchInfo, with a forwarding table and sizes that LIDs can reach",
		source:  "osm_switch_new in opensm",
		applies: isSwitch,
		run:     checkSwitchInfo,
	},
	{
		name:      "link.neighbor",
		rule:      "the node behind each link answers with a usable NodeInfo",
		source:    "osm_ni_rcv_process in opensm",
		runOnPort: checkNeighborAnswers,
	},
	{
		name:      "link.unique-guid",
		rule:      "the node behind each link has a GUID of its own",
		source:    "report_duplicated_guid in opensm",
		runOnPort: checkNeighborIsUnique,
	},
}

func checkNodeInfo(s *subject) error {
	request := s.newGet(attrs.IDNodeInfo, 0)
	version := request.MAD.BaseVersion()
	if s.node.BaseVersion != version || s.node.ClassVersion != version {
		expected := fmt.Sprintf("BaseVersion and ClassVersion %#x", version)
		return fail(request, expected, "%#x and %#x", s.node.BaseVersion, s.node.ClassVersion)
	}
	if s.node.Info.PartitionCap == 0 {
		return fail(request, "a PartitionCap of at least 1", "0")
	}
	return nil
}

func checkDescription(s *subject) error {
	if s.node.DescriptionErr != nil {
		return failIfUnread(s.node.DescriptionErr)
	}
	text := s.node.State.Description.String()
	if !utf8.ValidString(text) {
		return warn(s.newGet(attrs.IDNodeDescription, 0), "UTF-8", "%q", text)
	}
	return nil
}

// The most entries that InfiniBand's 16-bit LIDs can reach.
const (
	unicastLIDs   = uint32(attrs.FirstMulticastLID)
	multicastLIDs = 1<<16 - unicastLIDs
)

func checkSwitchInfo(s *subject) error {
	if s.node.SwitchInfoErr != nil {
		return failIfUnread(s.node.SwitchInfoErr)
	}
	request := s.newGet(attrs.IDSwitchInfo, 0)
	info := &s.node.Info
	top := uint32(s.node.State.LinearTop)
	switch {
	case info.LinearCap == 0 && info.RandomCap == 0:
		return fail(request, "a forwarding table", "LinearFDBCap and RandomFDBCap 0")
	case info.LinearCap == 0:
		return warn(request, "a linear forwarding table, which opensm needs", "only a random one")
	case top >= info.LinearCap:
		return fail(request, fmt.Sprint("a LinearFDBTop below ", info.LinearCap), "%d", top)
	case isInfiniBand(s) && (info.LinearCap > unicastLIDs || info.MulticastCap > multicastLIDs):
		expected := fmt.Sprintf("at most %d unicast and %d multicast entries", unicastLIDs, multicastLIDs)
		return fail(request, expected, "%d and %d", info.LinearCap, info.MulticastCap)
	}
	return nil
}

func checkNeighborAnswers(_ *subject, port *survey.Port) error {
	if port.DeadEnd == nil && port.Neighbor == nil {
		return notApplicable
	}
	if port.DeadEnd == nil || errors.Is(port.DeadEnd, survey.ErrDuplicateGUID) {
		return nil
	}
	return fail(described(port.DeadEnd.Request), "a usable NodeInfo", "%v", port.DeadEnd.Err)
}

func checkNeighborIsUnique(_ *subject, port *survey.Port) error {
	if port.DeadEnd != nil && errors.Is(port.DeadEnd, survey.ErrDuplicateGUID) {
		return fail(described(port.DeadEnd.Request), "a GUID that no other node has", "a %v", port.DeadEnd.Err)
	}
	if port.Neighbor == nil {
		return notApplicable
	}
	return nil
}
