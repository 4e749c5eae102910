package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/sa"
)

const (
	// batchSize is how many requests are out at once.
	batchSize = 64
	// A batch is sent again after saPatience without a reply, saTries times in all.
	saPatience = 2 * time.Second
	saTries    = 5
	// clientTIDs marks our TIDs, apart from those of programs and of test hosts.
	clientTIDs = 0xfffd << 48
)

var (
	errNoSA = errors.New("the manager has no SA")
	clients atomic.Uint32 // made so far
)

// saClient asks the SA from the manager's own port, so that neither a broken
// route nor a partition comes between, and no counter moves.
type saClient struct {
	port     *fabric.Port
	stop     func()
	replies  chan attrs.MAD
	prefix   uint64 // the upper half of its TIDs
	sequence uint32
	answered bool // the SA has given a path, or said that there is none
}

func newSAClient(manager *fabric.Port) *saClient {
	c := &saClient{
		port:    manager,
		replies: make(chan attrs.MAD, batchSize*saTries),
		prefix:  clientTIDs | uint64(uint16(clients.Add(1)))<<32,
	}
	manager.Node.Fabric.Do(func() { c.stop = manager.Listen(c.receive) })
	return c
}

func (c *saClient) close() { c.port.Node.Fabric.Do(c.stop) }

func (c *saClient) receive(p *fabric.Packet) bool {
	m := p.MAD
	if m.Class() != attrs.ClassSubnAdm || !m.Method().IsResponse() || m.TID()>>32 != c.prefix>>32 {
		return false
	}
	select {
	case c.replies <- slices.Clone(m):
	default:
	}
	return true
}

// query is one path that is being asked for.
type query struct {
	request attrs.MAD
	sl      *uint8 // where the answer goes
}

// askSLs returns the SL of the path from one LID to each of others, or noPath.
func (c *saClient) askSLs(ctx context.Context, from attrs.LID, to []attrs.LID) ([]uint8, error) {
	sls := make([]uint8, len(to))
	open := map[uint64]query{} // by TID
	for i, lid := range to {
		c.sequence++
		request := sa.PathRequest(from, lid)
		request.SetTID(c.prefix | uint64(c.sequence))
		open[request.TID()] = query{request: request, sl: &sls[i]}
		if len(open) < batchSize && i < len(to)-1 {
			continue
		}
		if err := c.exchange(ctx, open); err != nil {
			return nil, err
		}
	}
	return sls, nil
}

// exchange empties open, or fails.
func (c *saClient) exchange(ctx context.Context, open map[uint64]query) error {
	for range saTries {
		c.send(open)
		if err := c.collect(ctx, open); err != nil {
			return err
		}
		if len(open) == 0 {
			return nil
		}
	}
	if !c.answered {
		return errNoSA
	}
	return errors.New("it has stopped answering")
}

func (c *saClient) send(open map[uint64]query) {
	f := c.port.Node.Fabric
	f.Do(func() {
		address := hw.Packet{DLID: c.port.State().LID, PKey: c.port.DefaultPKey()}
		for _, q := range open {
			address.MAD = q.request
			f.Send(c.port, fabric.NewPacket(address))
		}
	})
}

// collect takes replies until all have come, or none has for a while. On a
// manual clock nothing comes later than at once.
func (c *saClient) collect(ctx context.Context, open map[uint64]query) error {
	for len(open) > 0 {
		if len(c.replies) == 0 && !c.port.Node.Fabric.RealTime() {
			return nil
		}
		select {
		case reply := <-c.replies:
			if err := c.take(reply, open); err != nil {
				return err
			}
		case <-time.After(saPatience):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *saClient) take(reply attrs.MAD, open map[uint64]query) error {
	q, isOpen := open[reply.TID()]
	status := reply.Status()
	if !isOpen || status&attrs.StatusBusy != 0 {
		return nil
	}
	sl, found := sa.PathSL(reply)
	switch {
	case found:
		*q.sl = sl
	case status == sa.StatusNoRecords:
		*q.sl = noPath
	case status == attrs.StatusUnsupportedAttribute && !c.answered:
		return errNoSA
	default:
		return fmt.Errorf("it answered %s", attrs.ClassSubnAdm.StatusName(status))
	}
	c.answered = true
	delete(open, reply.TID())
	return nil
}
