package madclient

import (
	"context"
	"errors"
)

// Pipeline keeps several requests in flight for one goroutine. Each has a tag,
// which comes back with its reply.
type Pipeline[T any] struct {
	client   *Client
	endings  chan ending[T]
	inFlight int
	unsent   int
}

type ending[T any] struct {
	tag   T
	reply Reply
}

// NewPipeline has room for the client's number of outstanding requests.
func NewPipeline[T any](c *Client) *Pipeline[T] {
	return &Pipeline[T]{client: c, endings: make(chan ending[T], c.options.Outstanding)}
}

// IsEmpty reports whether every request has come back from Next.
func (p *Pipeline[T]) IsEmpty() bool { return p.inFlight == 0 }

// IsFull reports whether Next must come before another Add.
func (p *Pipeline[T]) IsFull() bool { return p.inFlight == cap(p.endings) }

// batchSize is the most requests that wait for each other. With more, the fabric
// would stand idle while they are made.
const batchSize = 8

// Add starts a request. It leaves with a full batch or when Next has to wait, so
// that the requests which follow a run of replies leave together.
func (p *Pipeline[T]) Add(request Request, tag T) {
	p.inFlight++
	p.client.queue(request, func(reply Reply) { p.endings <- ending[T]{tag: tag, reply: reply} })
	p.unsent++
	if p.unsent == batchSize {
		p.flush()
	}
}

func (p *Pipeline[T]) flush() {
	p.unsent = 0
	p.client.flush()
}

// Next waits for the end of any request. It fails only if the wire does or ctx ends.
func (p *Pipeline[T]) Next(ctx context.Context) (T, Reply, error) {
	if len(p.endings) == 0 {
		p.flush()
	}
	var e ending[T]
	select {
	case <-ctx.Done():
		return e.tag, e.reply, ctx.Err()
	case e = <-p.endings:
	}
	p.inFlight--
	if errors.Is(e.reply.Err, ErrNoReply) {
		return e.tag, e.reply, nil
	}
	return e.tag, e.reply, e.reply.Err
}
