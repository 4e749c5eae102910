package check

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

var tableChecks = []check{
	{
		name:    "table.guids",
		rule:    "the GUID table starts with the port's own GUID",
		source:  "subn_get_guidinfo in Linux's qib",
		applies: isInfiniBand,
		run:     checkGUIDTable,
	},
	{
		name:   "table.pkeys",
		rule:   "the first and last block of each P_Key table that the capacities promise are answered",
		source: "get_pkey_table in opensm",
		run:    checkPKeyTables,
	},
	{
		name:    "table.arbitration",
		rule:    "the VL arbitration tables that PortInfo promises are answered",
		source:  "vlarb_update in opensm",
		applies: isInfiniBand,
		run:     checkArbitrationTables,
	},
	{
		name:    "table.linear",
		rule:    "the first and last block of the linear forwarding table are answered",
		source:  "do_linearforwtbl in ibsim; dump_fts in rdma-core",
		applies: isSwitch,
		run:     checkLinearTable,
	},
	{
		name:    "table.multicast",
		rule:    "the first and last block of the multicast forwarding table are answered",
		source:  "osm_mcast_tbl_init in opensm",
		applies: isSwitch,
		run:     checkMulticastTable,
	},
	{
		name:    "table.service-channels",
		rule:    "an Omni-Path port answers for its SL, SC and VL maps, its buffers and its states",
		source:  "subn_get_opa_sma in Linux's hfi1",
		applies: isOmniPath,
		run:     checkOmniPathTables,
	},
}

// lastBlock returns the number of the block that holds a table's last entry.
func lastBlock[Count uint8 | uint16 | uint32](entries Count, perBlock uint32) uint32 {
	return (uint32(entries) - 1) / perBlock
}

func checkGUIDTable(s *subject) error {
	request := s.newGet(attrs.IDGUIDInfo, 0)
	block, err := s.read(request)
	if err != nil {
		return err
	}
	first := (*attrs.GUIDInfo)(block).GUID(0)
	if first != s.end.GUID {
		return fail(request, fmt.Sprint("entry 0 to be ", s.end.GUID), "%v", first)
	}
	return nil
}

func (s *subject) newPKeyGet(port attrs.PortNum, block uint32) madclient.Request {
	return s.newGet(attrs.IDPKeyTable, s.oneBlock(survey.PKeyModifier(s.node, port, block)))
}

func checkPKeyTables(s *subject) error {
	info := &s.node.Info
	requests := []madclient.Request{s.newPKeyGet(s.end.Number, 0)}
	if info.PartitionCap > survey.PKeysPerBlock {
		requests = append(requests, s.newPKeyGet(s.end.Number, lastBlock(info.PartitionCap, survey.PKeysPerBlock)))
	}
	if info.PartitionEnforcementCap > 0 {
		port := s.linkPort().Number
		last := lastBlock(info.PartitionEnforcementCap, survey.PKeysPerBlock)
		requests = append(requests, s.newPKeyGet(port, 0), s.newPKeyGet(port, last))
	}
	return s.mustAnswer(requests...)
}

func checkArbitrationTables(s *subject) error {
	port := s.linkPort()
	if !port.Known {
		return errNoPortInfo
	}
	if port.VLCount <= 1 {
		return notApplicable
	}
	var requests []madclient.Request
	add := func(firstBlock uint32, entries uint8) {
		if entries > 0 {
			block := firstBlock + lastBlock(entries, survey.WeightsPerBlock)
			requests = append(requests, s.newGet(attrs.IDVLArbitrationTable, survey.ArbitrationModifier(port, block)))
		}
	}
	add(survey.LowArbitrationBlock, port.VLArbLowCap)
	add(survey.HighArbitrationBlock, port.VLArbHighCap)
	if len(requests) == 0 {
		return notApplicable
	}
	return s.mustAnswer(requests...)
}

// needTable skips a check on a switch's table unless it has one.
func (s *subject) needTable(capacity uint32) error {
	if s.node.SwitchInfoErr != nil {
		return errNoSwitchInfo
	}
	if capacity == 0 {
		return notApplicable
	}
	return nil
}

func checkLinearTable(s *subject) error {
	capacity := s.node.Info.LinearCap
	if err := s.needTable(capacity); err != nil {
		return err
	}
	return s.mustAnswer(
		s.newGet(attrs.IDLinearForwardingTable, s.oneBlock(0)),
		s.newGet(attrs.IDLinearForwardingTable, s.oneBlock(lastBlock(capacity, survey.LIDsPerBlock))),
	)
}

func checkMulticastTable(s *subject) error {
	capacity := s.node.Info.MulticastCap
	if err := s.needTable(capacity); err != nil {
		return err
	}
	const omniPathMLIDsPerBlock = 8
	last := lastBlock(capacity, survey.MLIDsPerBlock)
	if isOmniPath(s) {
		last = lastBlock(capacity, omniPathMLIDsPerBlock)
	}
	return s.mustAnswer(
		s.newGet(attrs.IDMulticastForwardingTable, s.oneBlock(0)),
		s.newGet(attrs.IDMulticastForwardingTable, s.oneBlock(last)),
	)
}

func checkOmniPathTables(s *subject) error {
	port := s.oneBlock(uint32(s.linkPort().Number))
	return s.mustAnswer(
		s.newGet(stl.IDSLtoSC, 0),
		s.newGet(stl.IDSCtoSL, 0),
		s.newGet(stl.IDSCtoVLt, port),
		s.newGet(stl.IDSCtoVLnt, port),
		s.newGet(stl.IDBufferControlTable, port),
		s.newGet(stl.IDPortStateInfo, port),
	)
}
