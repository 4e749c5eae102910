package console

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

type command struct {
	usage, effect string
	run           func(*call) error
	unlocked      bool // it takes the fabric's lock itself, or needs none
}

func commands() []command {
	return []command{
		{"Start", "open the sockets", (*call).start, false},
		{"Quit", "stop the bench", (*call).quit, false},
		{"Help", "this list; also ?", (*call).help, true},
		{`Dump ["node"]`, "print ports and forwarding tables", (*call).dump, true},
		{"Route FROM-LID TO-LID", "follow the forwarding tables", (*call).route, false},
		{`Link "node"[port] "node"[port]`, "cable two free ports", (*call).link, false},
		{`Unlink "node"[port]`, "pull a cable, or all of the node's", (*call).unlink, false},
		{`ReLink "node"[port]`, "put pulled cables back", (*call).relink, false},
		{`Clear "node"[port]`, "pull cables and reset the ports", (*call).clear, false},
		{`Guid "node"[port] GUID`, "set the node's GUID, or a port's", (*call).guid, false},
		{`Baselid "node"[port] LID [LMC]`, "change a LID behind the manager's back", (*call).baseLID, false},
		{`Describe "node" "text"`, "change the node description: trap 144", (*call).describe, false},
		{`SysImageGuid "node" GUID`, "change the system image GUID: trap 145", (*call).systemImage, false},
		{`MKey "node"[port] KEY [LEVEL] [LEASE]`, "give a port an M_Key; the lease is in seconds", (*call).mkey, false},
		{`Inject "node"[port] EVENT`, eventNames(), (*call).inject, false},
		{`Send "node"[port] DLID [pkey=K] [qp=N] [qkey=K] [sl=N]`, "send one data packet, and print its fate", (*call).send, false},
		{`Error "node"[port] PERCENT [ATTRIBUTE]`, "lose that share of packets", (*call).errorRate, false},
		{`PerformanceSet "node"[port] ATTRIBUTE.FIELD=VALUE`, "set a counter", (*call).performanceSet, false},
		{`Delay "node" DURATION`, "make the agent slow, such as 300ms; 0 ends it", (*call).delay, false},
		{`Mute "node" on|off`, "make the agent silent", (*call).mute, false},
		{`Status "node" ATTRIBUTE CODE`, "make the agent refuse an attribute; 0 ends it", (*call).refuse, false},
		{"Verbose [LEVEL]", "show or set logging: 1 clients, 2 drops too", (*call).verbose, false},
		{"Wait SECONDS", "pause the console; the fabric runs on", (*call).wait, true},
		{"Attached", "list the clients of the ibsim socket", (*call).attached, false},
		{"X SLOT", "disconnect one of them", (*call).disconnect, false},
	}
}

func (c *call) help() error {
	c.printf("Commands:\n")
	for _, command := range append(commands(), command{usage: "!FILE", effect: "run a file of commands"}, command{usage: "#TEXT", effect: "echo a comment"}) {
		c.printf("  %-56s %s\n", command.usage, command.effect)
	}
	return nil
}

func (c *call) start() error { return c.Bench.Start() }

func (c *call) quit() error {
	c.Bench.Quit()
	return nil
}

func (c *call) verbose() error {
	if !c.args.Done() {
		level, err := c.args.Number("level", 0, math.MaxUint8)
		if err = cmp.Or(err, c.args.End()); err != nil {
			return err
		}
		c.Bench.SetVerbosity(int(level))
	}
	c.printf("simulator verbose level is %d\n", c.Bench.Verbosity())
	return nil
}

func (c *call) wait() error {
	d, err := c.duration(24 * time.Hour)
	if err = cmp.Or(err, c.args.End()); err == nil {
		c.Fabric.Wait(d)
	}
	return err
}

// duration reads 300ms and the like, or a bare number of seconds.
func (c *call) duration(most time.Duration) (time.Duration, error) {
	word := c.args.Word()
	text := word
	if word != "" && word[len(word)-1] <= '9' {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > most {
		return 0, fmt.Errorf("%q is not a duration from 0 to %v, such as 2 or 300ms", word, most)
	}
	return d, nil
}

func (c *call) attached() error {
	for _, line := range c.Bench.Clients() {
		c.printf("%s\n", line)
	}
	return nil
}

func (c *call) disconnect() error {
	slot, err := c.args.Number("slot", 0, math.MaxUint16)
	if err = cmp.Or(err, c.args.End()); err != nil {
		return err
	}
	return c.Bench.Disconnect(int(slot))
}
