package framed_test

import (
	"errors"
	"io"
	"net"
	"testing"

	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/peertest"
)

// stalled returns a writer whose peer has not read anything yet.
func stalled(t *testing.T) (*framed.Writer, *framed.Reader) {
	near, far := net.Pipe()
	w := framed.NewWriter(near)
	t.Cleanup(w.Close)
	return w, framed.NewReader(far)
}

func TestFloodIsDroppedAndOvertaken(t *testing.T) {
	const flood, size = 10_000, 1000
	const oneBatch = 256<<10/size + 1
	w, r := stalled(t)
	for range flood {
		w.Send(framed.Data, make([]byte, size))
	}
	w.Send(framed.SMP, []byte("smp"))
	w.Send(framed.Control, []byte("control"))
	before := 0
	for {
		message, err := r.Next()
		peertest.Must(t, err)
		if string(message) == "smp" {
			break
		}
		before++
	}
	if before > oneBatch {
		t.Errorf("the SMP waited for %d packets", before)
	}
	if message, err := r.Next(); string(message) != "control" {
		t.Errorf("after the SMP came %.10q, %v", message, err)
	}
}

func TestPeerThatNeverReadsIsCutOff(t *testing.T) {
	w, r := stalled(t)
	for range 3000 {
		w.Send(framed.Control, make([]byte, 1000))
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("the peer got %v", err)
	}
}
