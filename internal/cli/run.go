package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// ConfigFile returns where a program's configuration is by default.
func ConfigFile(program string) string { return "/etc/" + program + "/" + program + ".toml" }

// RunOptions is what the flags of run ask for. It converts to daemon.Options.
type RunOptions struct {
	Config         string
	Check, Dump    bool
	Trace          bool
	ShowKeys       bool
	Stdout, Stderr io.Writer
}

// Run returns the command that serves a device. Each of the samples gets a
// flag --print-NAME.
func Run(program string, samples map[string]string, run func(context.Context, RunOptions) error) *Command {
	options := RunOptions{Stdout: os.Stdout, Stderr: os.Stderr}
	flags := newFlags()
	flags.StringVar(&options.Config, "config", ConfigFile(program), "read the configuration from `FILE`")
	flags.BoolVar(&options.Check, "check", false, "validate the configuration and the files that it names, and exit")
	flags.BoolVar(&options.Dump, "dump", false, "print the device's registers by name, and exit")
	flags.BoolVar(&options.Trace, "trace", false, "print each access to the device on standard error")
	flags.BoolVar(&options.ShowKeys, "show-keys", false, "do not hide keys in --trace and --dump")
	wanted := map[string]*bool{}
	for name := range samples {
		wanted[name] = flags.Bool("print-"+name, false, "print the built-in "+name+", and exit")
	}
	return &Command{
		Use:   "run [--config FILE]",
		Short: "Serve one device",
		Long: `Run is the daemon: it answers a subnet manager for the one device that the
configuration names. Stopping it, in any way, leaves links and tables as they are.
SIGHUP makes it read the configuration again.`,
		Example: fmt.Sprintf("  %s run --config %s --check", program, ConfigFile(program)),
		Flags:   flags,
		Run: func(ctx context.Context, args []string) error {
			if err := noArguments(args); err != nil {
				return err
			}
			for name, isWanted := range wanted {
				if *isWanted {
					return UnlessStalled(ctx, func() error {
						_, err := fmt.Print(samples[name])
						return err
					})
				}
			}
			if options.Check && options.Dump {
				return errors.New("give --check or --dump, not both")
			}
			return run(ctx, options)
		},
	}
}
