package ctl

import (
	"context"
	"io"
	"net"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Target is what a control socket controls. It also implements Commander or
// Console, for the commands other than status and watch.
type Target interface {
	Nodes() []string
	// Inspect calls fn while nothing else uses the node's device.
	Inspect(node string, fn func(hw.Device)) error
}

// Console is a target that reads its commands as lines: a bench. ctx ends when
// the client has gone, and dir is the client's working directory, if known.
type Console interface {
	// RunContext also returns the command's result as a value for JSON.
	RunContext(ctx context.Context, command, dir string, out io.Writer) (result any, err error)
	PrintContext(ctx context.Context, command, dir string, out io.Writer) error
}

// Commander is a target that reads its commands as words: a daemon.
type Commander interface {
	Command(ctx context.Context, args []string, out io.Writer) error
}

// AgentView is a target with one node, whose agent knows more than the device.
// Its methods are called within Inspect.
type AgentView interface {
	// Classes returns those that the node answers on QP 1.
	Classes() []attrs.Class
	// Services returns the capability bits that its local programs hold on an end port.
	Services(attrs.PortNum) attrs.CapMask
}

// UmadHost is a target that offers its own port to smad exec.
type UmadHost interface {
	// ServeUmad takes a connection over. It calls accept before it uses the
	// connection, or else returns why it refuses.
	ServeUmad(conn *net.UnixConn, accept func() error) error
}
