package check

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
)

const mkeySource = "check_mkey in Linux's qib"

var mkeyChecks = []check{
	{
		name:   "mkey.enforced",
		rule:   "a Set with a wrong M_Key is dropped, and changes nothing",
		source: mkeySource,
		run:    checkKeyIsEnforced,
	},
	{
		name:   "mkey.level-0",
		rule:   "at level 0, a Get with a wrong M_Key is answered, and shows the key",
		source: mkeySource,
		run:    func(s *subject) error { return s.checkGetIsAnswered(0, s.writer.testKey) },
	},
	{
		name:   "mkey.level-1",
		rule:   "at level 1, a Get with a wrong M_Key is answered, and the key reads 0",
		source: "subn_get_portinfo in Linux's qib",
		run:    func(s *subject) error { return s.checkGetIsAnswered(1, 0) },
	},
	{
		name:   "mkey.level-2",
		rule:   "at level 2, a Get with a wrong M_Key is dropped",
		source: mkeySource,
		run:    func(s *subject) error { return s.checkGetIsDropped(2) },
	},
	{
		name:   "mkey.level-3",
		rule:   "at level 3, a Get with a wrong M_Key is dropped",
		source: mkeySource,
		run:    func(s *subject) error { return s.checkGetIsDropped(3) },
	},
	{
		name:   "mkey.counter",
		rule:   "M_KeyViolations counts each violation",
		source: mkeySource,
		run:    checkViolationCounter,
	},
	{
		name:   "mkey.lease-expires",
		rule:   "a violation starts the lease, at whose end the level falls to 0",
		source: mkeySource,
		run:    checkLeaseExpires,
	},
	{
		name:   "mkey.lease-stops",
		rule:   "the right M_Key stops the lease",
		source: mkeySource,
		run:    checkLeaseStops,
	},
}

// A locked port always has a lease, so even one whose journal is lost gives its key
// away in the end.
const (
	longLease  = 60 * time.Second
	shortLease = time.Second
)

// lock is how a check guards the target.
type lock struct {
	level uint8
	lease time.Duration
	// trapsHere sends the traps to the client. Otherwise they go nowhere, and so wake no manager.
	trapsHere bool
}

// trySetKey gives the target the test key, and returns its PortInfo after that.
func (s *subject) trySetKey(l lock) (*attrs.PortInfo, error) {
	w := s.writer
	_, err := s.mustSetPort(s.end, fmt.Sprint("with a new M_Key at level ", l.level), func(p *attrs.PortInfo) {
		p.SetMKey(w.testKey)
		p.SetMKeyProtectBits(l.level)
		p.SetMKeyLeasePeriod(uint16(l.lease / time.Second))
		switch {
		case l.trapsHere:
			p.SetMasterSMLID(s.fabric.Local.LID)
			p.SetSubnetTimeOut(trapTimeout)
		case p.MasterSMLID() != 0:
			p.SetMasterSMLID(p.LID())
		}
		w.key = w.testKey // from here on it may be in force, whatever the reply
	})
	if err != nil {
		return nil, err
	}
	return s.readPort(s.end)
}

// setKey is trySetKey for a check that makes no sense unless that works.
func (s *subject) setKey(l lock) (*attrs.PortInfo, error) {
	now, err := s.trySetKey(l)
	if err == nil && now.MKey() != s.writer.testKey {
		return nil, skip("the port does not keep an M_Key")
	}
	return now, err
}

// withWrongKey gives a request a key that is one bit off.
func (s *subject) withWrongKey(request madclient.Request) madclient.Request {
	request.MAD.SetMKey(s.writer.testKey ^ 1)
	request.Remark = "with a wrong M_Key"
	request.Once = true
	return request
}

// newViolation returns a Set that would change nothing, with a wrong key.
func (s *subject) newViolation() (madclient.Request, error) {
	request, err := s.prepare(portEdit(s.end, ""))
	if err != nil {
		return request, err
	}
	return s.withWrongKey(request), nil
}

// isDropped reports whether a request goes unanswered. It waits for no time-out,
// during which a manager would find the port locked. Instead a second request takes
// the same way and is answered, and that cannot overtake the first.
func (s *subject) isDropped(request, follower madclient.Request) (bool, error) {
	replies, cancel := s.client.Start(request)
	defer cancel()
	if err := s.mustAnswer(follower, follower); err != nil {
		return false, err
	}
	select {
	case reply := <-replies:
		return reply.Err != nil, nil
	default:
		return true, nil
	}
}

// newKeyedGet and newUnkeyedGet ask for the end port's PortInfo.
func (s *subject) newKeyedGet() madclient.Request { return s.withKey(s.newPortGet(s.end.Number)) }

func (s *subject) newUnkeyedGet() madclient.Request {
	request := s.withWrongKey(s.newPortGet(s.end.Number))
	request.Once = false
	return request
}

func checkKeyIsEnforced(s *subject) error {
	before, err := s.trySetKey(lock{level: 0, lease: longLease})
	if err != nil {
		return err
	}
	request, err := s.newViolation()
	if err != nil {
		return err
	}
	(*attrs.PortInfo)(request.Data()).SetMKeyLeasePeriod(before.MKeyLeasePeriod() + 1)
	dropped, err := s.isDropped(request, s.newKeyedGet())
	if err != nil {
		return err
	}
	if !dropped {
		return fail(request, "no reply", "a reply: M_Key is not enforced")
	}
	now, err := s.readPort(s.end)
	if err != nil {
		return err
	}
	if now.MKeyLeasePeriod() != before.MKeyLeasePeriod() {
		return fail(request, "no change", "a new M_KeyLeasePeriod: M_Key is not enforced")
	}
	return nil
}

func (s *subject) checkGetIsAnswered(level uint8, shown attrs.MKey) error {
	if _, err := s.setKey(lock{level: level, lease: longLease}); err != nil {
		return err
	}
	request := s.newUnkeyedGet()
	data, err := s.read(request)
	if err != nil {
		return err
	}
	switch key := (*attrs.PortInfo)(data).MKey(); {
	case key == shown:
		return nil
	case shown == 0:
		return fail(request, "an M_Key field of 0", "a key")
	}
	return fail(request, "the port's key in the M_Key field", "another value")
}

func (s *subject) checkGetIsDropped(level uint8) error {
	if _, err := s.setKey(lock{level: level, lease: longLease}); err != nil {
		return err
	}
	request := s.withWrongKey(s.newGet(attrs.IDNodeDescription, 0))
	dropped, err := s.isDropped(request, s.newKeyedGet())
	if err == nil && !dropped {
		return fail(request, "no reply", "a reply")
	}
	return err
}

// violate sends one Set with a wrong key, and returns once the target has seen it.
func (s *subject) violate(follower madclient.Request) (madclient.Request, error) {
	request, err := s.newViolation()
	if err != nil {
		return request, err
	}
	_, err = s.isDropped(request, follower)
	return request, err
}

func checkViolationCounter(s *subject) error {
	const stuck = 0xffff
	before, err := s.setKey(lock{level: 1, lease: longLease})
	if err != nil {
		return err
	}
	if before.MKeyViolations() == stuck {
		return skip("M_KeyViolations is at its limit")
	}
	request, err := s.violate(s.newKeyedGet())
	if err != nil {
		return err
	}
	now, err := s.readPort(s.end)
	if err != nil {
		return err
	}
	want := before.MKeyViolations() + 1
	mayBeMore := s.writer.manager != nil // which does not know the test key
	if now.MKeyViolations() < want || (now.MKeyViolations() > want && !mayBeMore) {
		return fail(request, fmt.Sprint("M_KeyViolations ", want), "%d", now.MKeyViolations())
	}
	return nil
}

// level reads the protection level with a wrong key, which at levels 0 and 1
// neither starts nor stops the lease.
func (s *subject) level() (uint8, error) {
	data, err := s.read(s.newUnkeyedGet())
	if err != nil {
		return 0, err
	}
	return (*attrs.PortInfo)(data).MKeyProtectBits(), nil
}

func checkLeaseExpires(s *subject) error {
	const patience = shortLease + 3*time.Second
	if _, err := s.setKey(lock{level: 1, lease: shortLease}); err != nil {
		return err
	}
	start := time.Now()
	request, err := s.violate(s.newUnkeyedGet())
	if err != nil {
		return err
	}
	expired, err := poll(s.ctx, patience, func() (bool, error) {
		level, err := s.level()
		return level == 0, err
	})
	if err != nil {
		return err
	}
	elapsed := time.Since(start).Round(time.Millisecond)
	expected := fmt.Sprint("level 0 after ", shortLease)
	if !expired {
		return fail(request, expected, "level 1 after %v", elapsed)
	}
	if elapsed < shortLease/2 {
		return fail(request, expected, "level 0 after %v", elapsed)
	}
	return nil
}

func checkLeaseStops(s *subject) error {
	const watched = shortLease * 3 / 2
	if _, err := s.setKey(lock{level: 1, lease: shortLease}); err != nil {
		return err
	}
	start := time.Now()
	if _, err := s.violate(s.newKeyedGet()); err != nil {
		return err
	}
	if time.Since(start) >= shortLease {
		return skip("the replies were too slow to stop a lease of 1 s")
	}
	if err := pause(s.ctx, watched); err != nil {
		return err
	}
	level, err := s.level()
	if err != nil {
		return err
	}
	if level != 1 {
		request := s.newKeyedGet()
		request.Remark = "with the right M_Key, after a violation"
		return fail(request, fmt.Sprint("level 1 after ", watched), "level %d", level)
	}
	return nil
}
