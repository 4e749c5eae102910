package ibsim_test

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/ibsim"
	"github.com/smad/smad/testbench/internal/topology"
)

// A time-out that arrives as a tool gives up by itself, after one second, can
// hang the preload library.
func TestTimeOutComesWellBeforeTheToolsOwn(t *testing.T) {
	const timedOut = 110
	read, err := topology.Read("test", strings.NewReader(`Hca 1 "A"`), topology.Options{})
	peertest.Must(t, err)
	f, err := fabric.New(read, fabric.Options{})
	peertest.Must(t, err)
	taken := make(chan struct{})
	f.Nodes[0].Port(1).Listen(func(*fabric.Packet) bool {
		close(taken)
		return true
	})
	sim := peertest.NewSim(t)
	server, err := ibsim.Listen(f, sim.Name, netip.AddrPort{}, func(string, ...any) {})
	peertest.Must(t, err)
	defer server.Wait()
	defer f.Do(server.Close)

	c := sim.NewClient(t)
	peertest.Must(t, c.Connect("A", false))
	message := peertest.NodeInfoRequest()
	attrs.MAD(message[peertest.DataMAD:]).SetAttributeID(attrs.IDSMInfo)
	_, err = unix.Write(c.Data, message)
	peertest.Must(t, err)
	<-taken
	f.Wait(900 * time.Millisecond)
	peertest.Must(t, peertest.Read(c.Data, message))
	if status := binary.BigEndian.Uint32(message[peertest.DataStatus:]); status != timedOut {
		t.Errorf("the status is %d", status)
	}
}
