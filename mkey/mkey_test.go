package mkey_test

import (
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/mkey"
)

const (
	right attrs.MKey = 0xfeed
	wrong attrs.MKey = 0xbad
	lease            = 10 * time.Second
)

func TestDecisionTable(t *testing.T) {
	open := [4]mkey.Verdict{mkey.Allow, mkey.Allow, mkey.Allow, mkey.Allow}
	guarded := [4]mkey.Verdict{mkey.Allow, mkey.AllowHideKey, mkey.Violation, mkey.Violation}
	for _, tt := range []struct {
		name         string
		key, offered attrs.MKey
		get          [4]mkey.Verdict // by protect level
		others       mkey.Verdict
	}{
		{name: "no key", key: 0, offered: wrong, get: open, others: mkey.Allow},
		{name: "the right key", key: right, offered: right, get: open, others: mkey.Allow},
		{name: "a wrong key", key: right, offered: wrong, get: guarded, others: mkey.Violation},
		{name: "a key of 0", key: right, offered: 0, get: guarded, others: mkey.Violation},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for level, get := range tt.get {
				lock := mkey.Lock{Key: tt.key, Protect: uint8(level), Lease: lease}
				wantVerdict(t, lock, attrs.MethodGet, tt.offered, get)
				wantVerdict(t, lock, attrs.MethodSet, tt.offered, tt.others)
				wantVerdict(t, lock, attrs.MethodTrapRepress, tt.offered, tt.others)
			}
		})
	}
}

// wantVerdict also wants a violation, and nothing else, to count and to start the lease.
func wantVerdict(t *testing.T, lock mkey.Lock, method attrs.Method, offered attrs.MKey, want mkey.Verdict) {
	t.Helper()
	var g mkey.Guard
	got := g.Check(0, lock, method, offered)
	_, running := g.Expiry()
	counted := g.Violations() == 1
	if got != want || counted != (want == mkey.Violation) || running != counted {
		t.Errorf("level %d, %v: verdict %d, want %d; counted %v, lease running %v", lock.Protect, method, got, want, counted, running)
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
	g.Check(7*time.Second, lock, attrs.MethodGet, right)
	if g.Expired(time.Hour) {
		t.Error("the right key did not stop the lease")
	}
	lock.Lease = 0
	g.Check(8*time.Second, lock, attrs.MethodSet, wrong)
	if g.Expired(1000 * time.Hour) {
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
	g.ClearViolations()
	if g.Violations() != 0 {
		t.Error("the count did not clear")
	}
}

func TestAnExpiredLeaseCountsAsLevel0(t *testing.T) {
	var g mkey.Guard
	lock := mkey.Lock{Key: right, Protect: 2, Lease: lease}
	g.Check(0, lock, attrs.MethodGet, wrong)
	if got := g.Check(lease, lock, attrs.MethodGet, wrong); got != mkey.Allow {
		t.Errorf("the verdict is %d", got)
	}
	lock.Lease = 0 // another key has come, which never expires
	if got := g.Check(lease, lock, attrs.MethodGet, wrong); got != mkey.Violation {
		t.Errorf("with no lease, the verdict is %d", got)
	}
}
