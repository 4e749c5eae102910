package peertest

import (
	"bytes"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a program that runs beside a test, and is killed when it ends.
type Process struct {
	Cmd *exec.Cmd
	t   testing.TB

	mu     sync.Mutex
	output bytes.Buffer
	exited chan struct{}
	err    error
}

// Start starts cmd in a process group of its own, and collects whichever of its
// outputs is not taken.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, t: t, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = !cmd.SysProcAttr.Setsid // a new session has a new group
	cmd.WaitDelay = time.Second
	Must(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

// Output returns what the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Running reports whether the process has not yet exited.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Signal signals the process and its children.
func (p *Process) Signal(s syscall.Signal) {
	if p.Running() {
		_ = syscall.Kill(-p.Cmd.Process.Pid, s)
	}
}

// Kill ends the process as kill -9 does.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Wait waits for the process to exit by itself.
func (p *Process) Wait() error {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("%v has not exited. It printed:\n%s", p.Cmd.Args, tail(p.Output()))
	}
	return p.err
}

// WaitFor waits until the output matches a regular expression.
func (p *Process) WaitFor(pattern string) {
	p.t.Helper()
	p.WaitForCount(p.Output, pattern, 1)
}

// WaitForCount waits until a text that the process writes, such as its log, has
// count matches. It fails at once if the process exits without them.
func (p *Process) WaitForCount(text func() string, pattern string, count int) {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	enough := func() bool { return len(re.FindAllStringIndex(text(), count)) == count }
	eventually(func() bool { return !p.Running() || enough() })
	if !enough() {
		p.t.Fatalf("%v did not write %d of %q (running: %v). It wrote:\n%s", p.Cmd.Args, count, pattern, p.Running(), tail(text()))
	}
}

// tail returns as much of a long output as a failure should show.
func tail(text string) string {
	const shown = 6000
	return text[max(0, len(text)-shown):]
}
