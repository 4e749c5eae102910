package wait_test

import (
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
	"github.com/smad/smad/testbench/internal/wait"
)

const pair = `
Hca 1 "A"
[1] "S"[1]
Switch 2 "S"
[1] "A"[1]
`

// No timer runs within one call of Do, so the test does not race the end of the hold.
func TestSweepStandsStillAfterTheAwaitedSMP(t *testing.T) {
	for name, condition := range map[string]func(*wait.Wait){
		"smp": func(w *wait.Wait) { w.ForSMP(2) },
		"set": func(w *wait.Wait) { w.ForSet(nil, attrs.IDLinearForwardingTable) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFabric(t)
			host := f.Nodes[0].Port(1)
			replies := make(chan struct{}, 3)
			send := func(method attrs.Method) {
				m := attrs.NewSMP(method, attrs.IDLinearForwardingTable, 0).Direct(1)
				f.Send(host, fabric.NewPacket(hw.Packet{MAD: m, DLID: attrs.PermissiveLID}))
			}
			f.Do(func() {
				host.Listen(func(*fabric.Packet) bool {
					replies <- struct{}{}
					return true
				})
				w := wait.NewWaiter(f).Start(time.Hour)
				condition(w)
				send(attrs.MethodGet)
				send(attrs.MethodSet)
				send(attrs.MethodGet)
				if outcome := w.Outcome(); !outcome.Met || outcome.SMPs != 2 || len(replies) != 2 {
					t.Errorf("got %+v and %d replies, want 2 SMPs and their replies", outcome, len(replies))
				}
			})
			for range cap(replies) {
				peertest.Await(t, "the reply to the SMP that was held", replies)
			}
		})
	}
}

func newFabric(t *testing.T) *fabric.Fabric {
	read, err := topology.Read("pair", strings.NewReader(pair), topology.Options{})
	peertest.Must(t, err)
	f, err := fabric.New(read, fabric.Options{RealTime: true})
	peertest.Must(t, err)
	t.Cleanup(func() { f.Do(f.Stop) })
	return f
}
