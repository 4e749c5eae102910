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

// Text returns a field's value, or "".
func (f Fields) Text(name string) string {
	for line := range strings.Lines(string(f)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Number returns a field's value, or 0.
func (f Fields) Number(name string, base int) uint64 {
	n, _ := strconv.ParseUint(f.Text(name), base, 64)
	return n
}
