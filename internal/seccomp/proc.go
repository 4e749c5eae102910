package seccomp

import (
	"os"
	"strconv"
	"strings"
)

// Fields is a file of "name: value" lines under /proc.
type Fields string

// ReadFields gives no fields for a process that has gone.
func ReadFields(path string) Fields {
	text, _ := os.ReadFile(path)
	return Fields(text)
}

// Number returns a field's value, or 0.
func (f Fields) Number(name string, base int) uint64 {
	for line := range strings.Lines(string(f)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			n, _ := strconv.ParseUint(strings.TrimSpace(value), base, 64)
			return n
		}
	}
	return 0
}
