package check

import (
	"bytes"
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/internal/madclient"
)

var replyChecks = []check{
	{
		name:   "reply.header",
		rule:   "a reply is a GetResp on its way back, and echoes the attribute, modifier and route",
		source: "reply in Linux's qib; umad_receiver in opensm",
		run:    checkReplyHeader,
	},
	{
		name:   "reply.by-lid",
		rule:   "the first and last LID of an end port lead to the same port as its directed route",
		source: "qib_ib_rcv in Linux's qib",
		run:    checkLIDRoute,
	},
	{
		name:   "reply.time",
		rule:   "the fastest of a few replies comes within RespTimeValue",
		source: "PortInfo in ib_types.h of opensm",
		run:    checkReplyTime,
	},
}

func checkReplyHeader(s *subject) error {
	request := s.newPortGet(s.linkPort().Number)
	reply, err := s.send(request)
	if err != nil {
		return err
	}
	if reply.Err != nil {
		return fail(request, "an answer", "%v", reply.Err)
	}
	sent := request.MAD
	got := reply.MAD
	hops := len(s.route) + 1
	switch {
	case got.Method() != attrs.MethodGetResp || !got.Returning():
		return fail(request, "a GetResp with the direction bit set", "%v", got)
	case got.AttributeID() != sent.AttributeID() || got.Modifier() != sent.Modifier():
		return fail(request, "the request's attribute and modifier", "%v", got)
	case got.HopCount() != sent.HopCount() || !bytes.Equal(got.InitialPath()[1:hops], sent.InitialPath()[1:hops]):
		return fail(request, "the request's route", "%d hops by %v", got.HopCount(), got.InitialPath()[1:hops])
	case got.MKey() != sent.MKey() && got.MKey() != 0:
		return fail(request, "the request's M_Key in the header", "another, which is not shown")
	}
	return nil
}

func checkLIDRoute(s *subject) error {
	if err := s.needLID(); err != nil {
		return err
	}
	lids := []attrs.LID{s.end.LID}
	if s.end.LMC > 0 {
		lids = append(lids, s.end.LID|(1<<s.end.LMC-1))
	}
	for _, lid := range lids {
		request := s.client.GetByLID(lid, attrs.IDNodeInfo, 0)
		attribute, err := s.read(request)
		if err != nil {
			return err
		}
		guid := (*attrs.NodeInfo)(attribute).PortGUID()
		if isOmniPath(s) {
			guid = (*stl.NodeInfo)(attribute).PortGUID()
		}
		if guid != s.end.GUID {
			return fail(request, fmt.Sprint("the PortGUID ", s.end.GUID), "%v", guid)
		}
	}
	return nil
}

// hostNoise is how much the client's own host may add to a reply's time. qib
// promises 33 µs, which no program could confirm.
const hostNoise = 50 * time.Millisecond

func checkReplyTime(s *subject) error {
	if !s.end.Known {
		return errNoPortInfo
	}
	promised := 4096 * time.Nanosecond << s.end.RespTimeValue
	request := s.newGet(attrs.IDNodeInfo, 0)
	elapsed, err := s.fastest(request, promised)
	if err != nil || elapsed <= promised {
		return err
	}
	if len(s.route) > 0 {
		// The way there is not the agent's time.
		before := s.client.Get(s.route[:len(s.route)-1], attrs.IDNodeInfo, 0)
		if reply := s.client.Do(s.ctx, before); reply.Err == nil {
			elapsed -= reply.Elapsed
		}
	}
	expected := fmt.Sprintf("a reply within %v, by RespTimeValue %d", promised, s.end.RespTimeValue)
	if elapsed > promised+hostNoise {
		return fail(request, expected, "%v", elapsed.Round(time.Microsecond))
	}
	if promised < hostNoise {
		return skip("RespTimeValue promises less than can be measured from a host")
	}
	return nil
}

// fastest repeats a request a few times, or until one is quick enough.
func (s *subject) fastest(request madclient.Request, enough time.Duration) (time.Duration, error) {
	const samples = 5
	best := s.client.Options().Timeout
	for range samples {
		reply, err := s.send(request)
		if err != nil {
			return 0, err
		}
		if reply.Err != nil {
			return 0, fail(request, "an answer", "%v", reply.Err)
		}
		best = min(best, reply.Elapsed)
		if best <= enough {
			break
		}
	}
	return best, nil
}
