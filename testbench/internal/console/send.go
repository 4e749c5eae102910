package console

import (
	"errors"
	"fmt"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(command{
		usage:  `Send "node"[port] DLID|"node" [OPTION=VALUE...]`,
		effect: "send one data packet, and print its fate; pkey, qp, qkey, sl, expect=arrive|drop",
		run:    (*call).send,
	})
}

const (
	maxQP = 1<<24 - 1
	maxSL = 15
)

// sendOptions is the packet that Send is asked for, and what should become of it.
type sendOptions struct {
	packet fabric.Packet
	expect result.Fate // "" if anything will do
}

func (c *call) send() (Result, error) {
	from, err := c.endPort()
	if err != nil {
		return nil, err
	}
	to, err := c.address("DLID", attrs.PermissiveLID-1)
	if err != nil {
		return nil, err
	}
	dlid := to.lid
	var options sendOptions
	packet := &options.packet
	packet.DLID = dlid
	packet.PKey = from.DefaultPKey()
	packet.SourceQP = 1
	packet.DestQP = 1
	packet.QKey = attrs.GeneralQKey
	for !c.args.Done() {
		if err := c.sendOption(&options); err != nil {
			return nil, err
		}
	}

	sent := &result.Send{From: portName(from), DLID: dlid}
	if dlid.IsMulticast() {
		for _, outcome := range c.Fabric.Multicast(from, packet) {
			sent.Copies = append(sent.Copies, fateOf(outcome))
		}
	} else {
		sent.Copies = append(sent.Copies, fateOf(c.Fabric.Send(from, packet)))
	}
	return sent, checkFate(sent, options.expect, to.port)
}

func (c *call) sendOption(options *sendOptions) (err error) {
	whole := c.args
	key := c.args.Keyword()
	if !c.args.Take("=") {
		key = ""
	}
	var n uint64
	switch key {
	case "pkey":
		n, err = c.args.Number(key, 0, math.MaxUint16)
		options.packet.PKey = attrs.PKey(n)
	case "qkey":
		n, err = c.args.Number(key, 0, math.MaxUint32)
		options.packet.QKey = attrs.QKey(n)
	case "qp":
		n, err = c.args.Number(key, 1, maxQP)
		options.packet.DestQP = attrs.QP(n)
	case "sl":
		n, err = c.args.Number(key, 0, maxSL)
		options.packet.SL = uint8(n)
	case "expect":
		options.expect, err = c.expectedFate()
	default:
		err = fmt.Errorf("unexpected %q: want pkey=, qp=, qkey=, sl= or expect=", whole.Word())
	}
	return err
}

func (c *call) expectedFate() (result.Fate, error) {
	switch c.args.Keyword() {
	case "arrive", "arrived":
		return result.Arrived, nil
	case "drop", "dropped":
		return result.Dropped, nil
	}
	return "", errors.New("want expect=arrive or expect=drop")
}

func fateOf(outcome fabric.Outcome) result.Copy {
	if outcome.At == nil {
		return result.Copy{Fate: result.LeftBench}
	}
	at := portName(outcome.At)
	if outcome.Dropped != "" {
		return result.Copy{Fate: result.Dropped, At: &at, Reason: string(outcome.Dropped)}
	}
	return result.Copy{Fate: result.Arrived, At: &at}
}

// checkFate fails unless every copy of the packet ended as expected. If the
// command has named a port, a packet that is to arrive must do so there.
func checkFate(sent *result.Send, expect result.Fate, named *fabric.Port) error {
	for _, c := range sent.Copies {
		if expect != "" && c.Fate != expect {
			return fmt.Errorf("want the packet %s, not %v", expect, c)
		}
		if expect == result.Arrived && named != nil && *c.At != portName(named) {
			return fmt.Errorf("want the packet at %v, not at %v, which has its LID too", named, c.At)
		}
	}
	return nil
}

// address is a LID, and the end port if that is what the command has named.
type address struct {
	lid  attrs.LID
	port *fabric.Port
}

// address reads a LID, or an end port that stands for its base LID.
func (c *call) address(what string, most attrs.LID) (address, error) {
	if !c.atNodeName() {
		lid, err := c.args.Number(what, 1, uint64(most))
		return address{lid: attrs.LID(lid)}, err
	}
	p, err := c.endPort()
	if err != nil {
		return address{}, err
	}
	lid := p.State().LID
	if lid == 0 && p.Node.IsOff() {
		return address{}, fmt.Errorf("%v has no LID, since it is powered off", p)
	}
	if lid == 0 {
		return address{}, fmt.Errorf("%v has no LID yet: run a subnet manager first", p)
	}
	return address{lid: lid, port: p}, nil
}

// atNodeName tells a node from a LID. A 0x number too large for a LID is a GUID.
func (c *call) atNodeName() bool {
	if !c.args.AtDigit() {
		return !c.args.Done()
	}
	peek := c.args
	if !peek.Take("0x") && !peek.Take("0X") {
		return false
	}
	peek = c.args
	n, err := peek.Number("GUID", 0, math.MaxUint64)
	return err == nil && n > uint64(attrs.PermissiveLID)
}
