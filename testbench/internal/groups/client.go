package groups

import (
	"errors"
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/sa"
)

const (
	// A request is sent again after patience without a reply, tries times in all.
	patience = time.Second
	tries    = 5
	// clientTIDs marks our TIDs, apart from those of programs and of test hosts.
	clientTIDs = 0xfffc << 48
)

var errCancelled = errors.New("the request was given up")

// Request is a join or a leave that is under way.
type Request struct {
	// Group and Err are set once it is done.
	Group sa.Group
	Err   error

	done     chan struct{}
	finished func(error) // nil once it has run
	stop     func()      // ends the exchange with the SA
}

func newRequest(finished func(error)) *Request {
	return &Request{done: make(chan struct{}), finished: finished, stop: func() {}}
}

// Done returns a channel that is closed when the request ends. It needs no lock.
func (r *Request) Done() <-chan struct{} { return r.done }

// Cancel gives the request up, unless it has ended.
func (r *Request) Cancel() { r.finish(errCancelled) }

func (r *Request) finish(err error) {
	finished := r.finished
	if finished == nil {
		return
	}
	r.finished = nil
	r.Err = err
	r.stop()
	finished(err)
	close(r.done)
}

// client is the SA client of one end port.
type client struct {
	port        *fabric.Port
	memberships map[attrs.GID]*membership
	exchanges   map[uint64]*exchange // by TID
	sequence    uint32
}

// exchange is one MAD that waits for its reply.
type exchange struct {
	client    *client
	request   *Request
	mad       attrs.MAD
	triesLeft int
	timer     *fabric.Timer
	replied   func(attrs.MAD)
}

func newClient(p *fabric.Port) *client {
	c := &client{port: p, memberships: map[attrs.GID]*membership{}, exchanges: map[uint64]*exchange{}}
	p.Listen(c.receive)
	// Linux's ipoib_event joins again on both. opa-fm drops the memberships of a
	// port that was down, and does not ask it to register again.
	p.OnReregister(c.rejoinAll)
	p.OnActive(c.rejoinAll)
	return c
}

func (c *client) gid() attrs.GID {
	state := c.port.State()
	return state.Prefix.GID(state.GUID)
}

// ask sends the SA a MAD for a request, which fails if no reply comes.
func (c *client) ask(request *Request, m attrs.MAD, replied func(attrs.MAD)) {
	c.sequence++
	m.SetTID(clientTIDs | uint64(c.sequence))
	x := &exchange{client: c, request: request, mad: m, triesLeft: tries, replied: replied}
	c.exchanges[m.TID()] = x
	request.stop = x.stop
	x.send()
}

func (x *exchange) send() {
	port := x.client.port
	state := port.State()
	if x.triesLeft == 0 {
		x.request.finish(fmt.Errorf("the SA at LID %d did not answer", state.SMLID))
		return
	}
	x.triesLeft--
	f := port.Node.Fabric
	x.timer = f.After(patience, x.send)
	f.Send(port, fabric.NewPacket(hw.Packet{MAD: x.mad, DLID: state.SMLID, SL: state.SMSL, PKey: port.DefaultPKey()}))
}

func (x *exchange) stop() {
	x.timer.Stop()
	delete(x.client.exchanges, x.mad.TID())
}

func (c *client) receive(p *fabric.Packet) bool {
	m := p.MAD
	x := c.exchanges[m.TID()]
	if x == nil || m.Class() != attrs.ClassSubnAdm || !m.Method().IsResponse() {
		return false
	}
	if m.Status()&attrs.StatusBusy == 0 { // a busy SA is asked again
		x.stop()
		x.replied(m)
	}
	return true
}

// refusal returns the error that a reply stands for, or nil.
func refusal(reply attrs.MAD) error {
	if reply.Status() == attrs.StatusOK {
		return nil
	}
	return fmt.Errorf("the SA refused with %s", attrs.ClassSubnAdm.StatusName(reply.Status()))
}
