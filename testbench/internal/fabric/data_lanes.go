package fabric

// DataLanes returns how many data VLs the port has in operation.
func (p *Port) DataLanes() uint8 {
	if p.isOmniPath() {
		return p.linkSettings().OperationalVL()
	}
	return uint8(dataLanes(p.State().OperationalVLs))
}
