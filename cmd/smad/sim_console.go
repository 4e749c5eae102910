package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"log/slog"
	"strings"

	"github.com/smad/smad/testbench"
)

// maxConsoleLine is above the bench's own limit, so that the bench reports it.
const maxConsoleLine = 8192

// runConsole reads commands until Quit or the end of input. The bench outlives the input.
func runConsole(bench *testbench.Bench, in io.Reader, out io.Writer) {
	for lines := bufio.NewReaderSize(in, maxConsoleLine); ; {
		select {
		case <-bench.Done():
			return
		default:
			fmt.Fprint(out, prompt(bench))
		}
		first, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		line := strings.TrimPrefix(string(first), "\ufeff")
		for more {
			_, more, _ = lines.ReadLine()
		}
		if err := bench.Run(line, out); err != nil {
			fmt.Fprintf(out, "# %v\n", err)
		}
	}
}

func prompt(bench *testbench.Bench) string {
	select {
	case <-bench.Started():
		return "sim> "
	default:
		return "sim (inactive)> "
	}
}

// plainLog returns a logger whose lines start with their level, not the time.
func plainLog() *slog.Logger {
	log.SetFlags(0)
	return slog.Default()
}
