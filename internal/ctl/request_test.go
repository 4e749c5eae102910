package ctl

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzRequest holds that any bytes can be read, and that words arrive unchanged.
func FuzzRequest(f *testing.F) {
	f.Add(`"big" host`)
	f.Add(`{"version":1,"args":["IWY="]}` + "\n!f\n")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := readRequest(bytes.NewBufferString(text)); err == nil {
			r.statusOf()
		}
		sent := newRequest([]string{"describe", text})
		data, err := sent.encode()
		if err != nil || len(sent.line) >= maxLine {
			return
		}
		got, err := readRequest(bytes.NewReader(data))
		if err != nil || !slices.Equal(got.args, sent.args) {
			t.Errorf("%q arrived as %q, %v", sent.args, got.args, err)
		}
	})
}
