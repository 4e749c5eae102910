package peertest

import (
	"regexp"
	"strings"
	"testing"
)

// Field returns the value on the line "name:....value" of a tool's output.
func Field(output, name string) string {
	m := regexp.MustCompile(`(?m)^\s*` + regexp.QuoteMeta(name) + `:?\.+(.*)$`).FindStringSubmatch(output)
	if m == nil {
		return "(no field " + name + ")"
	}
	return strings.TrimSpace(m[1])
}

// WantFields checks lines "name:....value" of a tool's output; pairs alternates
// names and values.
func WantFields(t testing.TB, output string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := Field(output, pairs[i]); got != pairs[i+1] {
			t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

// WantText checks that each part is somewhere in a tool's output.
func WantText(t testing.TB, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from:\n%s", part, output)
		}
	}
}
