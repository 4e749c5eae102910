package madlayer_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
)

var native = binary.NativeEndian

// world is a manual clock, and a wire that holds packets until they are carried.
type world struct {
	testing.TB
	now    time.Duration
	timers []*timer
	hosts  map[attrs.LID]*host
	wire   []hw.Packet
}

type timer struct {
	at time.Duration
	f  func()
}

// host is port 1 of an adapter.
type host struct {
	*world
	*madlayer.Port
	lid   attrs.LID
	lmc   uint8
	pkeys []attrs.PKey
	isSM  bool
}

func newWorld(t testing.TB) *world { return &world{TB: t, hosts: map[attrs.LID]*host{}} }

func (w *world) host(lid attrs.LID, omniPath bool) *host {
	h := &host{world: w, lid: lid, pkeys: []attrs.PKey{0xffff}}
	h.Port = madlayer.New(h, madlayer.Config{Number: 1, OmniPath: omniPath})
	w.hosts[lid] = h
	return h
}

func (h *host) Send(p *hw.Packet)           { c := *p; c.MAD = slices.Clone(p.MAD); h.wire = append(h.wire, c) }
func (h *host) SetSM(on bool)               { h.isSM = on }
func (h *host) Address() (attrs.LID, uint8) { return h.lid, h.lmc }
func (h *host) PKeys() []attrs.PKey         { return h.pkeys }

func (w *world) After(d time.Duration, f func()) func() {
	t := &timer{w.now + d, f}
	w.timers = append(w.timers, t)
	return func() { w.timers = slices.DeleteFunc(w.timers, func(other *timer) bool { return other == t }) }
}

func (w *world) advance(d time.Duration) {
	end := w.now + d
	for len(w.timers) > 0 {
		t := slices.MinFunc(w.timers, func(a, b *timer) int { return int(min(max(a.at-b.at, -1), 1)) })
		if t.at > end {
			break
		}
		w.timers, w.now = slices.DeleteFunc(w.timers, func(other *timer) bool { return other == t }), t.at
		t.f()
	}
	w.now = end
}

// sent takes exactly count packets off the wire.
func (w *world) sent(count int) []hw.Packet {
	w.Helper()
	packets := w.wire
	if w.wire = nil; len(packets) != count {
		w.Fatalf("%d packets were sent, want %d", len(packets), count)
	}
	return packets
}

// carry delivers packets, other than those that lose picks, until the wire is empty.
func (w *world) carry(lose func() bool) {
	for len(w.wire) > 0 {
		p := w.wire[0]
		if w.wire = w.wire[1:]; w.hosts[p.DLID] != nil && (lose == nil || !lose()) {
			w.hosts[p.DLID].Deliver(&p)
		}
	}
}

func (h *host) arrive(from attrs.LID, m []byte) bool {
	return h.Deliver(&hw.Packet{MAD: m, SLID: from, DLID: h.lid, PKey: 0xffff})
}

// agent is the argument of REGISTER_AGENT2.
type agent struct {
	qp, flags, oui       uint32
	class, version, rmpp uint8
	methods              uint64
}

var (
	smpClient = agent{}
	saClient  = agent{qp: 1, class: 3, version: 2, rmpp: 1}
	saServer  = agent{qp: 1, class: 3, version: 2, rmpp: 1, methods: 0x340006}
	manager   = agent{class: 0x81, version: 1, methods: 0xa6}
)

const registerAgent2 = 0xc0281b04

func (a agent) bytes() []byte {
	b := make([]byte, 40)
	native.PutUint32(b[4:], a.qp)
	native.PutUint32(b[12:], a.flags)
	native.PutUint64(b[16:], a.methods)
	native.PutUint32(b[32:], a.oui)
	b[8], b[9], b[36] = a.class, a.version, a.rmpp
	return b
}

type file struct {
	*madlayer.File
	*world
	wakes int
}

func (h *host) open(agents ...agent) *file {
	h.Helper()
	f := &file{world: h.world}
	f.File = h.Open(func() { f.wakes++ })
	for _, a := range agents {
		h.is(f.Ioctl(registerAgent2, a.bytes()), nil)
	}
	return f
}

// to is the header of a write.
type to struct {
	agent, timeoutMS, retries, qp uint32
	lid, pkeyIndex                uint16
}

func (f *file) write(t to, mad []byte) error {
	b := make([]byte, 64)
	native.PutUint32(b[0:], t.agent)
	native.PutUint32(b[8:], t.timeoutMS)
	native.PutUint32(b[12:], t.retries)
	binary.BigEndian.PutUint32(b[20:], t.qp)
	binary.BigEndian.PutUint16(b[28:], t.lid)
	native.PutUint16(b[56:], t.pkeyIndex)
	return f.Write(append(b, mad...))
}

func (f *file) read() (header, mad []byte) {
	f.Helper()
	b, err := f.Read(nil, madlayer.MaxMessage)
	f.is(err, nil)
	return b[:64], b[64:]
}

func (f *file) wantNothing() {
	f.Helper()
	if f.Readable() {
		_, mad := f.read()
		f.Fatalf("read %x, want nothing", mad[:24])
	}
}

func (w *world) is(got, want error) {
	w.Helper()
	if !errors.Is(got, want) {
		w.Fatalf("error %v, want %v", got, want)
	}
}

// has wants these hexadecimal bytes at an offset.
func (w *world) has(b []byte, offset int, text string) {
	w.Helper()
	if want := unhex(text); !bytes.HasPrefix(b[offset:], want) {
		w.Fatalf("byte %d on is %x, want %x", offset, b[offset:min(offset+len(want), len(b))], want)
	}
}

func unhex(text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

// mad returns size bytes that start with these.
func mad(size int, start string) []byte {
	b := make([]byte, size)
	copy(b, unhex(start))
	return b
}

// with returns a copy of m with other bytes at an offset.
func with(m []byte, offset int, text string) []byte {
	m = slices.Clone(m)
	copy(m[offset:], unhex(text))
	return m
}
