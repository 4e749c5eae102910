package survey

import (
	"context"
	"fmt"

	"github.com/smad/smad/internal/madclient"
)

// maxSilences is how many requests in a row a node may leave unanswered before it
// is asked no more. Each costs a time-out, three times.
const maxSilences = 4

// Asker sends the requests about nodes, and spares those that have fallen silent.
type Asker struct {
	*madclient.Client
	silences map[*Node]int
}

// NewAsker returns an Asker for one goroutine.
func NewAsker(client *madclient.Client) *Asker {
	return &Asker{Client: client, silences: map[*Node]int{}}
}

// Question is a request about a node. Exactly one of its functions is called.
type Question struct {
	Node     *Node
	Request  madclient.Request
	Answered func(attribute []byte)
	Failed   func(*Failure)
}

var errGivenUp = fmt.Errorf("%w to earlier requests, so this one was not sent", madclient.ErrNoReply)

// AskAll calls list, and sends each question that it asks, several at once. It
// fails only if the wire does or ctx ends.
func (a *Asker) AskAll(ctx context.Context, list func(ask func(Question))) error {
	return a.DoAll(ctx, func(yield func(madclient.Job) bool) {
		wanted := true
		list(func(q Question) {
			switch {
			case !wanted:
			case a.silences[q.Node] >= maxSilences:
				q.Failed(&Failure{Request: q.Request.String(), Err: errGivenUp})
			default:
				wanted = yield(madclient.Job{Request: q.Request, Done: func(reply madclient.Reply) { a.settle(q, reply) }})
			}
		})
	})
}

func (a *Asker) settle(q Question, reply madclient.Reply) {
	if reply.Err == nil {
		delete(a.silences, q.Node)
	} else if q.Node != nil {
		a.silences[q.Node]++
	}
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
