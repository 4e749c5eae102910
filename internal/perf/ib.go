package perf

import (
	"encoding/binary"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The bits of ClassPortInfo's two capability masks.
const (
	capAllPortSelect  = 1 << 8
	capExtended       = 1 << 9
	capExtendedNoIETF = 1 << 10 // without the unicast and multicast counters
	capXmitWait       = 1 << 12
	capRSFEC          = 1 << 14
	capQP1Dropped     = 1 << 15

	cap2ExtendedErrors = 1 << 1
)

// IBDataOffset is where the attribute starts in a MAD of InfiniBand's format.
const IBDataOffset = 64

// Places in an attribute, in bytes.
const (
	portSelectAt          = 1
	counterSelectAt       = 2
	firstCounterAt        = 4
	counterSelect2At      = 18 // in PortCounters
	extendedSelect2At     = 4  // in PortCountersExtended
	speedsCounterSelectAt = 8  // in PortExtendedSpeedsCounters
)

// allPorts is the PortSelect that sums up a switch.
const allPorts = 0xff

func (a *Agent) answerIB(now time.Duration, end attrs.PortNum, m attrs.MAD) error {
	data := m[IBDataOffset:]
	id := m.AttributeID()
	isSet := m.Method() == attrs.MethodSet
	switch {
	case a.info.Has(hw.OmniPath) && !answeredOnOmniPath(id, isSet):
		return errAttribute
	case m.Modifier() != 0: // as qib's pma_get_portcounters
		return errModifier
	case id == attrs.IDClassPortInfo && !isSet:
		a.classPortInfo(data)
		return nil
	case id == idPortSamplesControl:
		return a.samplesControl(now, end, isSet, data)
	case (id == idPortSamplesResult || id == idPortSamplesResultExtended) && !isSet:
		return a.samplesResult(now, id, data)
	}
	return a.counterAttribute(end, id, isSet, data)
}

// answeredOnOmniPath lists the InfiniBand requests that hfi1's process_perf takes.
func answeredOnOmniPath(id attrs.ID, isSet bool) bool {
	return !isSet && (id == attrs.IDClassPortInfo || id == idPortCounters || id == idPortCountersExtended)
}

func (a *Agent) classPortInfo(data []byte) {
	clear(data)
	info := (*attrs.ClassPortInfo)(data)
	info.SetBaseVersion(attrs.VersionIB)
	info.SetClassVersion(attrs.VersionIB)
	info.SetRespTimeValue(responseTime)
	if a.info.Has(hw.OmniPath) {
		info.SetCapabilityMask(capExtended)
		return
	}
	info.SetCapabilityMask(a.capabilities())
	if a.hasAny(extendedErrors) {
		info.SetCapabilityMask2(cap2ExtendedErrors)
	}
}

func (a *Agent) capabilities() uint16 {
	var caps uint16
	if a.info.Type == attrs.Switch {
		caps |= capAllPortSelect
	}
	if a.countsMulticast() {
		caps |= capExtended
	} else if a.hasAny(portCountersExtended) {
		caps |= capExtendedNoIETF
	}
	if a.has(hw.XmitWait) {
		caps |= capXmitWait
	}
	if a.countsReedSolomon() {
		caps |= capRSFEC
	}
	if a.has(hw.QP1Dropped) {
		caps |= capQP1Dropped
	}
	return caps
}

func (a *Agent) hasAny(fields []field) bool {
	for i := range fields {
		if a.describe(fields[i].counter) != nil {
			return true
		}
	}
	return false
}

func (a *Agent) countsMulticast() bool {
	return a.has(hw.MulticastXmitPkts) && a.has(hw.MulticastRcvPkts)
}

func (a *Agent) countsReedSolomon() bool {
	return a.has(hw.RSCorrectableBlocks) || a.has(hw.RSUncorrectableBlocks) ||
		a.has(hw.RSCorrectedSymbols) || a.has(hw.LaneRSCorrectedSymbols)
}

// counterAttribute clears what a Set selects, and gives the selected ports' sums.
func (a *Agent) counterAttribute(end attrs.PortNum, id attrs.ID, isSet bool, data []byte) error {
	first, last, err := a.selectPorts(end, attrs.PortNum(data[portSelectAt]))
	if err != nil {
		return err
	}
	fields, err := a.ibFields(id, last)
	if err != nil {
		return err
	}
	b := a.batchOf(fields)
	if b.size == 0 && id != idPortCounters { // which every agent must have
		return errAttribute
	}
	var selected uint64
	if isSet {
		selected = counterSelect(id, data)
	}
	var sums [maxBatch]uint64
	for port := first; port <= last; port++ {
		if err := a.readAndClear(port, fields, b, selected); err != nil {
			return err
		}
		for i := range fields {
			sums[i] = add(sums[i], a.value(port, &fields[i], b))
		}
	}
	clear(data[firstCounterAt:])
	for i := range fields {
		fields[i].put(data, sums[i])
	}
	return nil
}

// selectPorts returns the range of ports that a PortSelect names.
func (a *Agent) selectPorts(end, portSelect attrs.PortNum) (first, last attrs.PortNum, err error) {
	if portSelect == allPorts && a.info.Type == attrs.Switch && !a.info.Has(hw.OmniPath) {
		return 0, a.info.NumPorts, nil
	}
	port, err := a.selectPort(end, portSelect)
	return port, port, err
}

// ibFields returns the fields of an attribute on a port, or none if it is unknown.
func (a *Agent) ibFields(id attrs.ID, port attrs.PortNum) ([]field, error) {
	switch {
	case a.info.Has(hw.OmniPath) && id == idPortCounters:
		return stlPortCounters, nil
	case a.info.Has(hw.OmniPath):
		return stlPortCountersExtended, nil
	case id == idPortCountersExtended && !a.countsMulticast():
		return withoutCasts, nil
	case id == idPortExtendedSpeedsCounters && a.countsReedSolomon():
		p, err := a.dev.Port(port)
		if err != nil {
			return nil, err
		}
		if usesReedSolomon(p.FECActive) {
			return extendedSpeedsRS, nil
		}
	}
	for _, attribute := range ibAttributes {
		if attribute.id == id {
			return attribute.fields, nil
		}
	}
	return nil, nil
}

// usesReedSolomon follows perfquery's is_rsfec_mode_active, which decides how the
// reply is read. It leaves out the low-latency code.
func usesReedSolomon(fecActive uint16) bool {
	const (
		rs528 = 2
		rs544 = 4
	)
	return fecActive == rs528 || fecActive == rs544
}

// counterSelect returns the mask of the counters that a Set clears.
func counterSelect(id attrs.ID, data []byte) uint64 {
	mask := uint64(binary.BigEndian.Uint16(data[counterSelectAt:]))
	switch id {
	case idPortCounters:
		return mask | uint64(data[counterSelect2At])<<select2
	case idPortCountersExtended:
		return mask | uint64(binary.BigEndian.Uint32(data[extendedSelect2At:]))<<select2
	case idPortExtendedSpeedsCounters:
		return binary.BigEndian.Uint64(data[speedsCounterSelectAt:])
	}
	return mask
}
