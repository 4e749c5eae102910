package topology

import (
	"regexp"
	"strings"
)

// pattern compiles an expression whose \s takes any space. Text that was copied
// from a web page has no-break spaces.
func pattern(expression string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(expression, `\s`, `[\s\pZ]`))
}

var terminalControl = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// withoutColors drops what grep or a shell has added for a terminal. Between
// quotes or braces it may be a description's own, and stays.
func withoutColors(line string) string {
	if !strings.Contains(line, "\x1b") {
		return line
	}
	start := strings.IndexAny(line, `"'{`)
	end := strings.LastIndexAny(line, `"'}`)
	if start < 0 || end < start {
		return terminalControl.ReplaceAllString(line, "")
	}
	return terminalControl.ReplaceAllString(line[:start], "") + line[start:end] + terminalControl.ReplaceAllString(line[end:], "")
}
