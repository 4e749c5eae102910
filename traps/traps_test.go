package traps_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/traps"
)

const interval = time.Second

func TestInterval(t *testing.T) {
	for timeout, want := range map[uint8]time.Duration{0: 20 * time.Millisecond, 18: 1073741824, 31: 4096 << 31} {
		if got := traps.Interval(timeout); got != want {
			t.Errorf("Interval(%d) = %v, want %v", timeout, got, want)
		}
	}
}

func TestUrgentFirstAndEqualsInTurn(t *testing.T) {
	var q traps.Queue
	for _, trap := range []attrs.Trap{144, 64, 256, 129, 128, 129} {
		q.Add(traps.Notice{Trap: trap})
	}
	const ignored = 3 // the manager misses the first few
	var order []attrs.Trap
	var tids []uint32
	for now := interval; q.Len() > 0; now += interval {
		n, tid, _ := q.Next(now, interval)
		if _, _, early := q.Next(now+interval-1, interval); early {
			t.Fatal("two traps in one interval")
		}
		order = append(order, n.Trap)
		tids = append(tids, tid)
		if len(order) > ignored {
			q.Repress(tid)
		}
	}
	// The fourth turn and the eighth go to the trap that has waited longest.
	if want := []attrs.Trap{129, 128, 129, 144, 128, 129, 256, 64}; !slices.Equal(order, want) {
		t.Errorf("sent %v, want %v", order, want)
	}
	if want := []uint32{1, 2, 1, 3, 2, 1, 4, 5}; !slices.Equal(tids, want) {
		t.Errorf("TIDs %v, want %v", tids, want)
	}
}

func TestRepress(t *testing.T) {
	var q traps.Queue
	link := traps.Notice{Trap: attrs.TrapLinkState}
	q.Add(link)
	if _, ok := q.Repress(0); ok {
		t.Error("a trap that was never sent was repressed")
	}
	_, first, _ := q.Next(0, interval)
	if _, ok := q.Repress(first + 1); ok {
		t.Error("a wrong TID repressed it")
	}
	q.Add(link) // the manager's sweep may miss this one
	q.Repress(first)
	_, next, ok := q.Next(interval, interval)
	q.Repress(next)
	if !ok || next == first || q.Len() != 0 {
		t.Errorf("the repeat: sent %v with TID %d after %d, and %d left", ok, next, first, q.Len())
	}
}

const securityTraps, roomForEach = 4, 8

func randomSecurityNotice(r *rand.Rand) traps.Notice {
	return traps.Notice{
		Trap: attrs.TrapBadMKey + attrs.Trap(r.IntN(securityTraps)),
		SMP:  traps.BadSMP{MKey: attrs.MKey(r.Uint64())},
	}
}

func TestFloodIsBoundedAndTrap128GoesNext(t *testing.T) {
	for seed := range uint64(20) {
		var q traps.Queue
		var now time.Duration
		r := rand.New(rand.NewPCG(seed, 0))
		for range 2000 {
			q.Add(randomSecurityNotice(r))
			now += time.Duration(r.IntN(100)) * time.Millisecond
			_, tid, sent := q.Next(now, interval)
			if sent && r.IntN(2) == 0 {
				q.Repress(tid)
			}
		}
		if q.Len() > securityTraps*roomForEach {
			t.Fatalf("seed %d: %d traps wait", seed, q.Len())
		}
		q.Add(traps.Notice{Trap: attrs.TrapLinkState})
		if n, _, _ := q.Next(now+interval, interval); n.Trap != attrs.TrapLinkState {
			t.Fatalf("seed %d: trap %d went first", seed, n.Trap)
		}
	}
}

// However the manager and a stranger behave, a trap waits at most four turns for
// each that was queued before it, and for itself.
func TestNoTrapWaitsForEver(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		var q traps.Queue
		if seed%2 == 0 {
			q.Add(traps.Notice{Trap: attrs.TrapLinkState}) // never repressed
		}
		for range r.IntN(40) {
			q.Add(randomSecurityNotice(r))
		}
		q.Add(traps.Notice{Trap: attrs.TrapLocalChange})
		turnsLeft := 4 * q.Len()
		for now := interval; ; now += interval {
			q.Add(randomSecurityNotice(r))
			n, tid, _ := q.Next(now, interval)
			if n.Trap == attrs.TrapLocalChange {
				break
			}
			if n.Trap != attrs.TrapLinkState && r.IntN(2) == 0 {
				q.Repress(tid)
			}
			turnsLeft--
			if turnsLeft == 0 {
				t.Fatalf("seed %d: trap 144 has not left by %v", seed, now)
			}
		}
	}
}
