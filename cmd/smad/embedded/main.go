// Command smad-embedded is smad's daemon for a management CPU: run and ctl, with
// the back ends that need nothing of Linux's network stack.
package main

import (
	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/agent/daemon/sdk"
	"github.com/smad/smad/hw/regs"
)

// version is set by the linker in packaged builds.
var version string

func main() {
	daemon.Program{
		Name:     "smad",
		Version:  version,
		BackEnds: []daemon.BackEnd{mapped.BackEnd(), sdk.BackEnd()},
		Samples:  map[string]string{"map": regs.ReferenceMap()},
	}.Main()
}
