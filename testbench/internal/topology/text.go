package topology

import (
	"regexp"
	"strings"
	"sync"
)

// pattern compiles an expression whose \s, outside brackets, takes any space:
// text that was copied from a web page has no-break spaces. It compiles on first
// use, since most files, and most of smad's commands, need none.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(expression, `\s`, `[\s\pZ]`))
	})
}

var terminalControl = pattern(`\x1b\[[0-9;?]*[A-Za-z]`)

// withoutColors drops what grep or a shell has added for a terminal. Between
// quotes or braces it may be a description's own, and stays.
func withoutColors(line string) string {
	if !strings.Contains(line, "\x1b") {
		return line
	}
	start := strings.IndexAny(line, `"'{`)
	end := strings.LastIndexAny(line, `"'}`)
	if start < 0 || end < start {
		return terminalControl().ReplaceAllString(line, "")
	}
	return terminalControl().ReplaceAllString(line[:start], "") + line[start:end] + terminalControl().ReplaceAllString(line[end:], "")
}
