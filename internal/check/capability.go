package check

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

var capabilityChecks = []check{
	{
		name:    "capability.sl-mapping",
		rule:    "IsSLMappingSupported is set if and only if SLtoVLMappingTable is answered",
		source:  "subn_get_sl_to_vl in Linux's qib; osm_qos.c in opensm",
		applies: isInfiniBand,
		run: func(s *subject) error {
			port := s.linkPort().Number
			request := s.newGet(attrs.IDSLtoVLTable, survey.SLtoVLModifier(s.node, 0, port))
			return s.matchCapability(s.end.CapMask&attrs.CapSLMapping != 0, request)
		},
	},
	{
		name:    "capability.led",
		rule:    "IsLEDInfoSupported is set if and only if LedInfo is answered",
		source:  "ib_types.h in opensm",
		applies: isInfiniBand,
		run: func(s *subject) error {
			return s.matchCapability(s.end.CapMask&attrs.CapLedInfo != 0, s.newGet(attrs.IDLedInfo, 0))
		},
	},
	{
		name:    "capability.notice",
		rule:    "IsNoticeSupported is set if and only if Notice is answered",
		source:  "process_subn in Linux's qib; ib_types.h in opensm",
		applies: isInfiniBand,
		run: func(s *subject) error {
			return s.matchCapability(s.end.CapMask&attrs.CapNotice != 0, s.newGet(attrs.IDNotice, 0))
		},
	},
	{
		name:    "capability.port-info-extended",
		rule:    "IsPortInfoExtendedSupported is set if and only if PortInfoExtended is answered",
		source:  "smpquery.c in rdma-core",
		applies: isInfiniBand,
		run: func(s *subject) error {
			request := s.newGet(attrs.IDPortInfoExtended, uint32(s.linkPort().Number))
			return s.matchCapability(s.end.CapMask2&attrs.Cap2PortInfoExtended != 0, request)
		},
	},
	{
		name:    "capability.hierarchy",
		rule:    "IsHierarchyInfoSupported is set if and only if HierarchyInfo is answered",
		source:  "ib_types.h in opensm",
		applies: isInfiniBand,
		run: func(s *subject) error {
			request := s.newGet(attrs.IDHierarchyInfo, uint32(s.linkPort().Number))
			return s.matchCapability(s.end.CapMask&attrs.CapHierarchyInfo != 0, request)
		},
	},
	{
		name:    "capability.manager",
		rule:    "IsSM is set if and only if SMInfo is answered",
		source:  "process_subn in Linux's qib; pi_rcv_process_endport in opensm",
		applies: isInfiniBand,
		run: func(s *subject) error {
			return s.matchCapability(s.end.CapMask&attrs.CapIsSM != 0, s.newGet(attrs.IDSMInfo, 0))
		},
	},
	{
		name:    "capability.speeds",
		rule:    "CapabilityMask2 announces each of 2x, HDR, NDR and XDR that a port supports",
		source:  "ib_types.h in opensm",
		applies: isInfiniBand,
		run:     checkRateCapabilities,
	},
}

// matchCapability holds a capability bit against its attribute. An attribute that
// is answered without its bit misleads nobody, so that is only a warning.
func (s *subject) matchCapability(isSet bool, request madclient.Request) error {
	if !s.end.Known {
		return errNoPortInfo
	}
	if isSet {
		return s.mustAnswer(request)
	}
	request.Once = true // some agents keep silent about what they lack, which status.attribute reports
	reply, err := s.send(request)
	if err != nil {
		return err
	}
	if reply.Failure() == nil {
		return warn(request, "a refusal, since the capability bit is clear", "status 0")
	}
	return nil
}

func checkRateCapabilities(s *subject) error {
	port := s.linkPort()
	if !s.end.Known || !port.Known {
		return errNoPortInfo
	}
	var needed attrs.CapMask2
	if port.WidthSupported&attrs.Width2x != 0 {
		needed |= attrs.Cap2Width2x
	}
	for speed, bit := range map[attrs.Speed]attrs.CapMask2{attrs.HDR: attrs.Cap2HDR, attrs.NDR: attrs.Cap2NDR, attrs.XDR: attrs.Cap2XDR} {
		if port.SpeedSupported&speed != 0 {
			needed |= bit
		}
	}
	if missing := needed &^ s.end.CapMask2; missing != 0 {
		return warn(s.newPortGet(s.end.Number), "the capability bits "+missing.String(), "%v", s.end.CapMask2)
	}
	return nil
}
