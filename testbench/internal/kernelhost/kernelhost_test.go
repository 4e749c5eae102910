package kernelhost_test

import (
	"crypto/rand"
	"io"
	"log/slog"
	"net"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// startBench returns the address of a bench whose ports are Active. The tests in a
// guest have the real driver; these play it.
func startBench(t testing.TB) string {
	options := testbench.Options{RealTime: true, SocketName: "test-" + rand.Text(), Log: slog.New(slog.DiscardHandler)}
	b, err := testbench.New(peertest.FatTree(2, 2), options)
	peertest.Must(t, err)
	t.Cleanup(b.Close)
	manager, err := b.Attach("H1")
	peertest.Must(t, err)
	peertest.Must(t, manager.BringUp())
	peertest.Must(t, b.Run("Start", nil))
	return kernelmsg.SocketAddress(options.SocketName)
}

// converse attaches H0, sends a message, and returns the socket.
func converse(t testing.TB, address string, message []byte) *net.UnixConn {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
	peertest.Must(t, err)
	stream := framed.Append(nil, kernelmsg.AppendRequest(nil, "H0"))
	_, err = socket.Write(framed.Append(stream, message))
	peertest.Must(t, err)
	return socket
}

// localSMP returns the question that the kernel makes of a zero-hop SMP.
func localSMP(m attrs.MAD) []byte {
	m.SetHopPointer(1)
	return kernelmsg.Encode(&kernelmsg.LocalMAD{
		Header: kernelmsg.Header{Type: kernelmsg.TypeQuestion, Port: 1},
		MAD:    [attrs.MADSize]byte(m),
	})
}

func TestStateComesBeforeTheReplyToASet(t *testing.T) {
	const newPKey = 0x8001
	set := attrs.NewSMP(attrs.MethodSet, attrs.IDPKeyTable, 0).Direct()
	copy(set.Data(), "\xff\xff\x80\x01")
	socket := converse(t, startBench(t), localSMP(set))
	defer socket.Close()
	var port kernelmsg.Port
	reader := framed.NewReader(socket)
	for {
		message, err := reader.Next()
		peertest.Must(t, err)
		header, _ := kernelmsg.ReadHeader(message) // the bench's consent has none
		if header.Type == kernelmsg.TypePort {
			peertest.Must(t, kernelmsg.Decode(message, &port))
		}
		if header.Type == kernelmsg.TypeAnswer {
			break
		}
	}
	if port.PKeys[1] != newPKey || port.State != attrs.Active {
		t.Errorf("when the reply came, the driver had %+v", port)
	}
}

// Whatever the driver says, the bench goes on, and lets the node be attached again.
func FuzzDriver(f *testing.F) {
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1)
	f.Add(localSMP(get))
	f.Add(kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{DLID: attrs.PermissiveLID, Payload: get}))
	f.Add(kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{DLID: attrs.PermissiveLID, Payload: get[:9]}))
	f.Add(kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{DLID: 0xc000, DestQP: 0xffffff, GRH: &attrs.GRH{}}))
	f.Add(kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{DLID: 1, DestQP: 1, PKey: attrs.DefaultPKey, Payload: make([]byte, 4096)}))
	f.Add(kernelmsg.AppendPacket(nil, 2, &attrs.Datagram{}))
	f.Add([]byte("\x08\x01\xff\xff\xff\xff"))
	f.Add([]byte("\x06\x00short"))
	f.Add([]byte{})
	address := startBench(f)
	f.Fuzz(func(t *testing.T, message []byte) {
		socket := converse(t, address, message[:min(len(message), framed.MaxMessage)])
		defer socket.Close()
		refusal, err := framed.NewReader(socket).Next()
		if err == nil && len(refusal) > 0 {
			t.Fatalf("the bench refused: %s", refusal)
		}
		peertest.Must(t, socket.CloseWrite())
		_, _ = io.Copy(io.Discard, socket) // until the node is detached
	})
}
