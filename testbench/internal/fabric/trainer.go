package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Trainer is a Wire whose far end takes part in link training. On any other
// wire, carrier stands for a partner like the near port.
type Trainer interface {
	// Partner returns the far port's Phys, WidthEnabled and SpeedEnabled.
	Partner() hw.Port
	// LinkUp and LinkDown tell the far end what became of the link.
	LinkUp(attrs.Width, attrs.Speed)
	LinkDown()
}

func (p *Port) trainer() (Trainer, bool) {
	t, ok := p.wire().(Trainer)
	return t, ok
}

// ReceiveDamaged counts a packet that came in on p's wire, and was no sound datagram.
func (p *Port) ReceiveDamaged() { p.count(hw.LocalPhysicalErrors) }
