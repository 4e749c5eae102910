package mkey_test

import (
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/mkey"
)

const (
	right, wrong attrs.MKey = 0xfeed, 0xbad
	lease                   = 10 * time.Second
)

func TestDecisionTable(t *testing.T) {
	const allow, hide, violation = mkey.Allow, mkey.AllowHideKey, mkey.Violation
	for _, tt := range []struct {
		name         string
		key, offered attrs.MKey
		get          [4]mkey.Verdict // by protect level
		others       mkey.Verdict
	}{
		{"no key", 0, wrong, [4]mkey.Verdict{allow, allow, allow, allow}, allow},
		{"the right key", right, right, [4]mkey.Verdict{allow, allow, allow, allow}, allow},
		{"a wrong key", right, wrong, [4]mkey.Verdict{allow, hide, violation, violation}, violation},
		{"a key of 0", right, 0, [4]mkey.Verdict{allow, hide, violation, violation}, violation},
	} {
		for level, get := range tt.get {
			for method, want := range map[attrs.Method]mkey.Verdict{attrs.MethodGet: get, attrs.MethodSet: tt.others, attrs.MethodTrapRepress: tt.others} {
				var g mkey.Guard
				got := g.Check(0, mkey.Lock{Key: tt.key, Protect: uint8(level), Lease: lease}, method, tt.offered)
				_, running := g.Expiry()
				if counted := g.Violations() == 1; got != want || counted != (want == violation) || running != counted {
					t.Errorf("%s, level %d, %v: verdict %d, want %d; counted %v, lease running %v", tt.name, level, method, got, want, counted, running)
				}
			}
		}
	}
}

func TestLease(t *testing.T) {
	var g mkey.Guard
	lock := mkey.Lock{Key: right, Protect: 1, Lease: lease}
	g.Check(time.Second, lock, attrs.MethodSet, wrong)
	g.Check(5*time.Second, lock, attrs.MethodSet, wrong) // does not restart it
	g.Check(6*time.Second, lock, attrs.MethodGet, wrong) // tolerated, and does not stop it
	if g.Expired(11*time.Second-1) || !g.Expired(11*time.Second) {
		t.Error("the lease does not end 10 s after the first violation")
	}
	if g.Check(7*time.Second, lock, attrs.MethodGet, right); g.Expired(time.Hour) {
		t.Error("the right key did not stop the lease")
	}
	lock.Lease = 0
	if g.Check(8*time.Second, lock, attrs.MethodSet, wrong); g.Expired(1000 * time.Hour) {
		t.Error("a lease of 0 expired")
	}
}

func TestCountSaturates(t *testing.T) {
	var g mkey.Guard
	for range 70000 {
		g.Check(0, mkey.Lock{Key: right}, attrs.MethodSet, wrong)
	}
	if g.Violations() != 0xffff {
		t.Errorf("the count is %#x", g.Violations())
	}
	if g.ClearViolations(); g.Violations() != 0 {
		t.Error("the count did not clear")
	}
}
