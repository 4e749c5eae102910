package peertest

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"
)

// ReadHex returns the bytes of a file of hexadecimal digits, in which spaces and
// lines that start with # do not count.
func ReadHex(t testing.TB, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	var digits strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			digits.WriteString(strings.Join(strings.Fields(line), ""))
		}
	}
	data, err := hex.DecodeString(digits.String())
	Must(t, err)
	return data
}
