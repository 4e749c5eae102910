package testbench

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/smad/smad/internal/supervisor"
	"github.com/smad/smad/internal/umadsock"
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
	// Cancel, if it is closed before the program has started, keeps it from
	// starting. It is for a signal that the caller has caught before Exec.
	Cancel <-chan struct{}
	// Stop, once it is closed, ends the program and its descendants: with
	// SIGTERM, and after 10 s with SIGKILL.
	Stop <-chan struct{}
	// Log gets warnings. The default is slog.Default().
	Log *slog.Logger
}

// Exec runs an unmodified program that finds a node of a bench in
// /dev/infiniband and /sys/class, and returns its exit status as a shell would.
// If the program cannot be started, the error is an *exec.Error.
//
// Exec is meant to be all that a process does. The program inherits its files
// and environment and gets its signals, and the process stops when the program
// does. The executable is run once more as a helper, up to this package's
// initialisation.
func Exec(command []string, o ExecOptions) (status int, err error) {
	if len(command) == 0 {
		return 0, errors.New("no command")
	}
	return supervisor.Run(supervisor.Options{
		Target:        umadsock.Target{Bench: cmp.Or(o.SocketName, "sim"), Node: o.Node},
		Command:       command,
		StopLeftovers: o.StopLeftovers,
		Cancel:        o.Cancel,
		Stop:          o.Stop,
		Log:           cmp.Or(o.Log, slog.Default()),
	})
}
