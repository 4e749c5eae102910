package fabric

import "slices"

// hooks is a list that may be changed while it is being ranged over.
type hooks[T any] []*T

func (h *hooks[T]) add(v T, first bool) (remove func()) {
	at := len(*h)
	if first {
		at = 0
	}
	*h = slices.Insert(slices.Clone(*h), at, &v)
	return func() { *h = slices.DeleteFunc(slices.Clone(*h), func(p *T) bool { return p == &v }) }
}
