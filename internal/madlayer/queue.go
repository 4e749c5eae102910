package madlayer

// queue holds messages, of which each is in at most one queue.
type queue struct {
	first *message
	last  *message
}

func (q *queue) isEmpty() bool { return q.first == nil }

func (q *queue) push(m *message) {
	m.next = nil
	if q.isEmpty() {
		q.first = m
	} else {
		q.last.next = m
	}
	q.last = m
}

// pop needs a queue that is not empty.
func (q *queue) pop() *message {
	m := q.first
	q.first = m.next
	if q.isEmpty() {
		q.last = nil
	}
	return m
}

// prepend takes over another queue's messages, ahead of its own.
func (q *queue) prepend(other queue) {
	if other.isEmpty() {
		return
	}
	other.last.next = q.first
	if q.isEmpty() {
		q.last = other.last
	}
	q.first = other.first
}
