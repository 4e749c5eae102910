package madlayer_test

import (
	"bytes"
	"cmp"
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

// The tests here need a manual clock or a wire of their own. What a real kernel
// can show too is in package madcases.

var native = binary.NativeEndian

// Offsets in a MAD.
const (
	baseVersionAt  = 0
	classAt        = 1
	classVersionAt = 2
	methodAt       = 3
	statusAt       = 4
	hopCountAt     = 7
	tidAt          = 8
	lastTIDByteAt  = 15
	rmppAt         = 24
	segmentAt      = 28
	drLIDsAt       = 32
	ouiAt          = 37
	saDataAt       = 56
	firstHopAt     = 129
)

const (
	headerSize = 64
	// The LIDs of the port under test and of its peer.
	ownLID, peerLID = 1, 9
)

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
	fn func()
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

var (
	infiniBand = madlayer.Config{Number: 1}
	omniPath   = madlayer.Config{Number: 1, OmniPath: true}
)

func newWorld(t testing.TB) *world { return &world{TB: t, hosts: map[attrs.LID]*host{}} }

func (w *world) host(lid attrs.LID, config madlayer.Config) *host {
	h := &host{world: w, lid: lid, pkeys: []attrs.PKey{attrs.DefaultPKey}}
	h.Port = madlayer.New(h, config)
	w.hosts[lid] = h
	return h
}

// newHost returns an InfiniBand host that is alone in its world.
func newHost(t testing.TB) *host { return newWorld(t).host(ownLID, infiniBand) }

func (h *host) Send(p *hw.Packet) {
	packet := *p
	packet.MAD = slices.Clone(p.MAD)
	h.wire = append(h.wire, packet)
}

func (h *host) SetSM(on bool)                { h.isSM = on }
func (h *host) Address() (attrs.LID, uint8)  { return h.lid, h.lmc }
func (h *host) PKeys(count int) []attrs.PKey { return h.pkeys[:min(count, len(h.pkeys))] }

func (w *world) After(d time.Duration, fn func()) func() {
	t := &timer{at: w.now + d, fn: fn}
	w.timers = append(w.timers, t)
	return func() { w.stop(t) }
}

func (w *world) stop(t *timer) {
	w.timers = slices.DeleteFunc(w.timers, func(other *timer) bool { return other == t })
}

func (w *world) advance(d time.Duration) {
	end := w.now + d
	for len(w.timers) > 0 {
		next := slices.MinFunc(w.timers, func(a, b *timer) int { return cmp.Compare(a.at, b.at) })
		if next.at > end {
			break
		}
		w.stop(next)
		w.now = next.at
		next.fn()
	}
	w.now = end
}

// sent takes exactly count packets off the wire.
func (w *world) sent(count int) []hw.Packet {
	w.Helper()
	packets := w.wire
	w.wire = nil
	if len(packets) != count {
		w.Fatalf("%d packets were sent, want %d", len(packets), count)
	}
	return packets
}

// sentMAD takes the only packet off the wire.
func (w *world) sentMAD() attrs.MAD {
	w.Helper()
	return w.sent(1)[0].MAD
}

// carry delivers packets until the wire is empty.
func (w *world) carry() { w.carryUnless(func() bool { return false }) }

func (w *world) carryUnless(lost func() bool) {
	for len(w.wire) > 0 {
		p := w.wire[0]
		w.wire = w.wire[1:]
		if receiver := w.hosts[p.DLID]; receiver != nil && !lost() {
			receiver.Deliver(&p)
		}
	}
}

func (h *host) packetFrom(from attrs.LID, m []byte) *hw.Packet {
	return &hw.Packet{MAD: m, SLID: from, DLID: h.lid, PKey: attrs.DefaultPKey}
}

func (h *host) arrive(from attrs.LID, m []byte) bool { return h.Deliver(h.packetFrom(from, m)) }

// agent is the argument of REGISTER_AGENT2.
type agent struct {
	qp      uint32
	class   uint8
	version uint8
	flags   uint32
	methods uint64
	oui     uint32
	rmpp    uint8
}

// Masks of methods. Those of a manager and of an SA are opensm's.
const (
	takesGet       = 1 << attrs.MethodGet
	takesGetAndSet = takesGet | 1<<attrs.MethodSet
	managerMethods = 0xa6
	saMethods      = 0x340006
)

var (
	smpClient = agent{}
	saClient  = agent{qp: 1, class: 3, version: 2, rmpp: 1}
	saServer  = agent{qp: 1, class: 3, version: 2, rmpp: 1, methods: saMethods}
	manager   = agent{class: 0x81, version: 1, methods: managerMethods}
)

const registerAgent2 = 0xc0281b04

func (a agent) bytes() []byte {
	b := make([]byte, 40)
	native.PutUint32(b[4:], a.qp)
	b[8] = a.class
	b[9] = a.version
	native.PutUint32(b[12:], a.flags)
	native.PutUint64(b[16:], a.methods)
	native.PutUint32(b[32:], a.oui)
	b[36] = a.rmpp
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
		h.wantError(f.Ioctl(registerAgent2, a.bytes()), nil)
	}
	return f
}

// header is struct ib_user_mad_hdr.
type header struct {
	agent     uint32
	status    uint32
	timeoutMS uint32
	retries   uint32
	length    uint32
	qp        uint32
	lid       uint16
	pathBits  uint8
	pkeyIndex uint16
}

func parseHeader(b []byte) header {
	return header{
		agent:     native.Uint32(b[0:]),
		status:    native.Uint32(b[4:]),
		length:    native.Uint32(b[16:]),
		qp:        binary.BigEndian.Uint32(b[20:]),
		lid:       binary.BigEndian.Uint16(b[28:]),
		pathBits:  b[31],
		pkeyIndex: native.Uint16(b[56:]),
	}
}

func (f *file) write(h header, mad []byte) error {
	b := make([]byte, headerSize)
	native.PutUint32(b[0:], h.agent)
	native.PutUint32(b[8:], h.timeoutMS)
	native.PutUint32(b[12:], h.retries)
	binary.BigEndian.PutUint32(b[20:], h.qp)
	binary.BigEndian.PutUint16(b[28:], h.lid)
	native.PutUint16(b[56:], h.pkeyIndex)
	return f.Write(append(b, mad...))
}

func (f *file) send(h header, mad []byte) {
	f.Helper()
	f.wantError(f.write(h, mad), nil)
}

func (f *file) read() (header, []byte) {
	f.Helper()
	b, err := f.Read(nil, madlayer.MaxMessage)
	f.wantError(err, nil)
	return parseHeader(b), b[headerSize:]
}

func (f *file) wantNothing() {
	f.Helper()
	if f.Readable() {
		_, mad := f.read()
		f.Fatalf("read %x, want nothing", mad[:attrs.HeaderSize])
	}
}

func (w *world) wantError(got, want error) {
	w.Helper()
	if !errors.Is(got, want) {
		w.Fatalf("error %v, want %v", got, want)
	}
}

// wantBytes wants these hexadecimal bytes at an offset.
func (w *world) wantBytes(b []byte, offset int, text string) {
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
