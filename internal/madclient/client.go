// Package madclient sends management requests to anyone's fabric, through a umad
// file or an ibsim socket. It trusts no reply.
package madclient

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/smad/smad/attrs"
)

// The defaults of infiniband-diags.
const (
	DefaultTimeout = time.Second
	tries          = 3
)

// MaxOutstanding is the most requests that may be in flight.
const MaxOutstanding = 128

// trapRoom is how many traps wait to be read. Later ones are dropped.
const trapRoom = 64

// Wire is a port's way into a fabric. One goroutine receives, and one at a time sends.
type Wire interface {
	// Send transmits each MAD, or drops it. It does not block.
	Send([]Departure) error
	// Receive waits for the next MAD, which is good until the next call.
	Receive() (Arrival, error)
	// TakeTraps asks for the traps that are sent to this port, until Close.
	TakeTraps() error
	// Close ends a Receive that waits.
	Close() error
}

// Departure is what a Wire sends.
type Departure struct {
	MAD     attrs.MAD
	To      attrs.LID
	Timeout time.Duration // for which a response is awaited; 0 for none
}

// Arrival is what a Wire receives.
type Arrival struct {
	MAD  attrs.MAD // at least attrs.HeaderSize long
	From attrs.LID
	// Unanswered marks a request of ours that has come back.
	Unanswered bool
}

// Options are a Client's settings.
type Options struct {
	MKey        attrs.MKey
	Timeout     time.Duration // of each try
	Outstanding int           // the most requests in flight
}

// Client matches replies to requests, and retries. It is safe for concurrent use.
type Client struct {
	wire     Wire
	options  Options
	omniPath bool
	traps    chan Arrival

	mu      sync.Mutex
	lastTID uint32
	pending map[uint32]*call // by the lower half of the TID, since the upper is the transport's
	unsent  []Departure
	broken  error
}

// call is a request in flight.
type call struct {
	request   Request
	finish    func(Reply) // called under the lock
	triesLeft int
	tid       uint32
	sent      time.Time
	timer     *time.Timer
}

// New starts a client, and asks the local port which dialect it speaks. The
// client owns the wire.
func New(ctx context.Context, wire Wire, options Options) (*Client, error) {
	c := &Client{
		wire:    wire,
		options: options,
		traps:   make(chan Arrival, trapRoom),
		pending: map[uint32]*call{},
	}
	go c.receive()
	// An Omni-Path port answers this one InfiniBand SMP. See __subn_get_nodeinfo in hfi1.
	reply := c.Do(ctx, c.Get(nil, attrs.IDNodeInfo, 0))
	if err := reply.Failure(); err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("the local port does not give its NodeInfo (does it need an M_Key?): %w", err)
	}
	c.omniPath = (*attrs.NodeInfo)(reply.Data()).BaseVersion() == attrs.VersionSTL
	return c, nil
}

// Close closes the wire.
func (c *Client) Close() error { return c.wire.Close() }

// OmniPath reports whether the fabric is Omni-Path's.
func (c *Client) OmniPath() bool { return c.omniPath }

// Options returns the settings.
func (c *Client) Options() Options { return c.options }

// Err returns the failure of the wire, after which every request fails.
func (c *Client) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.broken
}

// Do sends a request and waits for its end.
func (c *Client) Do(ctx context.Context, request Request) Reply {
	if err := ctx.Err(); err != nil {
		return Reply{Err: err}
	}
	replies, cancel := c.Start(request)
	defer cancel()
	select {
	case reply := <-replies:
		return reply
	case <-ctx.Done():
		return Reply{Err: ctx.Err()}
	}
}

// Start sends a request and does not wait. After cancel it is no longer retried.
func (c *Client) Start(request Request) (replies <-chan Reply, cancel func()) {
	done := make(chan Reply, 1)
	started := c.queue(request, func(reply Reply) { done <- reply })
	c.flush()
	return done, func() { c.cancel(started) }
}

// Traps returns the traps that reach the local port from now on.
func (c *Client) Traps() (<-chan Arrival, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.traps, c.wire.TakeTraps()
}

// Repress answers a trap.
func (c *Client) Repress(trap Arrival, key attrs.MKey) error {
	m := slices.Clone(trap.MAD)
	m.SetMethod(attrs.MethodTrapRepress)
	m.SetMKey(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wire.Send([]Departure{{MAD: m, To: trap.From}})
}

// queue starts a call, whose request leaves at the next flush.
func (c *Client) queue(request Request, finish func(Reply)) *call {
	started := &call{request: request, finish: finish, triesLeft: tries}
	if request.Once {
		started.triesLeft = 1
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.try(started)
	return started
}

// try queues a request under a new TID, since the kernel refuses one that it still waits for.
func (c *Client) try(call *call) {
	if c.broken != nil {
		call.finish(Reply{Err: c.broken})
		return
	}
	c.lastTID++
	tid := c.lastTID
	call.tid = tid
	call.triesLeft--
	call.sent = time.Now()
	call.timer = time.AfterFunc(c.options.Timeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.timeOut(tid)
	})
	c.pending[tid] = call

	call.request.MAD.SetTID(uint64(tid))
	c.unsent = append(c.unsent, Departure{MAD: call.request.MAD, To: call.request.LID, Timeout: c.options.Timeout})
}

func (c *Client) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendUnsent()
}

func (c *Client) sendUnsent() {
	if len(c.unsent) == 0 {
		return
	}
	err := c.wire.Send(c.unsent)
	c.unsent = c.unsent[:0]
	if err != nil {
		c.breakDown(err)
	}
}

// take removes a call from those in flight. It returns nil if that has ended.
func (c *Client) take(tid uint32) *call {
	call := c.pending[tid]
	if call != nil {
		delete(c.pending, tid)
		call.timer.Stop()
	}
	return call
}

func (c *Client) cancel(call *call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.take(call.tid)
}

func (c *Client) timeOut(tid uint32) {
	call := c.take(tid)
	switch {
	case call == nil:
	case call.triesLeft > 0:
		c.try(call)
		c.sendUnsent()
	default:
		call.finish(Reply{Err: ErrNoReply})
	}
}

func (c *Client) breakDown(err error) {
	if c.broken == nil {
		c.broken = err
	}
	for tid := range c.pending {
		c.take(tid).finish(Reply{Err: c.broken})
	}
}

func (c *Client) receive() {
	for {
		arrival, err := c.wire.Receive()
		c.mu.Lock()
		if err != nil {
			c.breakDown(err)
			c.mu.Unlock()
			return
		}
		c.handle(arrival)
		c.mu.Unlock()
	}
}

func (c *Client) handle(arrival Arrival) {
	m := arrival.MAD
	tid := uint32(m.TID())
	switch {
	case arrival.Unanswered:
		c.timeOut(tid)
	case m.Method() == attrs.MethodTrap && m.Class().IsSMP() && m.Valid():
		arrival.MAD = slices.Clone(m)
		select {
		case c.traps <- arrival:
		default:
		}
	case m.Method().IsResponse() && c.pending[tid] != nil && answers(m, c.pending[tid].request.MAD):
		call := c.take(tid)
		call.finish(Reply{MAD: fullSize(m), Elapsed: time.Since(call.sent)})
	}
}

func answers(reply, request attrs.MAD) bool {
	return reply.BaseVersion() == request.BaseVersion() && reply.Class() == request.Class()
}

// fullSize copies a MAD, and fills a short one up with zeros as opa-fm does.
func fullSize(m attrs.MAD) attrs.MAD {
	size := attrs.MADSize
	if m.BaseVersion() == attrs.VersionSTL {
		size = attrs.MaxMADSize
	}
	whole := make(attrs.MAD, size)
	copy(whole, m)
	return whole
}
