package tc

import (
	"encoding/binary"
	"net"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/smad/smad/internal/closers"
)

// The layout of struct record in tc.h.
const (
	tagOffset    = 0
	lengthOffset = 4
	frameOffset  = 8
	frameSize    = 352
)

// readAhead is how many records leave the kernel before they are asked for.
const readAhead = 64

// Record is the start of a frame that a program handed over, with its tag.
type Record struct {
	Tag    uint32
	length uint32
	frame  [frameSize]byte
}

// Frame returns the bytes that were handed over.
func (r *Record) Frame() []byte { return r.frame[:r.length] }

// Ring reads one of the rings of tc.h. What its user has no time for stays in
// the kernel, which drops frames when the ring is full.
type Ring struct {
	reader  *ringbuf.Reader
	records chan Record
}

func openRing(m *ebpf.Map, ready func()) (*Ring, error) {
	reader, err := ringbuf.NewReader(m)
	if err != nil {
		return nil, err
	}
	r := &Ring{reader: reader, records: make(chan Record, readAhead)}
	go r.read(ready)
	return r, nil
}

func (r *Ring) read(ready func()) {
	defer ready()
	defer close(r.records)
	var sample ringbuf.Record
	for {
		if err := r.reader.ReadInto(&sample); err != nil {
			return
		}
		raw := sample.RawSample
		r.records <- Record{
			Tag:    binary.NativeEndian.Uint32(raw[tagOffset:]),
			length: binary.NativeEndian.Uint32(raw[lengthOffset:]),
			frame:  [frameSize]byte(raw[frameOffset:]),
		}
		ready()
	}
}

// Next fills in a record if one waits. After Close it returns net.ErrClosed.
func (r *Ring) Next(record *Record) (bool, error) {
	select {
	case next, open := <-r.records:
		if !open {
			return false, net.ErrClosed
		}
		*record = next
		return true, nil
	default:
		return false, nil
	}
}

// Close stops reading.
func (r *Ring) Close() error {
	err := r.reader.Close()
	for range r.records {
		// Make room, since the goroutine may be waiting for some.
	}
	return err
}

// Rings is all the rings of tc.h.
type Rings struct {
	SMPs    *Ring
	General *Ring // MADs for QP 1
	BadKeys *Ring
}

// OpenRings starts reading a program's rings, and adds them to a list. It calls
// ready, from other goroutines, when one has something new to return.
func OpenRings(smps, general, badKeys *ebpf.Map, ready func(), opened *closers.List) (Rings, error) {
	var rings []*Ring
	for _, m := range []*ebpf.Map{smps, general, badKeys} {
		ring, err := openRing(m, ready)
		if err != nil {
			return Rings{}, err
		}
		opened.Add(ring)
		rings = append(rings, ring)
	}
	return Rings{SMPs: rings[0], General: rings[1], BadKeys: rings[2]}, nil
}
