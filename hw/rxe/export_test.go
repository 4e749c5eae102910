package rxe

// Suspects returns how many datagrams wait for the kernel's verdict.
func (d *Device) Suspects() int { return len(d.qkeySearch.suspects) }
