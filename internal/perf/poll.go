package perf

import (
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The bounds of the time between two polls.
const (
	minPollInterval = 10 * time.Millisecond
	maxPollInterval = 10 * time.Second
)

// poller reads the counters that would overflow unseen between two requests.
type poller struct {
	counters []hw.Counter
	interval time.Duration
	due      time.Duration
}

// pollsPerOverflow allows for a counter that sticks, which is cleared only when
// half full, and for a poll that is late.
const pollsPerOverflow = 4

func isNarrow(info hw.CounterInfo) bool { return info.Bits < 64 }

// planPolls gives the agent a poller if the device has narrow counters. The
// quickest to overflow sets its pace.
func (a *Agent) planPolls() {
	if !slices.ContainsFunc(a.counters, isNarrow) {
		return
	}
	linkRate := a.fastestLink()
	a.poller = &poller{}
	seconds := maxPollInterval.Seconds()
	for _, info := range a.counters {
		if isNarrow(info) {
			a.poller.counters = appendCounters(a.poller.counters, &info)
			seconds = min(seconds, float64(info.Largest())/maxRate(&info, linkRate)/pollsPerOverflow)
		}
	}
	a.poller.interval = max(time.Duration(seconds*float64(time.Second)), minPollInterval)
}

// fastestLink returns the most bytes that any port can carry in a second. A port
// that cannot be read counts as 4x NDR.
func (a *Agent) fastestLink() float64 {
	var rate float64
	for n := range a.info.Ports() {
		p, err := a.dev.Port(n)
		if err != nil {
			p = hw.Port{WidthSupported: attrs.Width4x, SpeedSupported: attrs.NDR}
		}
		rate = max(rate, lanes(p.WidthSupported)*laneRate(p.SpeedSupported)/8)
	}
	return rate
}

// maxRate returns the most that a counter gains in a second, on a link that
// carries linkRate bytes in that time.
func maxRate(info *hw.CounterInfo, linkRate float64) float64 {
	const (
		wordSize       = 4
		smallestPacket = 24
		errorRate      = 100
	)
	if info.MaxRate != 0 {
		return float64(info.MaxRate)
	}
	switch info.Kind {
	case hw.XmitData, hw.RcvData, hw.VLXmitData, hw.VLRcvData, hw.SLXmitData, hw.SLRcvData,
		hw.XmitWait, hw.XmitTimeCong, hw.XmitWastedBW, hw.XmitWaitData, hw.RcvBubble,
		hw.VLXmitWait, hw.VLXmitTimeCong, hw.VLXmitWastedBW, hw.VLXmitWaitData, hw.VLRcvBubble:
		return linkRate / wordSize
	case hw.XmitPkts, hw.RcvPkts, hw.MulticastXmitPkts, hw.MulticastRcvPkts, hw.VLXmitPkts, hw.VLRcvPkts,
		hw.XmitFlowPkts, hw.RcvFlowPkts, hw.RcvFECN, hw.RcvBECN, hw.MarkFECN,
		hw.VLRcvFECN, hw.VLRcvBECN, hw.VLMarkFECN, hw.SLRcvFECN, hw.SLRcvBECN:
		return linkRate / smallestPacket
	}
	return errorRate
}

// lanes returns the number of lanes of the widest member of w.
func lanes(w attrs.Width) float64 {
	switch w.Best() {
	case attrs.Width12x:
		return 12
	case attrs.Width8x:
		return 8
	case attrs.Width4x:
		return 4
	case attrs.Width3x:
		return 3
	case attrs.Width2x:
		return 2
	}
	return 1
}

// laneRate returns the signalling rate of the fastest member of s, in bits a
// second. That of no speed is SDR's.
func laneRate(s attrs.Speed) float64 {
	switch s.Best() {
	case attrs.XDR:
		return 212.5e9
	case attrs.NDR:
		return 106.25e9
	case attrs.HDR:
		return 53.125e9
	case attrs.EDR:
		return 25.78125e9
	case attrs.FDR:
		return 14.0625e9
	case attrs.FDR10:
		return 10.3125e9
	case attrs.QDR:
		return 10e9
	case attrs.DDR:
		return 5e9
	}
	return 2.5e9
}

func (a *Agent) pollCounters(now time.Duration) error {
	if a.poller == nil || now < a.poller.due {
		return nil
	}
	a.poller.due = now + a.poller.interval
	return a.readEverywhere(a.poller.counters)
}
