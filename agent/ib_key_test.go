package agent_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
)

// lock sets the right key on a port that has none, or the right one.
func (r *rig) lock(to route, level, leaseSeconds int) {
	r.Helper()
	r.key = rightKey
	reply := r.editPort(success, to, 0, bytesAt{atMKey: rightKeyBytes, atLease: fmt.Sprintf("%04x", leaseSeconds), atProtect: fmt.Sprintf("%02x", level<<6), atMKeyViolations: "0000"})
	r.has(reply, bytesAt{atMKey: rightKeyBytes})
}

func TestKeyDecisionTable(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		for _, to := range []route{toS, toH1} {
			for level, shown := range []string{rightKeyBytes, hiddenKey, "", ""} {
				r.lock(to, level, 0)
				violations := 0
				for _, key := range []attrs.MKey{0, wrongKey} {
					r.key = key
					if shown != "" {
						r.has(r.get(to, portInfo, 0), bytesAt{atMKey: shown})
					} else {
						r.dropped(to, get, portInfo, 0)
						r.dropped(to, get, noSuchAttribute, 0) // even an attribute that does not exist
						violations += 2
					}
					r.dropped(to, set, ledInfo, 0)
					violations++
				}
				r.key = rightKey
				r.has(r.get(to, portInfo, 0), bytesAt{atMKey: rightKeyBytes, atMKeyViolations: fmt.Sprintf("%04x", violations)})
			}
		}
	})
}

func TestKeyScope(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 0)
		r.lock(toH2, 2, 0)
		r.has(r.get(toS, portInfo, 3), bytesAt{atMKey: hiddenKey})

		r.key = wrongKey
		r.dropped(toS, get, portInfo, 3)            // port 0's key guards the whole switch,
		r.dropped(route{1, 4, 1}, get, nodeInfo, 0) // by whichever port
		r.get(toH1, portInfo, 1)                    // but not what passes through it
		r.dropped(toH1, get, portInfo, 2)           // an adapter's other port has its own

		r.key = rightKey
		r.has(r.get(toH1, portInfo, 1), bytesAt{atMKeyViolations: "0000"})
		r.has(r.get(toH1, portInfo, 2), bytesAt{atMKey: rightKeyBytes, atMKeyViolations: "0001"})
		r.lock(toH2, 1, 0)
		r.key = wrongKey
		r.has(r.get(toH1, portInfo, 2), bytesAt{atMKey: hiddenKey})
	})
}

func TestLeaseExpiryLetsANewManagerIn(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toH1, 2, 1)
		r.key = wrongKey
		r.dropped(toH1, get, portInfo, 0)
		// Its own attempts do not put the expiry off.
		r.eventually("the lease to expire", func() bool {
			r.bench.Advance(100 * time.Millisecond)
			return r.exchange(r.smp(toH1, get, portInfo, 0, nil)) != nil
		})
		r.has(r.get(toH1, portInfo, 0), bytesAt{atMKey: rightKeyBytes, atLease: "0001", atProtect: "00"})
		r.dropped(toH1, set, ledInfo, 0)
	})
}

func TestRightKeyStopsTheLease(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 2)
		r.key = wrongKey
		r.dropped(toS, get, nodeInfo, 0)
		r.key = rightKey
		r.ask(unsupported, toS, get, noSuchAttribute, 0, nil)
		r.bench.Advance(2100 * time.Millisecond)
		r.key = wrongKey
		r.dropped(toS, get, nodeInfo, 0)
	})
}

func TestRepressNeedsTheKey(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toH1, 0, 0)
		r.console("Inject H[1] link-integrity")
		r.eventually("a repress with a wrong key to be counted", func() bool {
			trap := r.trap(trapLinkIntegrity, lidH1)
			r.key = wrongKey
			r.sendRepress(trap)
			r.key = rightKey
			return r.get(toH1, portInfo, 0)[atMKeyViolations+1] != 0
		})
		r.traps = nil
		r.repress(r.trap(trapLinkIntegrity, lidH1)) // it is still being sent
		r.has(r.trap(trapBadMKey, lidH1), bytesAt{atData + atTrapNumber: "0100", atData + atDetails + 2: "0001 0000 07 00 0002 00000000 0000000000000bad 00 00"})
	})
}
