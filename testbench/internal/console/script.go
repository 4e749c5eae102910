package console

import (
	"fmt"
	"os"
	"strings"

	"github.com/smad/smad/testbench/internal/lex"
	"github.com/smad/smad/testbench/result"
)

// Limits on command files.
const (
	maxScriptDepth = 16
	maxScripts     = 1 << 12
	maxKeptSteps   = 1 << 10
)

// scriptRun is the progress of a command file and of the files that it calls.
type scriptRun struct {
	depth  int
	files  int  // read so far
	quit   bool // Quit was run, which ends every file
	result result.Script
}

// runFile runs the file that the rest of the line names, up to the first
// command that fails, or to Quit.
func (c *call) runFile() error {
	name := strings.Trim(c.args.Rest(), `"`)
	file, err := c.openScript(name)
	if err != nil {
		return err
	}
	defer file.Close()
	c.script.depth++
	defer func() { c.script.depth-- }()

	lines := lex.Lines(file)
	number := 0
	for !c.script.quit && lines.Scan() {
		number++
		if err := c.runStep(name, number, lines.Text()); err != nil {
			return fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", name, number+1, err)
	}
	return nil
}

func (c *call) openScript(name string) (*os.File, error) {
	c.script.files++
	if c.script.depth == maxScriptDepth || c.script.files > maxScripts {
		return nil, fmt.Errorf("more than %d command files, or nested deeper than %d", maxScripts, maxScriptDepth)
	}
	path, err := c.path(name)
	if err != nil {
		return nil, err
	}
	// Opening a pipe could wait for ever.
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", name)
	}
	return os.Open(path)
}

func (c *call) runStep(file string, number int, line string) error {
	if err := c.interrupted(); err != nil {
		return err
	}
	step := *c
	step.args = lex.Cursor(line)
	if step.args.Take("!") {
		return step.runFile()
	}
	words := step.args
	answer, err := step.runAndPrint()
	if answer != nil && c.request.KeepSteps {
		c.script.keep(result.Step{File: file, Line: number, Command: words.Keyword(), Result: answer})
	}
	return err
}

func (s *scriptRun) keep(step result.Step) {
	if len(s.result.Steps) == maxKeptSteps {
		s.result.Steps = s.result.Steps[1:]
		s.result.Omitted++
	}
	s.result.Steps = append(s.result.Steps, step)
}
