package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// inService reports whether an end port's GIDs can be reached.
func inService(p *hw.Port) bool { return p.State == attrs.Active && p.LID != 0 }

// updateService raises trap 64 or 65 if port n has entered or left service.
func (a *Agent) updateService(n attrs.PortNum, p *hw.Port) error {
	if n != a.info.EndPort(n) || a.end(n).inService == inService(p) {
		return nil
	}
	a.end(n).inService = inService(p)
	if inService(p) {
		return a.announceGIDs(n, p, attrs.TrapGIDInService)
	}
	return a.announceGIDs(n, p, attrs.TrapGIDOutOfService)
}

// reconfigured follows up new settings of port n: another prefix replaces
// every GID, and a first LID can put the port in service.
func (a *Agent) reconfigured(n attrs.PortNum, before, after *hw.Port) error {
	if before.Prefix != after.Prefix && a.end(n).inService {
		if err := a.announceGIDs(n, before, attrs.TrapGIDOutOfService); err != nil {
			return err
		}
		a.end(n).inService = false
	}
	return a.updateService(n, after)
}

// announceGIDs raises a trap for the port's own GID and for each alias.
func (a *Agent) announceGIDs(n attrs.PortNum, p *hw.Port, trap attrs.Trap) error {
	table := hw.Table{Kind: hw.GUIDs, Port: n}
	guids := make([]byte, max(a.info.TableSize(table), 8))
	if len(guids) > 8 {
		if err := a.dev.ReadTable(table, 0, guids); err != nil {
			return err
		}
	}
	binary.BigEndian.PutUint64(guids, uint64(p.GUID))
	for i := 0; i < len(guids); i += 8 {
		if err := a.announceGID(n, p, trap, attrs.GUID(binary.BigEndian.Uint64(guids[i:]))); err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) announceGID(n attrs.PortNum, p *hw.Port, trap attrs.Trap, guid attrs.GUID) error {
	if guid == 0 {
		return nil
	}
	return a.raise(n, traps.Notice{Trap: trap, GID: p.Prefix.GID(guid)})
}
