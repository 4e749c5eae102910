package tc

import (
	"encoding/binary"
	"net"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"

	"github.com/smad/smad/hw/internal/wake"
)

// Record is the start of a frame that a program handed over, with its tag.
type Record struct {
	Tag   uint32
	Frame []byte
}

// Ring reads one of the rings of tc.h. What its user has no time for stays in
// the kernel, which drops frames when the ring is full.
type Ring struct {
	reader  *ringbuf.Reader
	records chan Record
}

// OpenRing starts reading, and rings the bell when a record is ready.
func OpenRing(m *ebpf.Map, bell wake.Bell) (*Ring, error) {
	reader, err := ringbuf.NewReader(m)
	if err != nil {
		return nil, err
	}
	r := &Ring{reader, make(chan Record, 64)}
	go r.read(bell)
	return r, nil
}

func (r *Ring) read(bell wake.Bell) {
	defer bell.Ring()
	defer close(r.records)
	for {
		sample, err := r.reader.Read()
		if err != nil {
			return
		}
		b := sample.RawSample
		r.records <- Record{Tag: binary.NativeEndian.Uint32(b), Frame: b[8:][:binary.NativeEndian.Uint32(b[4:])]}
		bell.Ring()
	}
}

// Next returns a record if one waits, and net.ErrClosed after Close.
func (r *Ring) Next() (Record, bool, error) {
	select {
	case record, open := <-r.records:
		if !open {
			return Record{}, false, net.ErrClosed
		}
		return record, true, nil
	default:
		return Record{}, false, nil
	}
}

// Close stops reading.
func (r *Ring) Close() error {
	err := r.reader.Close()
	for range r.records { // the goroutine may be waiting for room
	}
	return err
}
