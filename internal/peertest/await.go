package peertest

import (
	"testing"
	"time"
)

// Await returns the next value from a channel.
func Await[T any](t testing.TB, what string, values <-chan T) T {
	t.Helper()
	select {
	case value := <-values:
		return value
	case <-time.After(patience):
		t.Fatalf("gave up waiting for %s", what)
		var none T
		return none
	}
}
