package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
	command := &cobra.Command{
		Use:   "exec [--node NODE] -- CMD...",
		Short: "Run an unmodified program on a node of a bench",
		Long: `Run an unmodified program on a node of the bench that IBSIM_SOCKNAME names.

CMD finds the node in /dev/infiniband and /sys/class, with all that the kernel's
MAD layer does. It needs no LD_PRELOAD, root or kernel module. The exit status
is CMD's; 125 if smad itself fails, 126 or 127 if CMD cannot be run.`,
		Example: `  smad exec -- opensm -f opensm.log
  smad exec --node 'H7[2]' -- saquery -N`,
		RunE: func(_ *cobra.Command, args []string) error {
			if j.command = args; len(args) == 0 {
				return exitError{execFailure, errors.New("smad: want a command; see smad exec --help")}
			}
			return j.run(false)
		},
	}
	j.declare(command.Flags())
	command.Flags().SetInterspersed(false)
	return command
}

// job is a command to run on a node.
type job struct {
	node    string
	command []string
}

func (j *job) declare(flags *pflag.FlagSet) {
	flags.StringVar(&j.node, "node", "", "run CMD on this `NODE`: an id or description, with [PORT] to pick one (default $SIM_HOST, or the first node)")
}

func (j *job) run(stopLeftovers bool) error {
	status, err := testbench.Exec(j.command, testbench.ExecOptions{
		SocketName: socketName(), Node: cmp.Or(j.node, os.Getenv("SIM_HOST")), StopLeftovers: stopLeftovers, Log: plainLog(),
	})
	_, notStarted := errors.AsType[*exec.Error](err)
	switch {
	case err == nil:
		return exitError{status: status}
	case !notStarted:
		status = execFailure
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist):
		status = commandMissing
	default:
		status = notExecutable
	}
	return exitError{status, fmt.Errorf("smad: %w", err)}
}

// runOn starts a bench of this process, and runs the job on it.
func (j *job) runOn(bench *testbench.Bench) error {
	if err := bench.Run("Start", nil); err != nil {
		return err
	}
	go func() {
		<-bench.Done() // the Quit command
		bench.Close()
	}()
	return j.run(true)
}

// privateSocketName makes up a name unless the user has chosen one, so that
// parallel jobs do not clash, and passes it on to the job.
func privateSocketName() string {
	if os.Getenv("IBSIM_SOCKNAME") == "" {
		_ = os.Setenv("IBSIM_SOCKNAME", "sim-"+rand.Text()[:10]) // the name is valid
	}
	return socketName()
}
