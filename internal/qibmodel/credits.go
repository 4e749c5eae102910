package qibmodel

// The receive buffer is shared out in units of 64 bytes. See set_vls.
const (
	creditsPerPort = 64 * 1024 / 64 / numPorts
	vl15Credits    = 9 // two SMPs
)

var rxMaxCredit = bits{lsb: 0, width: 12}

// credits is how a port's receive buffer is shared among its VLs. The link layer
// takes new values over only when CREDIT_CHANGE is pulsed.
type credits struct {
	data [dataVLs]int
	vl15 int
}

func (p *port) writtenCredits() credits {
	written := credits{vl15: int(rxMaxCredit.of(p.get(rxCreditVL15)))}
	for vl := range written.data {
		written.data[vl] = int(rxMaxCredit.of(p.get(rxCreditVL0 + uint32(vl)*registerSize)))
	}
	return written
}

// suit reports whether each VL in use has room, no other has, and all of it fits.
func (c credits) suit(vls int) bool {
	total := c.vl15
	for vl, units := range c.data {
		isUsed := vl < vls
		if isUsed != (units > 0) {
			return false
		}
		total += units
	}
	return c.vl15 >= vl15Credits && total <= creditsPerPort
}
