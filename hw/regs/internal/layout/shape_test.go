package layout

import (
	"math/rand/v2"
	"testing"
)

func randomShape(random *rand.Rand) shape {
	repeats := make([]repeat, random.IntN(4))
	for i := range repeats {
		repeats[i] = repeat{count: 1 + random.Uint64N(4), stride: 4 * random.Uint64N(12)}
	}
	return newShape(random.Uint64N(64), 1+random.Uint64N(4), repeats...)
}

// count adds 1 for each time that s has an address.
func count(s shape, times map[uint64]int) map[uint64]int {
	if len(s.repeats) == 0 {
		for i := range s.size {
			times[s.start+i]++
		}
		return times
	}
	for i := range s.repeats[0].count {
		count(s.outerCopy(i), times)
	}
	return times
}

func TestOverlapsAgreeWithListingEveryAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		a := randomShape(random)
		b := randomShape(random)
		inA := count(a, map[uint64]int{})
		inB := count(b, map[uint64]int{})
		var meet, repeats bool
		for at := range a.end() {
			meet = meet || inA[at] > 0 && inB[at] > 0
			repeats = repeats || inA[at] > 1
			if _, _, found := a.find(at); found != (inA[at] > 0) {
				t.Fatalf("%+v has %d: %v", a, at, found)
			}
		}
		var search overlapSearch
		if at, found := search.between(a, b); found != meet || found && inA[at]*inB[at] == 0 {
			t.Fatalf("%+v and %+v meet at %d: %v", a, b, at, found)
		}
		if at, found := search.within(a); found != repeats || found && inA[at] < 2 {
			t.Fatalf("%+v meets itself at %d: %v", a, at, found)
		}
	}
}
