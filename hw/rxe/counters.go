package rxe

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/sysfs"
)

// Counters is how many packets for QP 0 were dropped, by cause.
type Counters struct {
	Malformed    uint64 // short, not a MAD for smad, or with a wrong ICRC
	WrongAddress uint64 // for another IP address or LID
	WrongPeer    uint64 // not from one of Config.Peers
	Overrun      uint64 // an SMP found too many waiting for the agent
}

// Counters reads the counters. Any goroutine may call it.
func (d *Device) Counters() (Counters, error) {
	tally, err := d.tally()
	return Counters{
		Malformed:    d.malformed.Load() + tally.Malformed,
		WrongAddress: d.wrongAddress.Load(),
		WrongPeer:    d.wrongPeer.Load(),
		Overrun:      tally.SmpOverrun,
	}, err
}

// tally adds up what the program has counted on each CPU.
func (d *Device) tally() (bpfTally, error) {
	var perCPU []bpfTally
	err := d.objects.Tally.Lookup(uint32(0), &perCPU)
	var sum bpfTally
	for _, t := range perCPU {
		sum.Malformed += t.Malformed
		sum.SmpOverrun += t.SmpOverrun
		sum.GeneralOverrun += t.GeneralOverrun
	}
	return sum, err
}

// kernelCounters names the files under hw_counters that a manager has a field
// for. See rxe_counter_descs in Linux; rxe counts no bytes.
var kernelCounters = map[hw.CounterKind]string{
	hw.XmitPkts:     "sent_pkts",
	hw.RcvPkts:      "rcvd_pkts",
	hw.XmitDiscards: "send_err",
	hw.LinkDowned:   "link_downed",
}

// kernelCount follows one of them across devices, each of which counts from 0.
type kernelCount struct {
	earlier uint64 // by devices that have gone
	last    uint64 // by this one
}

// CounterSet implements hw.Counting.
func (d *Device) CounterSet() hw.CounterSet {
	kinds := slices.Sorted(maps.Keys(kernelCounters))
	kinds = append(kinds, hw.VL15Dropped, hw.QP1Dropped)
	var set hw.CounterSet
	for _, kind := range kinds {
		set.Counters = append(set.Counters, hw.CounterInfo{Kind: kind, Bits: 64})
	}
	return set
}

// ReadCounters implements hw.Counting.
func (d *Device) ReadCounters(_ attrs.PortNum, which []hw.Counter, values []uint64) error {
	tally, err := d.tally()
	if err != nil {
		return err
	}
	for i, counter := range which {
		switch counter.Kind {
		case hw.VL15Dropped:
			values[i] = tally.SmpOverrun
		case hw.QP1Dropped:
			values[i] = tally.GeneralOverrun
		default:
			values[i], err = d.readKernelCounter(counter.Kind)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Device) readKernelCounter(kind hw.CounterKind) (uint64, error) {
	dir := sysfs.Dir(filepath.Join(sysfs.Class, d.config.Device))
	now, err := dir.HardwareCounter(port, kernelCounters[kind])
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a device that is gone reads 0
		return 0, err
	}
	count := d.kernelCounts[kind]
	if now < count.last {
		count.earlier += count.last
	}
	count.last = now
	d.kernelCounts[kind] = count
	return count.earlier + now, nil
}

// ClearCounter implements hw.Counting. No counter here sticks.
func (d *Device) ClearCounter(attrs.PortNum, hw.Counter) error { return hw.ErrUnsupported }
