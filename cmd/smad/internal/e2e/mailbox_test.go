package e2e_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func init() {
	paths = append(paths, path{name: "mailbox", start: startBehindMailboxes})
}

func startBehindMailboxes(t *testing.T, topology string, flags ...string) *peertest.Sim {
	external := []string{"--external=" + theSwitch + "=switch", "--external=" + theHCA + "=hca"}
	sim := peertest.StartSim(t, topology, append(external, flags...)...)
	sim.Daemon("switch")
	sim.Daemon("hca")
	return sim
}
