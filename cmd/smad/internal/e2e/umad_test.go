package e2e_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func init() {
	paths = append(paths, path{name: "umad", start: startThroughUmad})
}

// startThroughUmad has the daemon serve the adapter, under smad exec.
func startThroughUmad(t *testing.T, topology string, flags ...string) *peertest.Sim {
	sim := peertest.StartSim(t, topology, append([]string{"--external=" + theHCA + "=hca"}, flags...)...)
	peertest.Start(t, sim.UmadDaemon(theHCA, "hca")).WaitFor("serving")
	return sim
}
