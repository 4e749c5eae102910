package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"
)

// Command is one command of a program. Its texts mean what they do in cobra.
type Command struct {
	Use, Short, Long, Example string

	Flags *pflag.FlagSet
	Run   func(ctx context.Context, args []string) error
}

func (c *Command) name() string {
	name, _, _ := strings.Cut(c.Use, " ")
	return name
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Usage = func() {} // the caller prints the help
	return flags
}

// Main is the main function of a program with these commands.
func Main(program string, commands ...*Command) {
	ctx := CatchSignals()
	LimitStop(ctx, program)
	Finish(ctx, program, dispatch(ctx, program, commands, os.Args[1:]))
}

func dispatch(ctx context.Context, program string, commands []*Command, args []string) error {
	if len(args) == 2 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	if len(args) == 0 || args[0] == "help" || args[0] == "--help" || args[0] == "-h" {
		return printCommands(program, commands)
	}
	for _, c := range commands {
		if c.name() != args[0] {
			continue
		}
		err := c.Flags.Parse(args[1:])
		if errors.Is(err, pflag.ErrHelp) {
			return c.printHelp(program)
		}
		if err != nil {
			return err
		}
		return c.Run(ctx, c.Flags.Args())
	}
	return fmt.Errorf("unknown command %q; see %s --help", args[0], program)
}

func printCommands(program string, commands []*Command) error {
	text := fmt.Sprintf("Usage:\n  %s COMMAND [--help]\n\nCommands:\n", program)
	for _, c := range commands {
		text += fmt.Sprintf("  %-8s %s\n", c.name(), c.Short)
	}
	_, err := fmt.Print(text)
	return err
}

func (c *Command) printHelp(program string) error {
	text := c.Long
	if text == "" {
		text = c.Short
	}
	text += fmt.Sprintf("\n\nUsage:\n  %s %s\n", program, c.Use)
	if c.Example != "" {
		text += "\nExamples:\n" + c.Example + "\n"
	}
	if c.Flags.HasFlags() {
		text += "\nFlags:\n" + c.Flags.FlagUsages()
	}
	_, err := fmt.Print(text)
	return err
}

// VersionLine names a build. Without a version it takes the module's.
func VersionLine(program, version string) string {
	info, ok := debug.ReadBuildInfo()
	if ok && version == "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("%s %s (%s %s/%s)", program, version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// Version returns the command that prints VersionLine.
func Version(program, version string) *Command {
	return &Command{
		Use:   "version",
		Short: "Print the version",
		Flags: newFlags(),
		Run: func(_ context.Context, args []string) error {
			if err := noArguments(args); err != nil {
				return err
			}
			_, err := fmt.Println(VersionLine(program, version))
			return err
		},
	}
}

func noArguments(args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q", args[0])
	}
	return nil
}
