package console

import (
	"fmt"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/groups"
	"github.com/smad/smad/testbench/internal/sa"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(
		command{
			usage:    `Join "node"[port] MGID [pkey=K] [qkey=K] [sl=N]`,
			effect:   "join a multicast group through the SA, and stay in it",
			run:      (*call).join,
			unlocked: true,
		},
		command{usage: `Leave "node"[port] MGID`, effect: "leave it", run: (*call).leave, unlocked: true},
	)
}

func (c *call) join() (Result, error) {
	return c.changeMembership(true, func(p *fabric.Port, mgid attrs.GID) (*groups.Request, error) {
		settings := groups.Defaults(p, mgid)
		exact := !c.args.Done()
		for !c.args.Done() {
			if err := c.groupSetting(&settings); err != nil {
				return nil, err
			}
		}
		return c.Bench.Groups().Join(p, mgid, settings, exact)
	})
}

func (c *call) leave() (Result, error) {
	return c.changeMembership(false, func(p *fabric.Port, mgid attrs.GID) (*groups.Request, error) {
		if err := c.args.End(); err != nil {
			return nil, err
		}
		return c.Bench.Groups().Leave(p, mgid)
	})
}

// changeMembership reads a port and a group, starts a request under the lock, and waits for the SA.
func (c *call) changeMembership(joins bool, start func(*fabric.Port, attrs.GID) (*groups.Request, error)) (Result, error) {
	p, err := c.endPort()
	if err != nil {
		return nil, err
	}
	mgid, err := c.multicastGID()
	if err != nil {
		return nil, err
	}
	var request *groups.Request
	c.locked(func() { request, err = start(p, mgid) })
	if err != nil {
		return nil, err
	}
	if err := c.await(request.Done(), request.Cancel); err != nil {
		return nil, err
	}
	if request.Err != nil {
		return nil, request.Err
	}
	return &result.Membership{
		Port:   portName(p),
		Member: joins,
		MGID:   mgid,
		MLID:   request.Group.MLID,
		PKey:   request.Group.PKey,
		QKey:   request.Group.QKey,
		SL:     request.Group.SL,
	}, nil
}

func (c *call) groupSetting(settings *sa.Group) error {
	whole := c.args
	key := c.args.Keyword()
	if !c.args.Take("=") {
		key = ""
	}
	switch key {
	case "pkey":
		value, err := c.args.Number(key, 1, math.MaxUint16)
		settings.PKey = attrs.PKey(value)
		return err
	case "qkey":
		value, err := c.args.Number(key, 0, math.MaxUint32)
		settings.QKey = attrs.QKey(value)
		return err
	case "sl":
		value, err := c.args.Number(key, 0, maxSL)
		settings.SL = uint8(value)
		return err
	}
	return fmt.Errorf("unexpected %q: want pkey=, qkey= or sl=", whole.Word())
}
