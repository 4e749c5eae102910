package console

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(
		command{usage: `Power "node" off|on`, effect: "drop its links; bring it back at power-on values", run: silent((*call).power)},
		command{usage: `Add TYPE PORTS "id" [KEY=V]... [[p] "node"[port]]...`, effect: "add a Switch, Hca or Rt, with topology settings and cables", run: (*call).add},
		command{usage: `Remove "node"`, effect: "pull its cables and take it away", run: silent((*call).remove)},
		command{usage: `Flap "node"[port] PERIOD [COUNT]|off`, effect: "make a link drop once each period", run: silent((*call).flap)},
	)
}

func (c *call) power() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	on, err := c.onOrOff()
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	if on {
		n.PowerOn()
	} else {
		n.PowerOff()
	}
	return nil
}

func (c *call) remove() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	return c.Fabric.Remove(n)
}

// shortestFlap keeps a flapping cable from taking all of the bench's time.
const shortestFlap = 10 * time.Millisecond

func (c *call) flap() error {
	ports, err := c.ports()
	if err != nil {
		return err
	}
	name := ports[0].Node.ID
	ports = slices.DeleteFunc(ports, func(p *fabric.Port) bool { return p.Peer() == nil })
	if len(ports) == 0 {
		return fmt.Errorf("%q has no cable to another node there", name)
	}
	if strings.EqualFold(withoutComment(c.args.Rest()), "off") {
		for _, p := range ports {
			p.StopFlapping()
		}
		return nil
	}
	period, err := c.duration(time.Hour)
	if err != nil {
		return err
	}
	if period < shortestFlap {
		return fmt.Errorf("the period is shorter than %v", shortestFlap)
	}
	count := uint64(math.MaxUint64)
	if !c.args.Done() {
		count, err = c.lastNumber("count", 1, math.MaxUint64)
	}
	if err != nil {
		return err
	}
	for _, p := range ports {
		p.Flap(period, count)
	}
	return nil
}

func (c *call) add() (Result, error) {
	spec, err := c.nodeSpec()
	if err != nil {
		return nil, err
	}
	cables, err := c.cablesOf(spec)
	if err != nil {
		return nil, err
	}
	n, err := c.Fabric.Add(spec)
	if err != nil {
		return nil, err
	}
	for number := range n.Info.Ports() {
		if far := cables[number]; far != nil {
			err = errors.Join(err, n.Port(number).Link(far))
		}
	}
	return &result.Add{Node: n.ID, GUID: n.State().GUID}, err
}

// guidKeys gives the topology's setting for the GUID of each type of node.
var guidKeys = map[string]string{"switch": "switchguid", "hca": "caguid", "ca": "caguid", "rt": "rtguid"}

// settingKey leaves out the words with which a topology file reads others or runs commands.
var settingKey = regexp.MustCompile(`(?i)^([a-z]*(guid|cap|id|speed)|width|mtu|vls|without|device)$`)

// anyRate lets a new node's links train to the best that their other ends enable.
var anyRate = []string{"width=31", "speed=7", "extspeed=15"}

// nodeSpec reads a node and its settings, by way of a topology file that has only them.
func (c *call) nodeSpec() (*topology.Node, error) {
	kind := c.args.Keyword()
	guidKey, known := guidKeys[kind]
	if !known {
		return nil, errors.New(`want Switch, Hca or Rt, as in: Add Hca 1 "H9"`)
	}
	ports, err := c.args.Number("the number of ports", 1, math.MaxUint8)
	if err != nil {
		return nil, err
	}
	id, err := c.args.Name()
	if err != nil {
		return nil, err
	}
	lines := append(slices.Clone(anyRate), fmt.Sprintf("%s=%v", guidKey, c.Fabric.FreeGUID()))
	for !c.args.Done() && !strings.HasPrefix(c.args.Rest(), "[") {
		word := c.args.Word()
		key, value, isSetting := strings.Cut(word, "=")
		if !isSetting || !settingKey.MatchString(key) {
			return nil, fmt.Errorf("unexpected %q: want a setting such as mtu=1024, or a cable", word)
		}
		if strings.EqualFold(key, "guid") {
			key = guidKey
		}
		lines = append(lines, key+"="+value)
	}
	lines = append(lines, fmt.Sprintf(`%s %d "%s"`, kind, ports, id))
	read, err := topology.Read("Add", strings.NewReader(strings.Join(lines, "\n")), topology.Options{})
	if err != nil {
		_, cause, _ := strings.Cut(err.Error(), ": ") // its line numbers mean nothing here
		return nil, errors.New(cause)
	}
	if len(read.Nodes) != 1 || len(read.Warnings) > 0 {
		return nil, errors.New("a setting is unknown: want those of a topology file, or guid=")
	}
	return read.Nodes[0], nil
}

// cablesOf reads the cables of a new node, to ports that must be free.
func (c *call) cablesOf(spec *topology.Node) (map[attrs.PortNum]*fabric.Port, error) {
	cables := map[attrs.PortNum]*fabric.Port{}
	taken := map[*fabric.Port]bool{}
	for !c.args.Done() {
		read, given, err := c.args.Port()
		if err != nil {
			return nil, err
		}
		if !given {
			return nil, c.args.End()
		}
		number := attrs.PortNum(read)
		if number == 0 || number > spec.NumPorts() || cables[number] != nil {
			return nil, fmt.Errorf("%q has no free port %d", spec.ID, number)
		}
		far, err := c.port()
		if err != nil {
			return nil, err
		}
		if taken[far] || far.CheckFree() != nil {
			return nil, fmt.Errorf("%v is not free for a cable", far)
		}
		cables[number] = far
		taken[far] = true
	}
	return cables, nil
}
