package exec_test

import (
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/umad"
	"github.com/smad/smad/internal/peertest"
)

// The report that a trap's wait is over can be read after its next wait has begun.
func TestUmadTransportResendsATrapThatIsPending(t *testing.T) {
	if outside(t) {
		return
	}
	transport, err := umad.Open(umad.Options{Device: "smad0", Vendor: &umad.Vendor{Class: 0x09}})
	peertest.Must(t, err)
	defer transport.Close()
	trap := hw.Packet{MAD: attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0), DLID: 9, Port: 1, Resend: time.Millisecond}
	trap.MAD.SetClass(0x09)
	peertest.Must(t, transport.Send(&trap))
	peertest.Eventually(t, "the transport's file to be readable", func() bool { return readable(firstDescriptor) })
	trap.Resend = time.Hour
	peertest.Must(t, transport.Send(&trap))
	if received, err := transport.Receive(&hw.Packet{}); received || err != nil {
		t.Errorf("a time-out was passed on: %v, %v", received, err)
	}
	peertest.Must(t, transport.Send(&trap))
}
