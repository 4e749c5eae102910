package directed

import "github.com/smad/smad/attrs"

// Route gives the single steps of an SMP that is InRange, for a loop that takes
// it through many switches. It finds the two paths once, and its methods inline.
// The caller checks that the node is a switch and has the port.
type Route struct {
	// header is no slice, so that a Route fits in registers and needs no bounds checks.
	header      *[attrs.HeaderSize]byte
	initialPath *[64]byte
	returnPath  *[64]byte
}

// Of returns the route of m.
func Of(m attrs.MAD) Route {
	return Route{header: (*[attrs.HeaderSize]byte)(m), initialPath: m.InitialPath(), returnPath: m.ReturnPath()}
}

func (r Route) mad() attrs.MAD { return r.header[:] }

// NextOut returns the port that a request leaves by, or false at the end of its path.
func (r Route) NextOut() (attrs.PortNum, bool) {
	pointer := r.mad().HopPointer()
	if pointer >= r.mad().HopCount() {
		return 0, false
	}
	return attrs.PortNum(r.initialPath[pointer+1]), true
}

// StepOut moves a request one hop on, and notes the port that it arrived by.
func (r Route) StepOut(arrival attrs.PortNum) { stepOut(r.mad(), r.returnPath, arrival) }

func stepOut(m attrs.MAD, returnPath *[64]byte, arrival attrs.PortNum) {
	pointer := m.HopPointer()
	if pointer > 0 {
		returnPath[pointer] = byte(arrival)
	}
	m.SetHopPointer(pointer + 1)
}

// NextBack returns the port that a reply leaves by, or false at the start of its path.
func (r Route) NextBack() (attrs.PortNum, bool) {
	pointer := r.mad().HopPointer()
	if pointer <= 1 {
		return 0, false
	}
	return attrs.PortNum(r.returnPath[pointer-1]), true
}

// StepBack moves a reply one hop back.
func (r Route) StepBack() {
	r.mad().SetHopPointer(r.mad().HopPointer() - 1)
}
