package supervisor

import (
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const thisProgram = "/proc/self/exe"

var standardFiles = []uintptr{0, 1, 2}

// supervisorName is the name under which this program is run again to be the
// supervisor. It lacks "smad", so that killing by that name hits the launcher alone.
const supervisorName = "umad-supervisor"

// The supervisor and the mount helper are this same program, whichever has linked
// the package. They start here, before its main function.
func init() {
	if len(os.Args) == 0 {
		return
	}
	switch os.Args[0] {
	case supervisorName:
		j, err := parseJob(os.Args[1:])
		if err != nil {
			fmt.Fprintln(os.Stderr, supervisorName+" is started only by smad exec")
			os.Exit(2)
		}
		// This goroutine is locked to its thread, which makes each of its waits slow.
		go func() {
			supervise(j)
			os.Exit(0)
		}()
		select {}
	case mountHelperName:
		mountAndExec(os.Args[1:])
	}
}

// job is what the launcher tells the supervisor in its arguments. The node is in
// the environment.
type job struct {
	control       int // the descriptor of the channel
	stopLeftovers bool
	nested        bool // another supervisor may be serving this process tree
	path          string
	command       []string
}

func (j job) arguments() []string {
	var ignored []string
	for _, sig := range ignoredAtStart {
		ignored = append(ignored, strconv.Itoa(int(sig)))
	}
	settings := fmt.Sprint(j.control, j.stopLeftovers, j.nested)
	return append([]string{supervisorName, settings, strings.Join(ignored, " "), j.path}, j.command...)
}

// parseJob also ignores the signals that the launcher was started with ignored,
// so that the command inherits that.
func parseJob(args []string) (job, error) {
	const leastArguments = 4
	if len(args) < leastArguments {
		return job{}, os.ErrInvalid
	}
	j := job{path: args[2], command: args[3:]}
	if _, err := fmt.Sscan(args[0], &j.control, &j.stopLeftovers, &j.nested); err != nil {
		return job{}, err
	}
	for field := range strings.FieldsSeq(args[1]) {
		number, err := strconv.Atoi(field)
		if err != nil {
			return job{}, err
		}
		signal.Ignore(unix.Signal(number))
		ignoredAtStart = append(ignoredAtStart, unix.Signal(number))
	}
	return j, nil
}
