package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// endPortAsks is what a Set(PortInfo) asks of an end port beyond storing values.
// A violation count that is written as 0 is cleared, as in subn_set_portinfo in qib.
type endPortAsks struct {
	clearMKeyViolations bool
	clearPKeyViolations bool
	clearQKeyViolations bool
	reregister          bool
}

// finishEndPort does what a Set asks of the end port, which it found in state before.
func (a *Agent) finishEndPort(r *request, before *hw.Port, asks endPortAsks) error {
	end := a.end(r.end)
	if asks.clearMKeyViolations {
		end.guard.ClearViolations()
	}
	if asks.clearPKeyViolations {
		end.dropped.badPKeys = 0
	}
	if asks.clearQKeyViolations {
		end.dropped.badQKeys = 0
	}
	if asks.clearPKeyViolations && before.PKeyViolations != 0 {
		if err := a.command(r, r.end, hw.ClearPKeyViolations, "P_KeyViolations"); err != nil {
			return err
		}
	}
	if asks.clearQKeyViolations && before.QKeyViolations != 0 {
		if err := a.command(r, r.end, hw.ClearQKeyViolations, "Q_KeyViolations"); err != nil {
			return err
		}
	}
	if !asks.reregister {
		return nil
	}
	r.reregistered = true
	return a.command(r, r.end, hw.Reregister, "ClientReregister")
}

// command gives port n the command that a field of a Set asks for. It must not change the port's state.
func (a *Agent) command(r *request, n attrs.PortNum, c hw.Command, field string) error {
	return r.noteField(a.dev.Control(n, c), field)
}

// violations returns the P_Key and Q_Key violations of end port n, whose state is p.
func (a *Agent) violations(n attrs.PortNum, p *hw.Port) (pkeys, qkeys uint16) {
	dropped := &a.end(n).dropped
	return addViolations(p.PKeyViolations, dropped.badPKeys), addViolations(p.QKeyViolations, dropped.badQKeys)
}

// usableLMC returns the LMC that end port n takes from a Set. A base port 0 has one LID.
func (a *Agent) usableLMC(n attrs.PortNum, asked uint8) uint8 {
	if !a.info.HasLink(n) {
		return 0
	}
	return asked
}
