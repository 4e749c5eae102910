package check

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/survey"
)

// Codes that no public source gives a meaning.
const (
	unknownVersion   = 2
	unknownMethod    = attrs.Method(0x20)
	unknownAttribute = attrs.ID(0x0777)
)

var statusChecks = []check{
	{
		name:   "status.version",
		rule:   "an unknown class version is refused",
		source: "process_subn in Linux's qib",
		run: func(s *subject) error {
			request := s.newGet(attrs.IDNodeInfo, 0)
			request.MAD.SetClassVersion(unknownVersion)
			request.Remark = "with class version 2"
			return s.mustRefuse(request, attrs.StatusBadVersion)
		},
	},
	{
		name:   "status.method",
		rule:   "an unknown method is refused",
		source: "process_subn in Linux's qib",
		run: func(s *subject) error {
			request := s.newGet(attrs.IDNodeInfo, 0)
			request.MAD.SetMethod(unknownMethod)
			return s.mustRefuse(request, attrs.StatusUnsupportedMethod)
		},
	},
	{
		name:   "status.attribute",
		rule:   "an unknown attribute is refused",
		source: "process_subn in Linux's qib",
		run: func(s *subject) error {
			return s.mustRefuse(s.newGet(unknownAttribute, 0), attrs.StatusUnsupportedAttribute)
		},
	},
	{
		name:    "status.switch-attribute",
		rule:    "a node that is no switch refuses SwitchInfo",
		source:  "process_subn in Linux's qib; do_switchinfo in ibsim",
		applies: isNotSwitch,
		run: func(s *subject) error {
			return s.mustRefuse(s.newGet(attrs.IDSwitchInfo, 0), attrs.StatusUnsupportedAttribute)
		},
	},
	{
		name:   "status.node-modifier",
		rule:   "NodeInfo with a modifier other than 0 is refused; ibsim answers it",
		source: "subn_get_nodeinfo in Linux's qib",
		run: func(s *subject) error {
			return onlyWarn(s.mustRefuse(s.newGet(attrs.IDNodeInfo, 1), attrs.StatusInvalidField))
		},
	},
	{
		name:    "status.port",
		rule:    "PortInfo of a port past the last is refused",
		source:  "subn_get_portinfo in Linux's qib",
		applies: func(s *subject) bool { return isInfiniBand(s) || isSwitch(s) }, // hfi1 ignores the number
		run: func(s *subject) error {
			return s.mustRefuse(s.newPortGet(s.node.Info.NumPorts+1), attrs.StatusInvalidField)
		},
	},
	{
		name:   "status.pkey-block",
		rule:   "a block past the end of the P_Key table is refused",
		source: "subn_get_pkeytable in Linux's qib; do_pkeytbl in ibsim",
		run: func(s *subject) error {
			past := lastBlock(max(s.node.Info.PartitionCap, 1), survey.PKeysPerBlock) + 1
			return s.mustRefuse(s.newPKeyGet(s.end.Number, past), attrs.StatusInvalidField)
		},
	},
	{
		name:    "status.linear-block",
		rule:    "a block past the end of the linear forwarding table is refused; ibsim answers some",
		source:  "do_linearforwtbl in ibsim",
		applies: isSwitch,
		run:     checkPastLinearTable,
	},
}

func checkPastLinearTable(s *subject) error {
	capacity := s.node.Info.LinearCap
	if err := s.needTable(capacity); err != nil {
		return err
	}
	past := s.oneBlock(lastBlock(capacity, survey.LIDsPerBlock) + 1)
	return onlyWarn(s.mustRefuse(s.newGet(attrs.IDLinearForwardingTable, past), attrs.StatusInvalidField))
}
