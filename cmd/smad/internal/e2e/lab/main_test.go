// Package lab_test judges smad sim as a process, and as a lab for a real manager.
package lab_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// pair is two hosts on one switch.
const pair = `
Hca 1 "A"
[1] "S"[1]
Switch 4 "S"
[1] "A"[1]
[2] "B"[1]
Hca 1 "B"
[1] "S"[2]
`
