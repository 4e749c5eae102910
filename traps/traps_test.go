package traps_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/traps"
)

const second = time.Second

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
	var order []attrs.Trap
	var tids []uint32
	for now := second; q.Len() > 0; now += second {
		n, tid, _ := q.Next(now, second)
		if _, _, early := q.Next(now+second-1, second); early {
			t.Fatal("two traps in one interval")
		}
		if order, tids = append(order, n.Trap), append(tids, tid); len(order) > 3 {
			q.Repress(tid)
		}
	}
	if want := []attrs.Trap{129, 128, 129, 128, 129, 256, 64, 144}; !slices.Equal(order, want) {
		t.Errorf("sent %v, want %v", order, want)
	}
	if want := []uint32{1, 2, 1, 2, 1, 3, 4, 5}; !slices.Equal(tids, want) {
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
	_, first, _ := q.Next(0, second)
	if _, ok := q.Repress(first + 1); ok {
		t.Error("a wrong TID repressed it")
	}
	q.Add(link) // the manager's sweep may miss this one
	q.Repress(first)
	_, next, ok := q.Next(second, second)
	if q.Repress(next); !ok || next == first || q.Len() != 0 {
		t.Errorf("the repeat: sent %v with TID %d after %d, and %d left", ok, next, first, q.Len())
	}
}

func TestFloodIsBoundedAndTrap128GoesNext(t *testing.T) {
	for seed := range uint64(20) {
		var q traps.Queue
		var now time.Duration
		r := rand.New(rand.NewPCG(seed, 0))
		for range 2000 {
			q.Add(traps.Notice{Trap: 256 + attrs.Trap(r.IntN(4)), SMP: traps.BadSMP{MKey: attrs.MKey(r.Uint64())}})
			now += time.Duration(r.IntN(100)) * time.Millisecond
			if _, tid, ok := q.Next(now, second); ok && r.IntN(2) == 0 {
				q.Repress(tid)
			}
		}
		if q.Len() > 4*8 {
			t.Fatalf("seed %d: %d traps wait", seed, q.Len())
		}
		q.Add(traps.Notice{Trap: attrs.TrapLinkState})
		if n, _, _ := q.Next(now+second, second); n.Trap != attrs.TrapLinkState {
			t.Fatalf("seed %d: trap %d went first", seed, n.Trap)
		}
	}
}
