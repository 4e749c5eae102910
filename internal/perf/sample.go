package perf

import (
	"math"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

//go:generate go run ../../attrs/internal/gen

// sampled lists what a CounterSelect of 1 to 5 samples, as Linux's ib_pma.h has it.
var sampled = at(0).
	add("PortXmitData", 64, hw.XmitData).
	add("PortRcvData", 64, hw.RcvData).
	add("PortXmitPkts", 64, hw.XmitPkts).
	add("PortRcvPkts", 64, hw.RcvPkts).
	add("PortXmitWait", 64, hw.XmitWait).
	fields

// The values of a sample's Status.
const (
	sampleDone    = 0
	sampleWaiting = 1
	sampleRunning = 2
)

// The fixed values of PortSamplesControl and its results.
const (
	sampleCounters = 15
	longestTick    = 0xff         // a tick is (Tick + 1) * 10 bit times of a lane
	width32        = 4            // CounterWidth
	width64        = 2            // the extended result's Width
	masks0to9      = 0o1111111111 // each counter can sample each of the five quantities
	masks10to14    = 0o11111
)

// sample is the node's one sampling mechanism. It reads the ordinary counters
// when the interval starts and when it ends.
type sample struct {
	control SamplesControl // as the manager set it, with the present Status
	port    attrs.PortNum
	starts  time.Duration
	ends    time.Duration
	values  [5]uint64 // the totals at the start, and once done, the results
}

// samplesControl follows qib's pma_set_portsamplescontrol: a Set changes nothing
// while a sample is under way, and its reply shows that one.
func (a *Agent) samplesControl(now time.Duration, end attrs.PortNum, isSet bool, data []byte) error {
	if !a.hasAny(sampled) {
		return errAttribute
	}
	control := (*SamplesControl)(data)
	portSelect := control.PortSelect()
	port, err := a.selectPort(end, portSelect)
	if err != nil {
		return err
	}
	if err := a.advanceSample(now); err != nil {
		return err
	}
	if _, underWay := a.sampleDue(); isSet && !underWay {
		if err := a.startSample(now, port, control); err != nil {
			return err
		}
	}
	clear(data)
	control.SetPortSelect(portSelect)
	control.SetTick(longestTick)
	control.SetCounterWidth(width32)
	control.SetMasks0to9(masks0to9)
	control.SetMasks10to14(masks10to14)
	if a.sample == nil {
		return nil
	}
	set := &a.sample.control
	control.SetOpCode(set.OpCode())
	control.SetStatus(set.Status())
	control.SetStart(set.Start())
	control.SetInterval(set.Interval())
	control.SetTag(set.Tag())
	for i := range sampleCounters {
		control.SetCounterSelect(i, set.CounterSelect(i))
	}
	return nil
}

func (a *Agent) startSample(now time.Duration, port attrs.PortNum, control *SamplesControl) error {
	for i := range sampleCounters {
		quantity := int(control.CounterSelect(i))
		if quantity > len(sampled) || quantity != 0 && !a.has(sampled[quantity-1].counter.Kind) {
			return errCounterSelect
		}
	}
	p, err := a.dev.Port(port)
	if err != nil {
		return err
	}
	tick := (longestTick + 1) * 10 * float64(time.Second) / laneRate(p.SpeedActive)
	starts := now + time.Duration(float64(control.Start())*tick)
	if a.sample == nil {
		a.sample = &sample{}
	}
	*a.sample = sample{
		control: *control,
		port:    port,
		starts:  starts,
		ends:    starts + time.Duration(float64(control.Interval())*tick),
	}
	a.sample.control.SetStatus(sampleWaiting)
	return a.advanceSample(now)
}

// sampleDue returns when the sample next starts or ends, if one is under way.
func (a *Agent) sampleDue() (time.Duration, bool) {
	if a.sample == nil {
		return 0, false
	}
	if a.sample.control.Status() == sampleWaiting {
		return a.sample.starts, true
	}
	return a.sample.ends, a.sample.control.Status() == sampleRunning
}

// advanceSample starts or ends the sample if it is time. If the counters cannot
// be read, the sample is dropped with its tag, so that no manager takes its result.
func (a *Agent) advanceSample(now time.Duration) error {
	for {
		due, underWay := a.sampleDue()
		if !underWay || now < due {
			return nil
		}
		s := a.sample
		b := a.batchOf(sampled)
		if err := a.read(s.port, b); err != nil {
			*s = sample{}
			return err
		}
		for i := range sampled {
			s.values[i] = subtract(sampled[i].total(b), s.values[i])
		}
		if s.control.Status() == sampleWaiting {
			s.control.SetStatus(sampleRunning)
		} else {
			s.control.SetStatus(sampleDone)
		}
	}
}

// result returns the value of sampling counter i, which is 0 until the sample is done.
func (s *sample) result(i int) uint64 {
	quantity := s.control.CounterSelect(i)
	if quantity == 0 || s.control.Status() != sampleDone {
		return 0
	}
	return s.values[quantity-1]
}

func (a *Agent) samplesResult(now time.Duration, id attrs.ID, data []byte) error {
	if !a.hasAny(sampled) {
		return errAttribute
	}
	if err := a.advanceSample(now); err != nil {
		return err
	}
	var s sample
	if a.sample != nil {
		s = *a.sample
	}
	clear(data)
	if id == idPortSamplesResultExtended {
		result := (*SamplesResultExtended)(data)
		result.SetTag(s.control.Tag())
		result.SetStatus(s.control.Status())
		result.SetWidth(width64)
		for i := range sampleCounters {
			result.SetCounter(i, s.result(i))
		}
		return nil
	}
	result := (*SamplesResult)(data)
	result.SetTag(s.control.Tag())
	result.SetStatus(s.control.Status())
	for i := range sampleCounters {
		result.SetCounter(i, uint32(min(s.result(i), math.MaxUint32)))
	}
	return nil
}
