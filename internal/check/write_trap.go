package check

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
)

var trapChecks = []check{
	{
		name:   "trap.sent",
		rule:   "an M_Key violation sends trap 256 to MasterSMLID, naming the port and the request",
		source: "qib_bad_mkey in Linux's qib",
		run:    checkTrapIsSent,
	},
	{
		name:   "trap.resent",
		rule:   "a trap is sent again under its TID until it is repressed; qib sends it once",
		source: "hfi1_handle_trap_timer in Linux's hfi1",
		run:    checkTrapIsResent,
	},
	{
		name:   "trap.repressed",
		rule:   "a TrapRepress ends the resending",
		source: "subn_handle_opa_trap_repress in Linux's hfi1",
		run:    checkRepress,
	},
	{
		name:   "trap.repress-needs-key",
		rule:   "a TrapRepress with a wrong M_Key represses nothing",
		source: mkeySource,
		run:    checkRepressNeedsKey,
	},
}

const (
	// trapTimeout is the SubnetTimeOut of these checks, and trapInterval what it means.
	trapTimeout  = 13
	trapInterval = 4096 * time.Nanosecond << trapTimeout

	// trapPatience covers an agent that paces by its old SubnetTimeOut once more,
	// and has other traps waiting.
	trapPatience = 5 * time.Second
)

// trapWatch is a trap that a check has provoked.
type trapWatch struct {
	*subject
	arrivals  <-chan madclient.Arrival
	violation madclient.Request
	first     madclient.Arrival
}

// provokeTrap has the target send trap 256 to the client, and waits for it.
func (s *subject) provokeTrap() (*trapWatch, error) {
	if s.end.CapMask&attrs.CapTrap == 0 {
		return nil, skip("the port does not announce traps")
	}
	if err := s.needLID(); err != nil {
		return nil, err
	}
	if s.end.SMLID == 0 {
		return nil, skip("the port has no MasterSMLID, and giving it one could not be undone")
	}
	arrivals, err := s.client.Traps()
	if err != nil {
		return nil, skip("a subnet manager on the local port takes its traps")
	}
	if _, err := s.setKey(lock{level: 1, lease: longLease, trapsHere: true}); err != nil {
		return nil, err
	}
	w := &trapWatch{subject: s, arrivals: arrivals}
	if err := w.repressOlderTraps(); err != nil {
		return nil, err
	}
	w.violation, err = s.violate(s.newKeyedGet())
	if err != nil {
		return nil, err
	}
	arrived, err := w.await(trapPatience, func(trap madclient.Arrival) bool {
		details := (*attrs.BadMKeyDetails)((*attrs.Notice)(trap.MAD.Data()).Details())
		if details.Method() != attrs.MethodSet || details.AttributeID() != attrs.IDPortInfo {
			_ = s.client.Repress(trap, s.writer.testKey) // an older one, which a slow agent has sent late
			return false
		}
		w.first = trap
		return true
	})
	if err == nil && !arrived {
		return nil, fail(w.violation, "a trap 256 that names Set(PortInfo)", "none in %v", trapPatience)
	}
	return w, err
}

// await reports whether the target sends a trap 256 that wanted accepts.
func (w *trapWatch) await(patience time.Duration, wanted func(madclient.Arrival) bool) (bool, error) {
	deadline := time.After(patience)
	for {
		select {
		case <-w.ctx.Done():
			return false, w.ctx.Err()
		case <-deadline:
			return false, nil
		case trap := <-w.arrivals:
			isBadMKey := (*attrs.Notice)(trap.MAD.Data()).Trap() == attrs.TrapBadMKey
			if isBadMKey && w.end.OwnsLID(trap.From) && wanted(trap) {
				return true, nil
			}
		}
	}
}

// repressOlderTraps clears away those of the earlier checks, until the target is quiet.
func (w *trapWatch) repressOlderTraps() error {
	const (
		quiet = 6 * trapInterval
		most  = 50 // for an agent that takes no repress
	)
	for range most {
		var older madclient.Arrival
		arrived, err := w.await(quiet, func(trap madclient.Arrival) bool {
			older = trap
			return true
		})
		if err != nil || !arrived {
			return err
		}
		if err := w.client.Repress(older, w.writer.testKey); err != nil {
			return err
		}
	}
	return nil
}

func (w *trapWatch) comesAgain(patience time.Duration) (bool, error) {
	// A kernel puts its own number into the upper half.
	return w.await(patience, func(trap madclient.Arrival) bool { return uint32(trap.MAD.TID()) == uint32(w.first.MAD.TID()) })
}

// repress answers the trap, and lets any copy that is already on its way pass.
func (w *trapWatch) repress(key attrs.MKey) error {
	if err := w.client.Repress(w.first, key); err != nil {
		return err
	}
	// This takes the same way as the repress, so that has arrived when this is answered.
	if err := w.mustAnswer(w.withKey(w.client.GetByLID(w.end.LID, attrs.IDNodeInfo, 0))); err != nil {
		return err
	}
	_, err := w.await(2*trapInterval, func(madclient.Arrival) bool { return false })
	return err
}

func checkTrapIsSent(s *subject) error {
	w, err := s.provokeTrap()
	if err != nil {
		return err
	}
	if err := w.repress(s.writer.testKey); err != nil {
		return err
	}
	notice := (*attrs.Notice)(w.first.MAD.Data())
	switch {
	case !notice.IsGeneric() || notice.Type() != attrs.NoticeSecurity:
		return fail(w.violation, "a generic notice of the type Security", "the type %v, generic: %v", notice.Type(), notice.IsGeneric())
	case notice.IssuerLID() != s.end.LID:
		return fail(w.violation, fmt.Sprint("the IssuerLID ", s.end.LID), "%d", notice.IssuerLID())
	}
	return nil
}

// provokeResentTrap is provokeTrap for an agent that must have been seen to resend.
func (s *subject) provokeResentTrap() (w *trapWatch, isResent bool, err error) {
	w, err = s.provokeTrap()
	if err != nil {
		return nil, false, err
	}
	isResent, err = w.comesAgain(trapPatience)
	return w, isResent, err
}

func checkTrapIsResent(s *subject) error {
	w, isResent, err := s.provokeResentTrap()
	if err != nil {
		return err
	}
	if !isResent {
		return warn(w.violation, "trap 256 again, under the same TID", "none in %v", trapPatience)
	}
	return w.repress(s.writer.testKey)
}

var errNoResend = skip("the agent does not resend traps")

func checkRepress(s *subject) error {
	const watched = 15 * trapInterval
	w, isResent, err := s.provokeResentTrap()
	if err != nil {
		return err
	}
	if !isResent {
		return errNoResend
	}
	if err := w.repress(s.writer.testKey); err != nil {
		return err
	}
	isResent, err = w.comesAgain(watched)
	if isResent {
		return fail(described("TrapRepress(Notice) with the trap's TID"), "no more of that trap", "another")
	}
	return err
}

func checkRepressNeedsKey(s *subject) error {
	w, isResent, err := s.provokeResentTrap()
	if err != nil {
		return err
	}
	if !isResent {
		return errNoResend
	}
	if err := w.repress(s.writer.testKey ^ 1); err != nil {
		return err
	}
	isResent, err = w.comesAgain(trapPatience)
	if err != nil {
		return err
	}
	if !isResent {
		return fail(described("TrapRepress(Notice) with a wrong M_Key"), "the trap again", "none in %v", trapPatience)
	}
	return w.repressOlderTraps()
}
