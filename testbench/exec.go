package testbench

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/smad/smad/testbench/internal/supervisor"
)

// ExecOptions says where [Exec] runs a program.
type ExecOptions struct {
	// SocketName is that of a started bench, in this process or another. The
	// default is "sim".
	SocketName string
	// Node is named as for [Bench.Attach]. The program sees all its ports,
	// unless one is picked.
	Node string
	// StopLeftovers ends the program's descendants when it exits. Otherwise
	// Exec serves them until they end by themselves.
	StopLeftovers bool
	// Log gets warnings. The default is slog.Default().
	Log *slog.Logger
}

// Exec runs an unmodified program that finds a node of a bench in
// /dev/infiniband and /sys/class, and returns its exit status as a shell would.
// If the program cannot be started, the error is an *exec.Error.
//
// Exec is meant to be all that a process does. The program inherits its files
// and environment and gets its signals, and Exec reaps every child that it has.
func Exec(command []string, o ExecOptions) (status int, err error) {
	if len(command) == 0 {
		return 0, errors.New("no command")
	}
	return supervisor.Run(supervisor.Options{
		SocketName: cmp.Or(o.SocketName, "sim"), Node: o.Node, Command: command,
		StopLeftovers: o.StopLeftovers, Log: cmp.Or(o.Log, slog.Default()),
	})
}
