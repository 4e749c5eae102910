package cli_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"

	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/internal/peertest"
)

// With programVariable set, the test binary is a program whose command "hang" ignores its context.
const programVariable = "SMAD_TEST_CLI"

func TestMain(m *testing.M) {
	if os.Getenv(programVariable) == "" {
		os.Exit(m.Run())
	}
	hang := &cli.Command{
		Use:   "hang",
		Flags: pflag.NewFlagSet("", pflag.ContinueOnError),
		Run: func(context.Context, []string) error {
			fmt.Println("hanging")
			select {}
		},
	}
	serve := func(context.Context, cli.RunOptions) error { return nil }
	cli.Main("acmed", hang, cli.Run("acmed", map[string]string{"map": "the map\n"}, serve))
}

func start(t *testing.T, line string) *peertest.Process {
	cmd := exec.Command(os.Args[0], strings.Fields(line)...)
	cmd.Env = append(os.Environ(), programVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return peertest.Start(t, cmd)
}

func TestSIGTERMEndsACommandThatIgnoresIt(t *testing.T) {
	t.Parallel()
	program := start(t, "hang")
	program.WaitFor("hanging")
	program.Signal(syscall.SIGTERM)
	if program.Wait() == nil {
		t.Error("it exited with 0")
	}
	peertest.WantText(t, program.Output(), "acmed: still not stopped")
}

func TestCommandLines(t *testing.T) {
	t.Parallel()
	cases := []struct {
		line, says string
		status     int
	}{
		{line: "", says: "Serve one device"},
		{line: "help run", says: "--config FILE"},
		{line: "run -h", says: "--print-map"},
		{line: "run --print-map", says: "the map\n"},
		{line: "walk", says: `acmed: unknown command "walk"`, status: 1},
		{line: "run --fast", says: "acmed: unknown flag: --fast", status: 1},
		{line: "run acmed.toml", says: `unexpected argument "acmed.toml"`, status: 1},
		{line: "run --check --dump", says: "not both", status: 1},
	}
	for _, c := range cases {
		program := start(t, c.line)
		_ = program.Wait()
		peertest.WantText(t, program.Output(), c.says)
		if got := program.Cmd.ProcessState.ExitCode(); got != c.status {
			t.Errorf("%q ended with status %d, want %d", c.line, got, c.status)
		}
	}
}
