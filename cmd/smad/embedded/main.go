// Command smad-embedded is smad's daemon for a management CPU: run and ctl, with
// the back ends that need nothing of Linux's network stack.
package main

import (
	"runtime"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/agent/daemon/sdk"
	"github.com/smad/smad/hw/regs"
)

// version is set by the linker in packaged builds.
var version string

func main() {
	// One goroutine does nearly all the work, and each further processor would
	// cost a cache of heap pages. Nothing here could read a memory profile.
	runtime.GOMAXPROCS(1)
	runtime.MemProfileRate = 0

	daemon.Program{
		Name:     "smad",
		Version:  version,
		BackEnds: []daemon.BackEnd{mapped.BackEnd(), sdk.BackEnd()},
		Samples:  map[string]string{"map": regs.ReferenceMap()},
	}.Main()
}
