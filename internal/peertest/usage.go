package peertest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Memory returns a line of the running process's status, such as VmHWM, in bytes.
func (p *Process) Memory(name string) float64 {
	p.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	line := regexp.MustCompile(name + `:\s+(\d+) kB`).FindSubmatch(status)
	if line == nil {
		p.t.Fatalf("%v has no %s (%v)", p.Cmd.Args, name, err)
	}
	kilobytes, _ := strconv.ParseFloat(string(line[1]), 64)
	return kilobytes * 1024
}

// CPUTime returns how long all threads of the running process have run.
func (p *Process) CPUTime() time.Duration {
	p.t.Helper()
	clock := int32(^p.Cmd.Process.Pid<<3 | 2) // as clock_getcpuclockid(3) makes it
	var used unix.Timespec
	Must(p.t, unix.ClockGettime(clock, &used))
	return time.Duration(used.Nano())
}
