package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// subject is the agent under test: a switch's, or that of one port of an adapter.
type subject struct {
	ctx    context.Context
	client *madclient.Client
	fabric *survey.Fabric
	node   *survey.Node
	end    *survey.Port
	route  madclient.Route

	// silent spares an agent that has stopped answering the time-outs of its other checks.
	silent bool
	// performanceClass is set once the performance agent has answered.
	performanceClass *attrs.ClassPortInfo
	// writer is set only for the checks that write.
	writer *writer
}

func newSubject(ctx context.Context, client *madclient.Client, fabric *survey.Fabric, end *survey.Port) *subject {
	return &subject{ctx: ctx, client: client, fabric: fabric, node: end.Node, end: end, route: end.Route}
}

func isSwitch(s *subject) bool { return s.node.IsSwitch() }

func isNotSwitch(s *subject) bool { return !s.node.IsSwitch() }

func isInfiniBand(s *subject) bool { return !s.fabric.OmniPath }

func isOmniPath(s *subject) bool { return s.fabric.OmniPath }

// The skips that many checks share.
var (
	errSilent       = skip("the node has stopped answering")
	errNoPortInfo   = skip("PortInfo could not be read")
	errNoSwitchInfo = skip("SwitchInfo could not be read")
)

// ports lists the ports that the agent serves.
func (s *subject) ports() []*survey.Port {
	if !s.node.IsSwitch() {
		return []*survey.Port{s.end}
	}
	var ports []*survey.Port
	for number := range s.node.Ports {
		ports = append(ports, &s.node.Ports[number])
	}
	return ports
}

// linkPort returns a port of the agent's that has VLs and link settings.
func (s *subject) linkPort() *survey.Port { return &s.node.Ports[max(s.end.Arrival(), 1)] }

func (s *subject) newGet(id attrs.ID, modifier uint32) madclient.Request {
	return s.client.Get(s.route, id, modifier)
}

func (s *subject) newPortGet(number attrs.PortNum) madclient.Request {
	return s.newGet(attrs.IDPortInfo, survey.PortInfoModifier(s.fabric.OmniPath, number))
}

// oneBlock adds the count that Omni-Path wants to a modifier.
func (s *subject) oneBlock(modifier uint32) uint32 {
	if s.fabric.OmniPath {
		return survey.OnePort | modifier
	}
	return modifier
}

// send returns a request's end, be it a refusal or silence. Its error ends the check.
func (s *subject) send(request madclient.Request) (madclient.Reply, error) {
	if s.silent {
		return madclient.Reply{}, errSilent
	}
	reply := s.client.Do(s.ctx, request)
	if !errors.Is(reply.Err, madclient.ErrNoReply) {
		return reply, reply.Err
	}
	if s.writer == nil {
		s.silent = s.client.Do(s.ctx, s.newGet(attrs.IDNodeInfo, 0)).Err != nil
	}
	return reply, nil
}

// read returns the attribute of a request that must succeed.
func (s *subject) read(request madclient.Request) ([]byte, error) {
	reply, err := s.send(request)
	if err != nil {
		return nil, err
	}
	if failure := reply.Failure(); failure != nil {
		return nil, fail(request, "an answer with status 0", "%v", failure)
	}
	return reply.Data(), nil
}

// mustAnswer is read for any number of requests whose attributes do not matter.
func (s *subject) mustAnswer(requests ...madclient.Request) error {
	for _, request := range requests {
		if _, err := s.read(request); err != nil {
			return err
		}
	}
	return nil
}

// mustRefuse fails a request that succeeds or goes unanswered. Implementations
// differ on the codes, so another than the usual one is only a warning.
func (s *subject) mustRefuse(request madclient.Request, usual attrs.Status) error {
	reply, err := s.send(request)
	if err != nil {
		return err
	}
	return judgeRefusal(request, reply, usual)
}

func judgeRefusal(request madclient.Request, reply madclient.Reply, usual attrs.Status) error {
	expected := fmt.Sprintf("status %#04x (%v)", uint16(usual), usual)
	switch {
	case reply.Err != nil:
		return fail(request, expected, "%v", reply.Err)
	case reply.MAD.Status() == attrs.StatusOK:
		return fail(request, expected, "status 0")
	case reply.MAD.Status() != usual:
		return warn(request, expected, "%v", reply.Failure())
	}
	return nil
}

// onlyWarn softens a failure, for a rule that some implementations do not keep.
func onlyWarn(err error) error {
	v, isVerdict := errors.AsType[*verdict](err)
	if isVerdict && v.outcome == Fail {
		v.outcome = Warn
	}
	return err
}

func isWarning(err error) bool {
	v, isVerdict := errors.AsType[*verdict](err)
	return isVerdict && v.outcome == Warn
}

// failIfUnread turns a failure of the survey into a verdict.
func failIfUnread(failure *survey.Failure) error {
	if failure == nil {
		return nil
	}
	return fail(described(failure.Request), "an answer with status 0", "%v", failure.Err)
}

// needLID skips a check unless packets can be addressed between the client and the agent.
func (s *subject) needLID() error {
	switch {
	case !s.end.Known:
		return errNoPortInfo
	case !s.end.LID.IsUnicast():
		return skip("the port has no LID; run a subnet manager first")
	case !s.fabric.Local.LID.IsUnicast():
		return skip("the local port has no LID; run a subnet manager first")
	case !isBroughtUp(s.end):
		return skip("the port is not Active")
	case !isBroughtUp(s.fabric.Local):
		return skip("the local port is not Active")
	}
	return nil
}

// isBroughtUp reports whether a manager has finished with an end port.
func isBroughtUp(end *survey.Port) bool {
	if end.Node.Info.HasLink(end.Number) {
		return end.State == attrs.Active
	}
	// The state of a base port 0 means nothing, and its LID may be preset. So the switch's links tell.
	links := end.Node.Ports[1:]
	isActive := func(p survey.Port) bool { return p.State == attrs.Active }
	isUp := func(p survey.Port) bool { return p.Phys == attrs.LinkUp }
	if slices.ContainsFunc(links, isUp) {
		return slices.ContainsFunc(links, isActive)
	}
	return end.SMLID != 0
}
