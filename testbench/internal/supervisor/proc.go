package supervisor

import (
	"os"
	"strconv"
	"strings"
)

// fields is a file of "name: value" lines under /proc.
type fields string

// readFields gives no fields for a process that has gone.
func readFields(path string) fields {
	text, _ := os.ReadFile(path)
	return fields(text)
}

// number returns a field's value, or 0.
func (f fields) number(name string, base int) uint64 {
	for line := range strings.Lines(string(f)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			n, _ := strconv.ParseUint(strings.TrimSpace(value), base, 64)
			return n
		}
	}
	return 0
}
