package e2e_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func init() {
	paths = append(paths, path{"umad", func(t *testing.T, topology string, flags ...string) *peertest.Sim {
		sim := peertest.StartSim(t, topology, append([]string{"--external=" + theHCA + "=hca"}, flags...)...)
		peertest.Start(t, sim.UmadDaemon(theHCA, "hca")).WaitFor("serving")
		return sim
	}})
}
