package e2e_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func init() {
	paths = append(paths, path{"mailbox", func(t *testing.T, topology string, flags ...string) *peertest.Sim {
		sim := peertest.StartSim(t, topology, append([]string{"--external=" + theSwitch + "=switch", "--external=" + theHCA + "=hca"}, flags...)...)
		sim.Daemon("switch")
		sim.Daemon("hca")
		return sim
	}})
}
