package wake

// Bell is the former name of Signal.
type Bell = Signal

// NewBell is the former name of NewSignal.
func NewBell() Signal { return NewSignal() }

// Ring is the former name of Notify.
func (s Signal) Ring() { s.Notify() }
