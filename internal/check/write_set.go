package check

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

var setChecks = []check{
	{
		name:   "set.read-only-attribute",
		rule:   "a Set of NodeInfo is refused",
		source: "process_subn in Linux's qib",
		run:    checkSetOfNodeInfo,
	},
	{
		name:   "set.end-port",
		rule:   "SubnetTimeOut is stored, and shows in the reply and in the next Get",
		source: "subn_set_portinfo in Linux's qib; lid_mgr_set_physp_pi in opensm",
		run: func(s *subject) error {
			return s.checkStored(s.end, "SubnetTimeOut", (*attrs.PortInfo).SubnetTimeOut, (*attrs.PortInfo).SetSubnetTimeOut)
		},
	},
	{
		name:   "set.link-port",
		rule:   "OverrunErrors is stored, and shows in the reply and in the next Get",
		source: "subn_set_portinfo in Linux's qib; link_mgr_set_physp_pi in opensm",
		run: func(s *subject) error {
			return s.checkStored(s.linkPort(), "OverrunErrors", (*attrs.PortInfo).OverrunErrors, (*attrs.PortInfo).SetOverrunErrors)
		},
	},
	{
		name:   "set.read-only-fields",
		rule:   "read-only fields in a Set are ignored, since managers echo stale ones",
		source: "subn_set_portinfo in Linux's qib; lid_mgr_set_physp_pi in opensm",
		run:    checkReadOnlyFields,
	},
	{
		name:   "set.invalid-vls",
		rule:   "OperationalVLs above VLCap is refused, and stays as it was",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkInvalidVLs,
	},
	{
		name:   "set.invalid-lid",
		rule:   "a multicast LID is refused as a port's own, which stays as it was",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkInvalidLID,
	},
	{
		name:   "set.valid-beside-invalid",
		rule:   "a valid field applies although another in the same Set is refused; ibsim stops midway",
		source: "subn_set_portinfo in Linux's qib",
		run:    checkValidBesideInvalid,
	},
	{
		name:    "set.switch",
		rule:    "a switch stores LifeTimeValue",
		source:  "do_switchinfo in ibsim",
		applies: isSwitch,
		run: func(s *subject) error {
			e := edit{at: s.end, id: attrs.IDSwitchInfo, remark: "with another LifeTimeValue"}
			return s.checkBlock(e, func(block []byte) error {
				info := (*attrs.SwitchInfo)(block)
				info.SetLifeTimeValue(info.LifeTimeValue() ^ 1)
				return nil
			})
		},
	},
}

// invalidVLs is past the last code of OperationalVLs.
const invalidVLs = attrs.VLs(15)

func checkSetOfNodeInfo(s *subject) error {
	now, err := s.read(s.newGet(attrs.IDNodeInfo, 0))
	if err != nil {
		return err
	}
	return s.mustRefuse(s.client.Set(s.route, attrs.IDNodeInfo, 0, now), attrs.StatusUnsupportedAttribute)
}

// checkStored flips the lowest bit of a field, which disturbs least.
func (s *subject) checkStored(port *survey.Port, name string, get func(*attrs.PortInfo) uint8, put func(*attrs.PortInfo, uint8)) error {
	set, err := s.mustSetPort(port, "with another "+name, func(p *attrs.PortInfo) { put(p, get(p)^1) })
	if err != nil {
		return err
	}
	now, err := s.readPort(port)
	if err != nil {
		return err
	}
	answered := get((*attrs.PortInfo)(set.reply.Data()))
	if answered != get(set.sent) || get(now) != get(set.sent) {
		return fail(set.request, fmt.Sprint(name, " ", get(set.sent)), "%d in the reply and %d in the next Get", answered, get(now))
	}
	return nil
}

func checkReadOnlyFields(s *subject) error {
	before, err := s.readPort(s.end)
	if err != nil {
		return err
	}
	set, err := s.mustSetPort(s.end, "with another GUIDCap and RespTimeValue", func(p *attrs.PortInfo) {
		p.SetGUIDCap(p.GUIDCap() ^ 2)
		p.SetRespTimeValue(p.RespTimeValue() ^ 1)
	})
	if err != nil {
		return err
	}
	now, err := s.readPort(s.end)
	if err != nil {
		return err
	}
	if now.GUIDCap() != before.GUIDCap() || now.RespTimeValue() != before.RespTimeValue() {
		expected := fmt.Sprintf("%d and %d, as before", before.GUIDCap(), before.RespTimeValue())
		return fail(set.request, expected, "%d and %d", now.GUIDCap(), now.RespTimeValue())
	}
	return nil
}

// checkRefusedField sends an invalid value, which field must not show afterwards.
func checkRefusedField[Value comparable](s *subject, port *survey.Port, remark string, change func(*attrs.PortInfo), field func(*attrs.PortInfo) Value) error {
	before, err := s.readPort(port)
	if err != nil {
		return err
	}
	set, err := s.setPort(port, remark, change)
	if err != nil {
		return err
	}
	now, err := s.readPort(port)
	if err != nil {
		return err
	}
	if field(now) != field(before) {
		return fail(set.request, fmt.Sprintf("%v, as before", field(before)), "%v", field(now))
	}
	// Nothing has changed, so the rest is a matter of reporting.
	return onlyWarn(judgeRefusal(set.request, set.reply, attrs.StatusInvalidField))
}

func checkInvalidVLs(s *subject) error {
	change := func(p *attrs.PortInfo) { p.SetOperationalVLs(invalidVLs) }
	return checkRefusedField(s, s.linkPort(), "with OperationalVLs 15", change, (*attrs.PortInfo).OperationalVLs)
}

func checkInvalidLID(s *subject) error {
	change := func(p *attrs.PortInfo) { p.SetLID(attrs.FirstMulticastLID) }
	return checkRefusedField(s, s.end, "with LID 0xc000", change, (*attrs.PortInfo).LID)
}

func checkValidBesideInvalid(s *subject) error {
	port := s.linkPort()
	set, err := s.setPort(port, "with OperationalVLs 15 and another OverrunErrors", func(p *attrs.PortInfo) {
		p.SetOperationalVLs(invalidVLs)
		p.SetOverrunErrors(p.OverrunErrors() ^ 1)
	})
	if err != nil {
		return err
	}
	now, err := s.readPort(port)
	if err != nil {
		return err
	}
	if now.OverrunErrors() != set.sent.OverrunErrors() {
		return warn(set.request, fmt.Sprint("OverrunErrors ", set.sent.OverrunErrors()), "%d", now.OverrunErrors())
	}
	return nil
}
