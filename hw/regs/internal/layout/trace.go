package layout

import (
	"fmt"
	"io"
	"math/bits"
	"time"
)

// maxRemembered bounds the words whose last value a Tracer keeps.
const maxRemembered = 1 << 16

// Tracer writes a line for each access to the chip, with the keys of the map that
// lie there. It leaves out a read that gives what the word last held, or polling
// would drown the rest.
type Tracer struct {
	m        *Map
	out      io.Writer
	showKeys bool
	last     map[uint32]uint64
	line     []byte
}

// NewTracer returns a tracer that, unless showKeys is set, hides the value of any
// word that may hold a key: packet buffers, and all that the map does not name.
func (m *Map) NewTracer(out io.Writer, showKeys bool) *Tracer {
	return &Tracer{m: m, out: out, showKeys: showKeys, last: map[uint32]uint64{}}
}

func (t *Tracer) read(at, size uint32, value uint64) {
	if last, ok := t.last[at]; !ok || last != value {
		t.print("read ", at, size, value)
	}
}

func (t *Tracer) write(at, size uint32, value uint64) { t.print("write", at, size, value) }

// hit is a claim that has some address.
type hit struct {
	*claim
	copies []uint64
	offset uint64
}

func (m *Map) claimsAt(at uint32) []hit {
	var hits []hit
	for _, c := range m.claims {
		copies, offset, found := c.find(uint64(at))
		if found && c.space == 0 {
			hits = append(hits, hit{claim: c, copies: copies, offset: offset})
		}
	}
	return hits
}

func (t *Tracer) print(what string, at, size uint32, value uint64) {
	if len(t.last) == maxRemembered {
		clear(t.last)
	}
	t.last[at] = value

	hits := t.m.claimsAt(at)
	secret := hits == nil
	for _, h := range hits {
		secret = secret || h.secret
	}
	hidden := secret && !t.showKeys
	if hidden && len(hits) == 1 && hits[0].word == nil && hits[0].offset != 0 {
		return // one line stands for a whole buffer
	}

	t.line = time.Now().AppendFormat(t.line[:0], "15:04:05.000000")
	t.line = fmt.Appendf(t.line, " %s %#06x ", what, at)
	if hidden {
		t.line = append(t.line, "(hidden)"...)
	} else {
		t.line = fmt.Appendf(t.line, "%#0*x", 2*size, value)
	}
	for _, h := range hits {
		t.line = h.appendName(append(t.line, ' '))
		if !hidden && h.word != nil && h.role != declaration {
			t.line = fmt.Appendf(t.line, "=%#x", value&h.mask>>bits.TrailingZeros64(h.mask))
		}
	}
	t.line = append(t.line, '\n')
	_, _ = t.out.Write(t.line) // a trace that fails must not stop the chip
}

// appendName appends the key, then its port, index or entry, and last the offset in a row.
func (h hit) appendName(line []byte) []byte {
	line = append(line, h.path...)
	for i, r := range h.repeats {
		if r.isPort {
			line = fmt.Appendf(line, "[port %d]", h.copies[i]+uint64(h.place.first))
		} else {
			line = fmt.Appendf(line, "[%d]", h.copies[i])
		}
	}
	if h.offset != 0 {
		line = fmt.Appendf(line, "+%#x", h.offset)
	}
	return line
}
