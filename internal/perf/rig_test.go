package perf_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/perf"
)

const (
	get = attrs.MethodGet
	set = attrs.MethodSet

	classPortInfo   attrs.ID = 0x01
	samplesControl  attrs.ID = 0x10
	samplesResult   attrs.ID = 0x11
	portCounters    attrs.ID = 0x12
	vlOpPackets     attrs.ID = 0x19
	vlUpdateErrors  attrs.ID = 0x1b
	extended        attrs.ID = 0x1d
	samplesResult64 attrs.ID = 0x1e
	extendedSpeeds  attrs.ID = 0x1f
	xmitDataSL      attrs.ID = 0x36

	portStatus      attrs.ID = 0x40
	clearPortStatus attrs.ID = 0x41
	dataCounters    attrs.ID = 0x42
	errorCounters   attrs.ID = 0x43
	errorInfo       attrs.ID = 0x44
)

// chip is a counting device that can fail.
type chip struct {
	*mem.Device
	*mem.Counters
	readErr  error // of port 1
	clearErr error
}

func (c *chip) ReadCounters(port attrs.PortNum, which []hw.Counter, values []uint64) error {
	if c.readErr != nil && port == 1 {
		return c.readErr
	}
	return c.Counters.ReadCounters(port, which, values)
}

func (c *chip) ClearCounter(port attrs.PortNum, counter hw.Counter) error {
	if c.clearErr != nil {
		return c.clearErr
	}
	return c.Counters.ClearCounter(port, counter)
}

type rig struct {
	testing.TB
	*perf.Agent
	chip   *chip
	info   hw.Info
	now    time.Duration
	packet hw.Packet
}

// everyKind lists all the counters, 64 bits wide.
func everyKind() []hw.CounterInfo {
	var all []hw.CounterInfo
	for kind := range hw.CounterKinds() {
		all = append(all, hw.CounterInfo{Kind: kind, Bits: 64})
	}
	return all
}

func newRig(t testing.TB, info hw.Info, counters ...hw.CounterInfo) *rig {
	r := &rig{TB: t, info: info}
	r.chip = &chip{Device: mem.New(info, 0x100), Counters: mem.NewCounters(hw.CounterSet{Counters: counters})}
	r.packet.MAD = make(attrs.MAD, attrs.MaxMADSize)
	r.restart()
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) restart() {
	var err error
	r.Agent, err = perf.New(r.chip, &r.info)
	r.must(err)
}

func (r *rig) count(port attrs.PortNum, kind hw.CounterKind, n uint64) {
	r.chip.Count(port, hw.Counter{Kind: kind}, n)
}

// run lets time pass, and polls when the agent asks for it.
func (r *rig) run(d time.Duration) {
	end := r.now + d
	for {
		at, ok := r.NextWake()
		if !ok || at > end {
			r.now = end
			return
		}
		r.now = max(r.now, at)
		r.must(r.Poll(r.now))
	}
}

func (r *rig) unhex(text string) []byte {
	r.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	r.must(err)
	return data
}

// answer sends a request of either dialect, and returns the attribute of its reply.
func (r *rig) answer(version uint8, method attrs.Method, id attrs.ID, modifier uint32, data []byte) ([]byte, error) {
	offset, size := 64, attrs.MADSize
	if version == attrs.VersionSTL {
		offset = attrs.HeaderSize
		size = offset + len(data)
	}
	m := r.packet.MAD[:size]
	clear(m)
	m.SetBaseVersion(version)
	m.SetMethod(method)
	m.SetAttributeID(id)
	m.SetModifier(modifier)
	copy(m[offset:], data)
	r.packet.MAD = m
	err := r.Answer(r.now, r.info.FirstPort(), &r.packet)
	return r.packet.MAD[offset:], err
}

func (r *rig) ib(method attrs.Method, id attrs.ID, data string) []byte {
	r.Helper()
	reply, err := r.answer(attrs.VersionIB, method, id, 0, r.unhex(data))
	r.must(err)
	return reply
}

func (r *rig) stl(method attrs.Method, id attrs.ID, ports uint32, data string) []byte {
	r.Helper()
	reply, err := r.answer(attrs.VersionSTL, method, id, ports<<24, r.unhex(data))
	r.must(err)
	return reply
}

// want checks the bytes at an offset.
func (r *rig) want(reply []byte, offset int, text string) {
	r.Helper()
	want := r.unhex(text)
	if !bytes.HasPrefix(reply[offset:], want) {
		r.Errorf("at byte %d the reply has\n%x, want\n%x", offset, reply[offset:min(len(reply), offset+len(want))], want)
	}
}

func (r *rig) wantStatus(err error, want attrs.Status) {
	r.Helper()
	refusal, ok := errors.AsType[*perf.Refusal](err)
	if !ok || refusal.Status != want {
		r.Errorf("got %v, want status %v", err, want)
	}
}

func (r *rig) wantRefusal(method attrs.Method, id attrs.ID, data string, want attrs.Status) {
	r.Helper()
	_, err := r.answer(attrs.VersionIB, method, id, 0, r.unhex(data))
	r.wantStatus(err, want)
}

// xmitData returns port 1's 64-bit count.
func (r *rig) xmitData() uint64 {
	r.Helper()
	return binary.BigEndian.Uint64(r.ib(get, extended, "0001")[8:])
}
