package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// service is what traps 64 and 65 last said of an end port's GIDs.
type service struct {
	prefix    attrs.Prefix
	announced bool // the GIDs with that prefix are in service
	stale     bool // a read failed, so Poll must look again
}

// inService reports whether an end port's GIDs can be reached.
func inService(p *hw.Port) bool { return p.State == attrs.Active && p.LID != 0 }

// updateService raises trap 64 or 65 for each GID of end port n that has entered
// or left service. Another prefix replaces them all.
func (a *Agent) updateService(n attrs.PortNum) {
	err := a.announceChanges(n)
	a.end(n).service.stale = err != nil
	if err != nil {
		a.fail(err)
	}
}

func (a *Agent) announceChanges(n attrs.PortNum) error {
	p, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	s := &a.end(n).service
	if s.announced && (!inService(&p) || p.Prefix != s.prefix) {
		if err := a.announceGIDs(n, p.GUID, attrs.TrapGIDOutOfService); err != nil {
			return err
		}
		s.announced = false
	}
	if !s.announced && inService(&p) {
		s.prefix = p.Prefix
		if err := a.announceGIDs(n, p.GUID, attrs.TrapGIDInService); err != nil {
			return err
		}
		s.announced = true
	}
	return nil
}

const guidSize = 8

// announceGIDs raises a trap for the port's own GID and for each alias.
func (a *Agent) announceGIDs(n attrs.PortNum, own attrs.GUID, trap attrs.Trap) error {
	table := hw.Table{Kind: hw.GUIDs, Port: n}
	if a.info.GUIDCap == 1 {
		a.announceGID(n, trap, own)
		return nil
	}
	for number := range a.blocks(table) {
		guids, err := a.peekBlock(block{Table: table, number: uint32(number)})
		if err != nil {
			return err
		}
		if number == 0 {
			binary.BigEndian.PutUint64(guids, uint64(own))
		}
		for i := 0; i < len(guids); i += guidSize {
			a.announceGID(n, trap, attrs.GUID(binary.BigEndian.Uint64(guids[i:])))
		}
	}
	return nil
}

func (a *Agent) announceGID(n attrs.PortNum, trap attrs.Trap, guid attrs.GUID) {
	if guid != 0 {
		a.raise(n, traps.Notice{Trap: trap, GID: a.end(n).service.prefix.GID(guid)})
	}
}
