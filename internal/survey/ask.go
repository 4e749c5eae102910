package survey

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/smad/smad/internal/madclient"
)

// maxSilences is how many requests in a row a node may leave unanswered before it
// is asked no more. Each costs a time-out, three times.
const maxSilences = 4

// Asker sends the requests about nodes, and spares those that have fallen silent.
type Asker struct {
	*madclient.Client
	agents map[*Node]*agent
}

// agent is how a node's agent is keeping up.
type agent struct {
	inFlight int
	silences int
}

// NewAsker returns an Asker for one goroutine.
func NewAsker(client *madclient.Client) *Asker {
	return &Asker{Client: client, agents: map[*Node]*agent{}}
}

// Question is a request about a node. Exactly one of its functions is called.
type Question struct {
	Node     *Node
	Request  madclient.Request
	Answered func(attribute []byte)
	Failed   func(*Failure)
}

var errGivenUp = fmt.Errorf("%w to earlier requests, so this one was not sent", madclient.ErrNoReply)

// AskAll calls list, and sends each question that it asks, several at once. Since
// ask waits for room, a question can depend on replies that have come. AskAll
// fails only if the wire does or ctx ends.
func (a *Asker) AskAll(ctx context.Context, list func(ask func(Question))) error {
	pipeline := madclient.NewPipeline[Question](a.Client)
	var err error
	list(func(q Question) {
		if err == nil {
			err = a.ask(ctx, pipeline, q)
		}
	})
	for err == nil && !pipeline.IsEmpty() {
		err = a.settleNext(ctx, pipeline)
	}
	return err
}

// AskInTurn is AskAll for many questions about each node. It takes one about each
// in turn, so that several agents work at once.
func AskInTurn[N any](ctx context.Context, a *Asker, nodes []N, list func(node N, ask func(Question))) error {
	return a.AskAll(ctx, func(ask func(Question)) {
		for group := range slices.Chunk(nodes, a.Options().Outstanding) {
			var lists []func() (Question, bool)
			for _, node := range group {
				// Each list is pulled to its end, so none needs stopping.
				next, _ := iter.Pull(func(yield func(Question) bool) {
					list(node, func(q Question) { yield(q) })
				})
				lists = append(lists, next)
			}
			for len(lists) > 0 {
				lists = askOneOfEach(lists, ask)
			}
		}
	})
}

// askOneOfEach returns the lists that have not ended.
func askOneOfEach(lists []func() (Question, bool), ask func(Question)) []func() (Question, bool) {
	remaining := lists[:0]
	for _, next := range lists {
		if q, ok := next(); ok {
			ask(q)
			remaining = append(remaining, next)
		}
	}
	return remaining
}

// agent returns a new one each time for nil, which is a node that is not known yet.
func (a *Asker) agent(node *Node) *agent {
	if node == nil {
		return &agent{}
	}
	if a.agents[node] == nil {
		a.agents[node] = &agent{}
	}
	return a.agents[node]
}

func (a *Asker) ask(ctx context.Context, pipeline *madclient.Pipeline[Question], q Question) error {
	// An agent drops the SMPs that it has no room for, so it gets only half of them.
	share := max(a.Options().Outstanding/2, 1)
	target := a.agent(q.Node)
	for pipeline.IsFull() || target.inFlight >= share {
		if err := a.settleNext(ctx, pipeline); err != nil {
			return err
		}
	}
	if target.silences >= maxSilences {
		q.Failed(&Failure{Request: q.Request.String(), Err: errGivenUp})
		return nil
	}
	target.inFlight++
	pipeline.Add(q.Request, q)
	return nil
}

func (a *Asker) settleNext(ctx context.Context, pipeline *madclient.Pipeline[Question]) error {
	q, reply, err := pipeline.Next(ctx)
	if err != nil {
		return err
	}
	target := a.agent(q.Node)
	target.inFlight--
	if reply.Err == nil {
		target.silences = 0
	} else {
		target.silences++
	}
	q.settle(reply)
	return nil
}

func (q *Question) settle(reply madclient.Reply) {
	err := reply.Failure()
	if err == nil && reply.MAD.AttributeID() != q.Request.MAD.AttributeID() {
		err = fmt.Errorf("a reply with the attribute %s", reply.MAD.AttributeName())
	}
	if err != nil {
		q.Failed(&Failure{Request: q.Request.String(), Err: err})
		return
	}
	q.Answered(reply.Data())
}
