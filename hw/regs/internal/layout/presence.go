package layout

import "math"

// Presence is what shows that the chip is there, and whether it has been reset.
// A map has at most one of Session, Running and WasReset.
type Presence struct {
	ID     Field
	Expect uint64 // what ID reads while the chip is there

	Session  Field // scratch bits that are 0 at power-on
	Running  Field // a bit that is 0 at power-on
	WasReset Latch // a bit that is 1 at power-on
}

// sessionBits is the least size of Session.
const sessionBits = 32

func (m *Map) readPresence(s section) {
	r := m.reader(s)
	r.require("ID", "expect")
	p := &m.Chip
	p.Expect = uint64(r.number("expect", 1, math.MaxUint32))
	p.ID = r.plainField("ID", use{role: status})
	if p.ID.Exists() && (p.Expect == 0 || p.Expect >= p.ID.Largest()) {
		r.failAt(join(r.path, "expect"), "must fit in ID, and be neither 0 nor all ones, as an absent chip reads")
	}
	p.Session = r.plainField("Session", use{role: setting, chipWrites: true})
	if p.Session.Exists() && p.Session.width < sessionBits {
		r.failAt(join(r.path, "Session"), "must have %d bits", sessionBits)
	}
	p.Running = r.flag("Running", use{role: setting, chipWrites: true})
	if wasReset := r.table("WasReset"); wasReset.exists() {
		p.WasReset = r.latch(wasReset, 1)
		wasReset.finish()
	}
	if len(p.Indicators()) > 1 {
		r.fail("tells a reset by one of Session, Running and WasReset, not by several")
	}
	r.finish()
}

// plainField takes a key that is a number without codes.
func (r reader) plainField(key string, u use) Field {
	s := r.table(key)
	if !s.exists() {
		return Field{}
	}
	f := r.field(s, 32, u)
	s.finish()
	return f
}

// Indicators returns the keys by which the map tells a reset.
func (p *Presence) Indicators() []string {
	var names []string
	if p.Session.Exists() {
		names = append(names, "Session")
	}
	if p.Running.Exists() {
		names = append(names, "Running")
	}
	if p.WasReset.Exists() {
		names = append(names, "WasReset")
	}
	return names
}

// Mark is what a driver leaves in a chip that it has served. It is 0 at power-on.
type Mark uint32

// Served is the Mark of a chip without a Session.
const Served Mark = 1

// Mark reads the chip's mark. A chip that cannot tell a reset is always Served.
func (p *Presence) Mark(io *IO) Mark {
	switch {
	case p.Session.Exists():
		return Mark(p.Session.Load(io, Copy{}))
	case p.Running.Exists() && !p.Running.IsSet(io, 0), p.WasReset.IsSet(io, 0):
		return 0
	}
	return Served
}

// SetMark writes a mark that is not 0.
func (p *Presence) SetMark(io *IO, mark Mark) {
	io.Session = uint32(mark)
	p.Session.Store(io, Copy{}, uint64(mark))
	p.Running.Set(io, 0, true)
	p.WasReset.Take(io, 0)
}
