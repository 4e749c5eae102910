package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/testbench"
)

// checkScript refuses a script that cannot be read before a manager is started for it.
func checkScript(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("the script %q is not a regular file", path)
	case info.Size() == 0:
		return fmt.Errorf("the script %q is empty", path)
	}
	return nil
}

// runScenario runs the script beside the job, and stops the job at its end. The
// script's verdict is the result, unless the job has failed first.
func (s *simulation) runScenario(ctx context.Context) error {
	job := &s.flags.job
	if len(job.command) == 0 {
		return s.runScript(ctx)
	}
	scriptCtx, cancelScript := context.WithCancel(ctx)
	defer cancelScript()
	var verdict error
	scriptEnded := make(chan struct{})
	go func() {
		defer close(scriptEnded)
		verdict = s.runScript(scriptCtx)
	}()

	job.stop = scriptEnded
	exit, _ := errors.AsType[exitError](job.run(ctx, true))
	if exit.err != nil {
		return exit
	}
	// A manager may route once and exit, but it may not crash.
	if exit.status != 0 && !isClosed(scriptEnded) {
		exit.err = fmt.Errorf("smad: %s exited with status %d before the script's end", job.command[0], exit.status)
		return exit
	}
	<-scriptEnded
	return verdict
}

func (s *simulation) runScript(ctx context.Context) error {
	return cli.UnlessStalled(ctx, func() error {
		_, err := s.bench.Do(ctx, "!"+s.flags.script, testbench.CommandOptions{Output: s.options.Output})
		return err
	})
}
