package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/smad/smad/internal/ctl"
)

// ControlSocket returns where a program's daemon listens by default.
func ControlSocket(program string) string { return "/run/" + program + "/ctl.sock" }

// Ctl returns the command that talks to a control socket. It calls
// defaultSocket if no flag names one.
func Ctl(program string, defaultSocket func() string) *Command {
	client := ctl.Client{Out: os.Stdout, Notes: os.Stderr}
	flags := newFlags()
	flags.BoolVar(&client.JSON, "json", false, "print JSON: one object, or one a line for watch")
	flags.StringVar(&client.Address, "socket", "", "the control socket's `path`, or @name")
	return &Command{
		Use:   "ctl COMMAND...",
		Short: "Send one command to the running daemon",
		Long:  "Send one command to the running daemon.\n\n" + ctl.DaemonHelp,
		Example: fmt.Sprintf(`  %[1]s ctl status
  %[1]s ctl --json watch
  %[1]s ctl port 3 disable`, program),
		Flags: flags,
		Run: func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return errors.New("want a command, such as status or help")
			}
			if client.Address == "" {
				client.Address = defaultSocket()
			}
			client.Dir, _ = os.Getwd() // without one, only a command that names a file can suffer
			return UnlessStalled(ctx, func() error { return client.Do(ctx, args...) })
		},
	}
}
