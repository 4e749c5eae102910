package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/smad/smad/internal/supervisor"
	"github.com/smad/smad/internal/umadsock"
	"github.com/smad/smad/testbench"
)

// The exit statuses that env and its like keep apart from a command's own.
const (
	execFailure    = 125
	notExecutable  = 126
	commandMissing = 127
)

func execCommand() *cobra.Command {
	var j job
	var control string
	command := &cobra.Command{
		Use:   "exec [--node NODE | --socket CTL] -- CMD...",
		Short: "Run an unmodified program on a node of a bench, or on a daemon's port",
		Long: `Run an unmodified program on a node of the bench that IBSIM_SOCKNAME names or,
with --socket, on the node that a daemon serves.

CMD finds the node in /dev/infiniband and /sys/class, with all that the kernel's
MAD layer does. It needs no LD_PRELOAD, root or kernel module. The exit status
is CMD's; 125 if smad itself fails, 126 or 127 if CMD cannot be run.`,
		Example: `  smad exec -- opensm -f opensm.log
  smad exec --node 'H7[2]' -- saquery -N
  smad exec --socket /run/smad/ctl.sock -- opensm`,
		Annotations: ownSignals,
		RunE: func(cmd *cobra.Command, args []string) error {
			j.command = args
			if len(args) == 0 {
				return exitError{status: execFailure, err: errors.New("smad: want a command; see smad exec --help")}
			}
			if control != "" {
				return j.runOnDaemon(control)
			}
			return j.run(cmd.Context(), false)
		},
	}
	j.declare(command.Flags())
	command.Flags().StringVar(&control, "socket", "", "run CMD on the daemon with the control socket `CTL`: a path, or @name")
	command.Flags().SetInterspersed(false)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return jobResult(0, err) })
	return command
}

// job is a command to run on a node.
type job struct {
	node    string
	command []string
	// stop, once it is closed, ends the command and its descendants.
	stop <-chan struct{}
}

func (j *job) declare(flags *pflag.FlagSet) {
	flags.StringVar(&j.node, "node", "", "run CMD on this `NODE`: an id, description or GUID, with [PORT] to pick one (default $SIM_HOST, or the first node)")
}

// run runs the job on a bench, unless ctx ends before it has started.
func (j *job) run(ctx context.Context, stopLeftovers bool) error {
	return jobResult(testbench.Exec(j.command, testbench.ExecOptions{
		SocketName:    socketName(),
		Node:          cmp.Or(j.node, os.Getenv("SIM_HOST")),
		StopLeftovers: stopLeftovers,
		Cancel:        ctx.Done(),
		Stop:          j.stop,
		Log:           plainLog(),
	}))
}

func (j *job) runOnDaemon(control string) error {
	// An outer smad exec connects too, and may be in another folder.
	if !strings.HasPrefix(control, "@") && !filepath.IsAbs(control) {
		absolute, err := filepath.Abs(control)
		if err != nil {
			return jobResult(0, err)
		}
		control = absolute
	}
	return jobResult(supervisor.Run(supervisor.Options{
		Target:  umadsock.Target{Control: control, Node: j.node},
		Command: j.command,
		Log:     plainLog(),
	}))
}

// jobResult returns the exitError for a command's status, or for a failure to run it.
func jobResult(status int, err error) error {
	if err == nil {
		return exitError{status: status}
	}
	_, notStarted := errors.AsType[*exec.Error](err)
	switch {
	case !notStarted:
		status = execFailure
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		status = commandMissing
	default:
		status = notExecutable
	}
	return exitError{status: status, err: fmt.Errorf("smad: %w", err)}
}

// runOn runs the job on a started bench of this process.
func (j *job) runOn(ctx context.Context, bench *testbench.Bench) error {
	go func() {
		<-bench.Done() // the Quit command
		bench.Close()
	}()
	return j.run(ctx, true)
}

// privateSocketName makes up a name unless the user has chosen one, so that
// parallel jobs do not clash, and passes it on to the job.
func privateSocketName() string {
	if os.Getenv("IBSIM_SOCKNAME") == "" {
		_ = os.Setenv("IBSIM_SOCKNAME", "sim-"+rand.Text()[:10]) // the name is valid
	}
	return socketName()
}
