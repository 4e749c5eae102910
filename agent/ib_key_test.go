package agent_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
)

const (
	rightKey, wrongKey attrs.MKey = 0x1122334455667788, 0xbad
	rightKeyBytes                 = "1122334455667788"
)

// lock sets the right key on a port that has none, or the right one.
func (r *rig) lock(to route, level, leaseSeconds int) {
	r.Helper()
	r.key = rightKey
	reply := r.editPort(0, to, 0, bytesAt{0: rightKeyBytes, 26: fmt.Sprintf("%04x", leaseSeconds), 34: fmt.Sprintf("%02x", level<<6), 44: "0000"})
	r.has(reply, bytesAt{0: rightKeyBytes})
}

func TestKeyDecisionTable(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		for _, to := range []route{toS, toH1} {
			for level, shown := range []string{rightKeyBytes, "0000000000000000", "", ""} {
				r.lock(to, level, 0)
				violations := 0
				for _, r.key = range []attrs.MKey{0, wrongKey} {
					if shown != "" {
						r.has(r.get(to, 0x15, 0), bytesAt{0: shown})
					} else {
						r.dropped(to, get, 0x15, 0)
						r.dropped(to, get, 0x7777, 0) // even an attribute that does not exist
						violations += 2
					}
					r.dropped(to, set, 0x31, 0)
					violations++
				}
				r.key = rightKey
				r.has(r.get(to, 0x15, 0), bytesAt{0: rightKeyBytes, 44: fmt.Sprintf("%04x", violations)})
			}
		}
	})
}

func TestKeyScope(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 0)
		r.lock(toH2, 2, 0)
		r.has(r.get(toS, 0x15, 3), bytesAt{0: "0000000000000000"})

		r.key = wrongKey
		r.dropped(toS, get, 0x15, 3)            // port 0's key guards the whole switch,
		r.dropped(route{1, 4, 1}, get, 0x11, 0) // by whichever port
		r.get(toH1, 0x15, 1)                    // but not what passes through it
		r.dropped(toH1, get, 0x15, 2)           // an adapter's other port has its own

		r.key = rightKey
		r.has(r.get(toH1, 0x15, 1), bytesAt{44: "0000"})
		r.has(r.get(toH1, 0x15, 2), bytesAt{0: rightKeyBytes, 44: "0001"})
		r.lock(toH2, 1, 0)
		r.key = wrongKey
		r.has(r.get(toH1, 0x15, 2), bytesAt{0: "0000000000000000"})
	})
}

func TestLeaseExpiryLetsANewManagerIn(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toH1, 2, 1)
		r.key = wrongKey
		r.dropped(toH1, get, 0x15, 0)
		// Its own attempts do not put the expiry off.
		r.eventually("the lease to expire", func() bool {
			r.bench.Advance(100 * time.Millisecond)
			return r.exchange(r.smp(toH1, get, 0x15, 0, nil)) != nil
		})
		r.has(r.get(toH1, 0x15, 0), bytesAt{0: rightKeyBytes, 26: "0001", 34: "00"})
		r.dropped(toH1, set, 0x31, 0)
	})
}

func TestRightKeyStopsTheLease(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 2)
		r.key = wrongKey
		r.dropped(toS, get, 0x11, 0)
		r.key = rightKey
		r.ask(unsupported, toS, get, 0x7777, 0, nil)
		r.bench.Advance(2100 * time.Millisecond)
		r.key = wrongKey
		r.dropped(toS, get, 0x11, 0)
	})
}

func TestRepressNeedsTheKey(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toH1, 0, 0)
		r.console("Inject H[1] link-integrity")
		r.eventually("a repress with a wrong key to be counted", func() bool {
			trap := r.trap(129, 3)
			r.key = wrongKey
			r.sendRepress(trap)
			r.key = rightKey
			return r.get(toH1, 0x15, 0)[45] != 0
		})
		r.traps = nil
		r.repress(r.trap(129, 3)) // it is still being sent
		r.has(r.trap(0, 3), bytesAt{64 + 4: "0100", 74 + 2: "0001 0000 07 00 0002 00000000 0000000000000bad 00 00"})
	})
}
