package check

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

// Each of these changes a table's last entry, where no traffic depends on it.
var tableSetChecks = []check{
	{
		name:   "set.pkeys",
		rule:   "a P_Key is stored",
		source: "subn_set_pkeytable in Linux's qib",
		run:    checkSetPKey,
	},
	{
		name:   "set.guids",
		rule:   "an alias GUID is stored",
		source: "subn_set_guidinfo in Linux's qib",
		run:    checkSetGUID,
	},
	{
		name:   "set.sl-to-vl",
		rule:   "an SL's VL is stored",
		source: "subn_set_sl_to_vl in Linux's qib",
		run:    checkSetSLtoVL,
	},
	{
		name:   "set.arbitration",
		rule:   "a weight of VL arbitration is stored",
		source: "subn_set_vl_arb in Linux's qib",
		run:    checkSetWeight,
	},
	{
		name:    "set.linear",
		rule:    "a route is stored, also above LinearFDBTop",
		source:  "do_linearforwtbl in ibsim",
		applies: isSwitch,
		run:     checkSetRoute,
	},
	{
		name:    "set.multicast",
		rule:    "a multicast port mask is stored",
		source:  "do_multicastforwtbl in ibsim",
		applies: isSwitch,
		run:     checkSetMulticast,
	},
}

var errEntryInUse = skip("the table's last entry is in use")

// checkBlock changes an attribute, which must then read back as it was sent.
func (s *subject) checkBlock(e edit, change func(block []byte) error) error {
	request, err := s.prepare(e)
	if err != nil {
		return err
	}
	sent := request.Data()
	if err := change(sent); err != nil {
		return err
	}
	answered, err := s.read(request)
	if err != nil {
		return err
	}
	now, err := s.read(s.newEditGet(e))
	if err != nil {
		return err
	}
	expected := fmt.Sprintf("%x", sent)
	if !slices.Equal(withoutEvents(e.id, answered), sent) {
		return fail(request, expected, "%x in the reply", answered)
	}
	if !slices.Equal(withoutEvents(e.id, now), sent) {
		return fail(request, expected, "%x in the next Get", now)
	}
	return nil
}

func checkSetPKey(s *subject) error {
	const spareKey = attrs.PKey(0x7ffe) // a limited member of an unlikely partition
	entries := s.node.Info.PartitionCap
	if entries < 2 {
		return notApplicable
	}
	last := int(entries-1) % survey.PKeysPerBlock
	modifier := survey.PKeyModifier(s.node, s.end.Number, lastBlock(entries, survey.PKeysPerBlock))
	e := edit{at: s.end, id: attrs.IDPKeyTable, modifier: modifier, remark: "with 0x7ffe as the last key"}
	return s.checkBlock(e, func(block []byte) error {
		table := (*attrs.PKeyTable)(block)
		if table.PKey(last)&^attrs.FullMember != 0 {
			return errEntryInUse
		}
		table.SetPKey(last, spareKey)
		return nil
	})
}

func checkSetGUID(s *subject) error {
	const locallyAdministered = 0x02 << 56
	entries := s.end.GUIDCap
	if entries < 2 {
		return notApplicable
	}
	last := int(entries-1) % survey.GUIDsPerBlock
	e := edit{at: s.end, id: attrs.IDGUIDInfo, modifier: lastBlock(entries, survey.GUIDsPerBlock), remark: "with an alias as the last GUID"}
	return s.checkBlock(e, func(block []byte) error {
		table := (*attrs.GUIDInfo)(block)
		if table.GUID(last) != 0 {
			return errEntryInUse
		}
		table.SetGUID(last, s.end.GUID^locallyAdministered)
		return nil
	})
}

func checkSetSLtoVL(s *subject) error {
	const lastSL = 15
	if s.end.CapMask&attrs.CapSLMapping == 0 {
		return notApplicable
	}
	modifier := survey.SLtoVLModifier(s.node, 0, s.linkPort().Number)
	e := edit{at: s.end, id: attrs.IDSLtoVLTable, modifier: modifier, remark: "with another VL for SL 15"}
	return s.checkBlock(e, func(block []byte) error {
		// Every port has these two, and the second discards.
		table := (*attrs.SLtoVLTable)(block)
		if table.VL(lastSL) == 0 {
			table.SetVL(lastSL, attrs.ManagementVL)
		} else {
			table.SetVL(lastSL, 0)
		}
		return nil
	})
}

func checkSetWeight(s *subject) error {
	port := s.linkPort()
	if port.VLCount <= 1 || port.VLArbLowCap == 0 {
		return notApplicable
	}
	last := int(port.VLArbLowCap-1) % survey.WeightsPerBlock
	block := survey.LowArbitrationBlock + lastBlock(port.VLArbLowCap, survey.WeightsPerBlock)
	e := edit{at: port, id: attrs.IDVLArbitrationTable, modifier: survey.ArbitrationModifier(port, block), remark: "with another last weight"}
	return s.checkBlock(e, func(block []byte) error {
		table := (*attrs.VLArbitrationTable)(block)
		table.SetWeight(last, table.Weight(last)^2)
		return nil
	})
}

func checkSetRoute(s *subject) error {
	entries := s.node.Info.LinearCap
	if err := s.needTable(entries); err != nil {
		return err
	}
	if uint32(s.node.State.LinearTop) >= entries-1 {
		return errEntryInUse
	}
	last := int(entries-1) % survey.LIDsPerBlock
	e := edit{at: s.end, id: attrs.IDLinearForwardingTable, modifier: lastBlock(entries, survey.LIDsPerBlock), remark: "with another last port"}
	return s.checkBlock(e, func(block []byte) error {
		table := (*attrs.LinearForwardingTable)(block)
		if table.Port(last) == 1 {
			table.SetPort(last, attrs.NoRoute)
		} else {
			table.SetPort(last, 1)
		}
		return nil
	})
}

func checkSetMulticast(s *subject) error {
	const port1 = 1 << 1
	entries := s.node.Info.MulticastCap
	if err := s.needTable(entries); err != nil {
		return err
	}
	// The last of all 16,384 entries would be the permissive LID's.
	entries = min(entries, multicastLIDs-1)
	last := int(entries-1) % survey.MLIDsPerBlock
	e := edit{at: s.end, id: attrs.IDMulticastForwardingTable, modifier: lastBlock(entries, survey.MLIDsPerBlock), remark: "with port 1 in the last group"}
	return s.checkBlock(e, func(block []byte) error {
		table := (*attrs.MulticastForwardingTable)(block)
		if table.PortMask(last) != 0 {
			return errEntryInUse
		}
		table.SetPortMask(last, port1)
		return nil
	})
}
