package fabric

import "slices"

// hooks is a list that may be changed while it is being ranged over.
type hooks[T any] []*T

func (h *hooks[T]) add(v T) (remove func()) { return h.insert(len(*h), &v) }

func (h *hooks[T]) addFirst(v T) (remove func()) { return h.insert(0, &v) }

func (h *hooks[T]) insert(at int, hook *T) (remove func()) {
	*h = slices.Insert(slices.Clone(*h), at, hook)
	return func() {
		if i := slices.Index(*h, hook); i >= 0 {
			*h = slices.Delete(slices.Clone(*h), i, i+1)
		}
	}
}

func runAll(h hooks[func()]) {
	for _, fn := range h {
		(*fn)()
	}
}
