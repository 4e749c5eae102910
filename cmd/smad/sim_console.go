package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/smad/smad/testbench"
)

// maxConsoleLine is above the bench's own limit, so that the bench reports it.
const maxConsoleLine = 8192

// backgroundPoll is how often a bench in the background of a shell looks
// whether it has been given the terminal.
const backgroundPoll = 200 * time.Millisecond

// runConsole reads commands until Quit or the end of input. The bench outlives
// the input. If the output's reader stalls, only the console waits for it; if
// that reader leaves, commands go on.
func runConsole(bench *testbench.Bench, in io.Reader, out io.Writer) {
	// Reading the terminal from the background would otherwise stop the whole process.
	signal.Ignore(syscall.SIGTTIN)
	lines := bufio.NewReaderSize(foregroundReader{in: in, done: bench.Done()}, maxConsoleLine)
	for !isClosed(bench.Done()) {
		fmt.Fprint(out, prompt(bench))
		line, err := readCommand(lines)
		if err != nil {
			return
		}
		if err := bench.Run(line, out); err != nil {
			fmt.Fprintf(out, "# %v\n", err)
		}
	}
}

// readCommand returns a line, or the start of one that is too long.
func readCommand(lines *bufio.Reader) (string, error) {
	start, more, err := lines.ReadLine()
	line := strings.TrimPrefix(string(start), "\ufeff")
	for more && err == nil {
		_, more, err = lines.ReadLine()
	}
	return line, err
}

// foregroundReader waits while its terminal belongs to another job, which Linux
// reports as EIO once SIGTTIN is ignored.
type foregroundReader struct {
	in   io.Reader
	done <-chan struct{}
}

func (r foregroundReader) Read(buffer []byte) (int, error) {
	for {
		n, err := r.in.Read(buffer)
		if !errors.Is(err, syscall.EIO) || isClosed(r.done) {
			return n, err
		}
		time.Sleep(backgroundPoll)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func prompt(bench *testbench.Bench) string {
	if isClosed(bench.Started()) {
		return "sim> "
	}
	return "sim (inactive)> "
}

// plainLog returns a logger whose lines start with their level, not the time.
func plainLog() *slog.Logger {
	log.SetFlags(0)
	return slog.Default()
}
