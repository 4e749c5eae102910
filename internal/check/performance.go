package check

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

var performanceChecks = []check{
	{
		name:   "performance.class",
		rule:   "the performance agent answers ClassPortInfo with the dialect's versions",
		source: "pma_get_classportinfo in Linux's qib, pma_get_opa_classportinfo in hfi1",
		run:    checkPerformanceClass,
	},
	{
		name:   "performance.counters",
		rule:   "the performance agent gives the counters of the port that was named",
		source: "pma_get_portcounters in Linux's qib, pma_get_opa_portstatus in hfi1",
		run:    checkCounters,
	},
	{
		name:    "performance.port",
		rule:    "the counters of a port past the last are refused",
		source:  "pma_get_portcounters in Linux's qib",
		applies: isInfiniBand,
		run:     checkCountersPastLastPort,
	},
	{
		name:    "performance.extended",
		rule:    "PortCountersExtended is answered if ClassPortInfo announces it",
		source:  "perfquery.c in rdma-core",
		applies: isInfiniBand,
		run: func(s *subject) error {
			const either = survey.CapExtendedWidth | survey.CapExtendedWidthNoIETF
			return s.checkAnnounced(either, survey.IDPortCountersExtended, s.linkPort().Number)
		},
	},
	{
		name:    "performance.all-ports",
		rule:    "the sum over all ports is answered if ClassPortInfo announces it",
		source:  "perfquery.c in rdma-core",
		applies: isInfiniBand,
		run: func(s *subject) error {
			const allPorts = 0xff
			return s.checkAnnounced(survey.CapAllPortSelect, survey.IDPortCounters, allPorts)
		},
	},
}

func checkPerformanceClass(s *subject) error {
	if err := s.needLID(); err != nil {
		return err
	}
	request := s.client.GetPerformance(s.end.LID, attrs.IDClassPortInfo, 0)
	reply, err := s.send(request)
	if err != nil {
		return err
	}
	if reply.Err != nil && !s.isLocalPortFullMember() {
		return skip("the local port is no full member of the default partition")
	}
	if failure := reply.Failure(); failure != nil {
		return fail(request, "an answer with status 0", "%v", failure)
	}
	info := (*attrs.ClassPortInfo)(reply.Data())
	s.performanceClass = info
	version := request.MAD.BaseVersion()
	if info.BaseVersion() != version || info.ClassVersion() != version {
		expected := fmt.Sprintf("BaseVersion and ClassVersion %#x", version)
		return fail(request, expected, "%#x and %#x", info.BaseVersion(), info.ClassVersion())
	}
	return nil
}

// isLocalPortFullMember reports whether every port would take our packets on QP 1.
func (s *subject) isLocalPortFullMember() bool {
	reply := s.client.Do(s.ctx, s.client.Get(nil, attrs.IDPKeyTable, s.oneBlock(0)))
	if reply.Failure() != nil {
		return true
	}
	block := (*attrs.PKeyTable)(reply.Data())
	for i := range survey.PKeysPerBlock {
		if block.PKey(i) == attrs.DefaultPKey {
			return true
		}
	}
	return false
}

func (s *subject) needPerformanceAgent() error {
	if err := s.needLID(); err != nil {
		return err
	}
	if s.performanceClass == nil {
		return skip("the performance agent did not give its ClassPortInfo")
	}
	return nil
}

// newCountersGet returns a request for a port's counters, and the byte that names the port.
func (s *subject) newCountersGet(port attrs.PortNum) (request madclient.Request, portAt int) {
	if isInfiniBand(s) {
		return survey.GetCounters(s.client, s.end.LID, survey.IDPortCounters, port), survey.PortSelectAt
	}
	const portStatus = 0x0040
	request = s.client.GetPerformance(s.end.LID, portStatus, survey.OnePort)
	request.Data()[0] = byte(port)
	return request, 0
}

func checkCounters(s *subject) error {
	if err := s.needPerformanceAgent(); err != nil {
		return err
	}
	port := s.linkPort().Number
	request, portAt := s.newCountersGet(port)
	counters, err := s.read(request)
	if err != nil {
		return err
	}
	if attrs.PortNum(counters[portAt]) != port {
		return fail(request, fmt.Sprint("the counters of port ", port), "those of port %d", counters[portAt])
	}
	return nil
}

func checkCountersPastLastPort(s *subject) error {
	if err := s.needPerformanceAgent(); err != nil {
		return err
	}
	past := s.node.Info.NumPorts + 1
	if past == attrs.NoRoute { // which means all ports here
		return notApplicable
	}
	request, _ := s.newCountersGet(past)
	request.Remark = fmt.Sprint("for port ", past)
	return s.mustRefuse(request, attrs.StatusInvalidField)
}

func (s *subject) checkAnnounced(capability uint16, id attrs.ID, port attrs.PortNum) error {
	if err := s.needPerformanceAgent(); err != nil {
		return err
	}
	if s.performanceClass.CapabilityMask()&capability == 0 {
		return notApplicable
	}
	request := survey.GetCounters(s.client, s.end.LID, id, port)
	request.Remark = fmt.Sprint("for port ", port)
	return s.mustAnswer(request)
}
