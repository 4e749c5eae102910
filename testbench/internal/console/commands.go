package console

import (
	"math"
	"strings"
	"time"
)

type command struct {
	usage    string // its first word is the command's name
	effect   string
	run      func(*call) (Result, error)
	unlocked bool // it takes the fabric's lock itself, or needs none
}

// commands is filled by the init function of each file that has some.
var commands []command

func register(more ...command) { commands = append(commands, more...) }

func findCommand(name string) (command, bool) {
	for _, c := range commands {
		word, _, _ := strings.Cut(c.usage, " ")
		if strings.EqualFold(word, name) {
			return c, true
		}
	}
	return command{}, false
}

// silent adapts a command that prints nothing.
func silent(run func(*call) error) func(*call) (Result, error) {
	return func(c *call) (Result, error) { return nil, run(c) }
}

func init() {
	register(
		command{usage: "Start", effect: "open the sockets", run: silent((*call).start)},
		command{usage: "Quit", effect: "stop the bench", run: silent((*call).quit)},
		command{usage: "Help", effect: "this list; also ?", run: (*call).help, unlocked: true},
		command{usage: "Verbose [LEVEL]", effect: "show or set logging: 1 clients, 2 drops too", run: (*call).verbose},
		command{usage: "Wait SECONDS", effect: "pause the console; the fabric runs on", run: silent((*call).wait), unlocked: true},
		command{usage: "Attached", effect: "list the clients of the ibsim socket", run: (*call).attached},
		command{usage: "X SLOT", effect: "disconnect one of them", run: silent((*call).disconnect)},
	)
}

func (c *call) help() (Result, error) {
	help := new(commandList)
	for _, command := range commands {
		help.Commands = append(help.Commands, commandHelp{Usage: command.usage, Effect: command.effect})
	}
	help.Commands = append(help.Commands,
		commandHelp{Usage: "!FILE", Effect: "run a file of commands"},
		commandHelp{Usage: "#TEXT", Effect: "echo a comment"},
	)
	return help, nil
}

func (c *call) start() error { return c.Bench.Start() }

func (c *call) quit() error {
	c.script.quit = true
	c.Bench.Quit()
	return nil
}

func (c *call) verbose() (Result, error) {
	if !c.args.Done() {
		level, err := c.lastNumber("level", 0, math.MaxUint8)
		if err != nil {
			return nil, err
		}
		c.Bench.SetVerbosity(int(level))
	}
	return &verbosity{Level: c.Bench.Verbosity()}, nil
}

const maxWait = 24 * time.Hour

func (c *call) wait() error {
	d, err := c.duration(maxWait)
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	return c.sleep(d)
}

func (c *call) attached() (Result, error) {
	return &clientList{Clients: append([]string{}, c.Bench.Clients()...)}, nil
}

func (c *call) disconnect() error {
	slot, err := c.lastNumber("slot", 0, math.MaxUint16)
	if err != nil {
		return err
	}
	return c.Bench.Disconnect(int(slot))
}
