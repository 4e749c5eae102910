package perf

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// The statuses of this class on Omni-Path.
var (
	errTooLarge  = &Refusal{Status: 0x0100, Field: "PortSelectMask"}
	errPortCount = &Refusal{Status: 0x0200, Field: "AttributeModifier"}
)

// Sizes in bytes.
const (
	stlClassPortInfoSize = 80
	portHeaderSize       = 8  // the port's number, before its counters
	errorRecordsSize     = 64 // in ErrorInfo
)

// selector is how most requests start, and their replies too.
type selector [40]byte

func (s *selector) ports() *stl.PortMask { return (*stl.PortMask)(s[:]) }

// mask selects VLs, or the counters to clear.
func (s *selector) mask() uint32 { return binary.BigEndian.Uint32(s[32:]) }

// resolutions says in what steps two counters enter the summary of errors.
func (s *selector) resolutions() uint8 { return s[39] }

// answerSTL leaves only the header in a reply that has an error status.
func (a *Agent) answerSTL(end attrs.PortNum, p *hw.Packet) error {
	var request selector
	copy(request[:], p.MAD[attrs.HeaderSize:])
	p.MAD = p.MAD[:attrs.HeaderSize]
	err := a.dispatchSTL(end, p, &request)
	if err != nil {
		p.MAD = p.MAD[:attrs.HeaderSize]
	}
	return err
}

func (a *Agent) dispatchSTL(end attrs.PortNum, p *hw.Packet, request *selector) error {
	id := p.MAD.AttributeID()
	isSet := p.MAD.Method() == attrs.MethodSet
	switch {
	case id == attrs.IDClassPortInfo && !isSet:
		info := (*attrs.ClassPortInfo)(grow(p, stlClassPortInfoSize)) // it starts as InfiniBand's does
		info.SetBaseVersion(attrs.VersionSTL)
		info.SetClassVersion(attrs.VersionSTL)
		info.SetRespTimeValue(responseTime)
		return nil
	case id == idPortStatus && !isSet:
		return a.portStatus(end, p, request)
	case id == idClearPortStatus && isSet:
		return a.clearPortStatus(end, p, request)
	case id == idDataPortCounters && !isSet, id == idErrorPortCounters && !isSet, id == idErrorInfo:
		return a.manyPorts(end, p, request)
	}
	return errAttribute
}

// grow adds zeroed bytes to a reply, and returns them.
func grow(p *hw.Packet, size int) []byte {
	start := len(p.MAD)
	p.MAD = slices.Grow(p.MAD, size)[:start+size]
	clear(p.MAD[start:])
	return p.MAD[start:]
}

func fits(size int) bool { return attrs.HeaderSize+size <= attrs.MaxMADSize }

// fill writes a run of a port's counters into zeroed data.
func (a *Agent) fill(data []byte, port attrs.PortNum, run []field) error {
	b := a.batchOf(run)
	if err := a.read(port, b); err != nil {
		return err
	}
	for i := range run {
		run[i].put(data, a.value(port, &run[i], b))
	}
	return nil
}

// appendVLs adds a run for each VL of a mask to the reply.
func (a *Agent) appendVLs(p *hw.Packet, port attrs.PortNum, vls uint32, run []field) error {
	var room [vlRunSize / counterSize]field
	for vl := range bits.Len32(vls) {
		if vls>>vl&1 == 0 {
			continue
		}
		if err := a.fill(grow(p, len(run)*counterSize), port, forVL(room[:0], run, vl)); err != nil {
			return err
		}
	}
	return nil
}

// linkQuality returns the best grade for any link that is up: no device tells more.
func (a *Agent) linkQuality(port attrs.PortNum) (uint8, error) {
	const excellent = 5
	p, err := a.dev.Port(port)
	if err != nil || p.State == attrs.Down {
		return 0, err
	}
	return excellent, nil
}

func (a *Agent) portStatus(end attrs.PortNum, p *hw.Packet, request *selector) error {
	const (
		vlMaskAt      = 4
		linkQualityAt = 81 // in the run of errors
	)
	vls := binary.BigEndian.Uint32(request[vlMaskAt:])
	port, err := a.selectPort(end, attrs.PortNum(request[0]))
	if err != nil {
		return err
	}
	if !fits(portHeaderSize + dataRunSize + errorRunSize + bits.OnesCount32(vls)*vlRunSize) {
		return errTooLarge
	}
	header := grow(p, portHeaderSize)
	header[0] = byte(port)
	binary.BigEndian.PutUint32(header[vlMaskAt:], vls)
	if err := a.fill(grow(p, dataRunSize), port, dataRun); err != nil {
		return err
	}
	errorCounters := grow(p, errorRunSize)
	if err := a.fill(errorCounters, port, errorRun); err != nil {
		return err
	}
	errorCounters[linkQualityAt], err = a.linkQuality(port)
	if err != nil {
		return err
	}
	return a.appendVLs(p, port, vls, vlRun)
}

// selectedPorts appends the ports of a request's mask to room.
func (a *Agent) selectedPorts(room []attrs.PortNum, end attrs.PortNum, request *selector) ([]attrs.PortNum, error) {
	for number := range 8 * len(stl.PortMask{}) {
		if !request.ports().Has(attrs.PortNum(number)) {
			continue
		}
		port, err := a.selectPort(end, attrs.PortNum(number))
		if err != nil {
			return nil, err
		}
		room = append(room, port)
	}
	if len(room) == 0 {
		return nil, errPortSelect
	}
	return room, nil
}

// clearPortStatus follows hfi1's pma_set_opa_portstatus, which clears every VL's
// counters with the port's.
func (a *Agent) clearPortStatus(end attrs.PortNum, p *hw.Packet, request *selector) error {
	var room [hw.MaxPorts + 1]attrs.PortNum
	ports, err := a.selectedPorts(room[:0], end, request)
	if err != nil {
		return err
	}
	selected := uint64(bits.Reverse32(request.mask()))
	for _, port := range ports {
		if err := a.clearPort(port, selected); err != nil {
			return err
		}
	}
	copy(grow(p, len(request)), request[:])
	return nil
}

func (a *Agent) clearPort(port attrs.PortNum, selected uint64) error {
	if err := a.readAndClear(port, dataRun, a.batchOf(dataRun), selected); err != nil {
		return err
	}
	if err := a.readAndClear(port, errorRun, a.batchOf(errorRun), selected); err != nil {
		return err
	}
	var room [vlRunSize / counterSize]field
	for vl := range maxVLs {
		run := forVL(room[:0], vlRun, vl)
		if err := a.readAndClear(port, run, a.batchOf(run), selected); err != nil {
			return err
		}
	}
	return nil
}

// manyPorts answers the attributes that have a part for each selected port.
func (a *Agent) manyPorts(end attrs.PortNum, p *hw.Packet, request *selector) error {
	var room [hw.MaxPorts + 1]attrs.PortNum
	ports, err := a.selectedPorts(room[:0], end, request)
	if err != nil {
		return err
	}
	if len(ports) != int(p.MAD.Modifier()>>24) {
		return errPortCount
	}
	id := p.MAD.AttributeID()
	if !fits(len(request) + len(ports)*portPartSize(id, bits.OnesCount32(request.mask()))) {
		return errTooLarge
	}
	copy(grow(p, len(request)), request[:])
	for _, port := range ports {
		switch id {
		case idDataPortCounters:
			err = a.appendDataCounters(p, port, request)
		case idErrorPortCounters:
			err = a.appendErrorCounters(p, port, request)
		default: // no device records its errors one by one, so every record is empty
			grow(p, portHeaderSize+errorRecordsSize)[0] = byte(port)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func portPartSize(id attrs.ID, vls int) int {
	switch id {
	case idDataPortCounters:
		return portHeaderSize + dataRunSize + counterSize + vls*(vlRunSize-counterSize)
	case idErrorPortCounters:
		return portHeaderSize + errorRunSize + vls*counterSize
	}
	return portHeaderSize + errorRecordsSize
}

func (a *Agent) appendDataCounters(p *hw.Packet, port attrs.PortNum, request *selector) error {
	quality, err := a.linkQuality(port)
	if err != nil {
		return err
	}
	header := grow(p, portHeaderSize)
	header[0] = byte(port)
	header[portHeaderSize-1] = quality
	if err := a.fill(grow(p, dataRunSize), port, dataRun); err != nil {
		return err
	}
	summary, err := a.errorSummary(port, request.resolutions())
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint64(grow(p, counterSize), summary)
	return a.appendVLs(p, port, request.mask(), vlRun[:len(vlRun)-1])
}

func (a *Agent) appendErrorCounters(p *hw.Packet, port attrs.PortNum, request *selector) error {
	grow(p, portHeaderSize)[0] = byte(port)
	if err := a.fill(grow(p, errorRunSize), port, errorRun); err != nil {
		return err
	}
	return a.appendVLs(p, port, request.mask(), errorVLRun)
}

// errorSummary adds up a port's errors, so that a manager need only ask for them
// when the sum changes. It follows hfi1's get_error_counter_summary.
func (a *Agent) errorSummary(port attrs.PortNum, resolutions uint8) (uint64, error) {
	const (
		integrityShift = 8 // added to a resolution other than 0
		recoveryShift  = 2
	)
	integrity := resolutions >> 4
	recovery := resolutions & 0xf
	b := a.batchOf(errorRun)
	if err := a.read(port, b); err != nil {
		return 0, err
	}
	var sum uint64
	for i := range errorRun {
		f := &errorRun[i]
		value := a.value(port, f, b)
		if f.counter.Kind == hw.LocalLinkIntegrityErrors && integrity != 0 {
			value >>= integrity + integrityShift
		}
		if f.counter.Kind == hw.LinkErrorRecovery && recovery != 0 {
			value >>= recovery + recoveryShift
		}
		sum = add(sum, value)
	}
	return sum, nil
}
