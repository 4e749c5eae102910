// Package backends holds the configuration sections of smad's own back ends.
// They use only what a vendor's can.
package backends

import (
	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/agent/daemon/cabled"
	"github.com/smad/smad/agent/daemon/mapped"
	"github.com/smad/smad/agent/daemon/sdk"
)

// All returns the back ends of smad run.
func All() []daemon.BackEnd {
	return []daemon.BackEnd{
		mapped.BackEnd(),
		sdk.BackEnd(),
		cabled.BackEnd(),
		{Name: "umad", New: func() daemon.Section { return new(umadSection) }, TransportOnly: true},
		{Name: "rxe", New: func() daemon.Section { return new(rxeSection) }},
		{Name: "softswitch", New: func() daemon.Section { return new(softSwitchSection) }},
	}
}
