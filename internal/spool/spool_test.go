package spool_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/spool"
)

// output is a destination that a test can stall or break.
type output struct {
	entered chan struct{} // receives when a write begins
	stall   sync.Mutex    // held while the reader takes nothing

	mu   sync.Mutex
	text bytes.Buffer
	err  error
}

func newOutput() *output { return &output{entered: make(chan struct{}, 1000)} }

func (o *output) Write(data []byte) (int, error) {
	o.entered <- struct{}{}
	o.stall.Lock()
	defer o.stall.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.err = err
}

func notice(lost uint64) []byte { return fmt.Appendf(nil, "lost %d\n", lost) }

func TestRecordsLeaveInOrder(t *testing.T) {
	out := newOutput()
	w := spool.New(out, spool.Options{Limit: 1 << 20})
	var want strings.Builder
	for i := range 500 {
		fmt.Fprintln(w, i)
		fmt.Fprintln(&want, i)
	}
	peertest.Must(t, w.Close())
	if out.String() != want.String() || w.Lost() != 0 {
		t.Errorf("lost %d, and wrote:\n%s", w.Lost(), out)
	}
}

func TestStalledReaderCostsOnlyRecords(t *testing.T) {
	out := newOutput()
	out.stall.Lock()
	w := spool.New(out, spool.Options{Limit: 8, Notice: notice})
	defer w.Close()
	fmt.Fprintln(w, "one")
	<-out.entered
	for _, word := range []string{"two", "six", "ten", "end"} {
		fmt.Fprintln(w, word)
	}
	out.stall.Unlock()
	peertest.Eventually(t, "the gap to be marked", func() bool { return out.String() == "one\ntwo\nsix\nlost 2\n" })
	if w.Lost() != 2 {
		t.Errorf("lost %d, want 2", w.Lost())
	}
}

func TestCloseGivesUpOnAStalledReader(t *testing.T) {
	out := newOutput()
	out.stall.Lock()
	defer out.stall.Unlock()
	w := spool.New(out, spool.Options{Limit: 100})
	fmt.Fprintln(w, "one")
	<-out.entered
	fmt.Fprintln(w, "two")
	peertest.Must(t, w.Close())
	if w.Lost() != 2 {
		t.Errorf("lost %d, want 2", w.Lost())
	}
}

func TestOutputRecoversFromAFullDisk(t *testing.T) {
	out := newOutput()
	out.fail(syscall.ENOSPC)
	failures := make(chan error, 1)
	w := spool.New(out, spool.Options{
		Limit:  100,
		Notice: notice,
		Failed: func(err error) { failures <- err },
	})
	fmt.Fprintln(w, "one")
	<-failures
	out.fail(nil)
	fmt.Fprintln(w, "two")
	peertest.Must(t, w.Close())
	if out.String() != "lost 1\ntwo\n" {
		t.Errorf("wrote %q", out)
	}
}

func TestStopOnErrorWritesNothingPastAGap(t *testing.T) {
	out := newOutput()
	out.fail(syscall.ENOSPC)
	failures := make(chan error, 1)
	w := spool.New(out, spool.Options{
		Limit:       100,
		StopOnError: true,
		Failed:      func(err error) { failures <- err },
	})
	fmt.Fprintln(w, "one")
	<-failures
	out.fail(nil)
	fmt.Fprintln(w, "two")
	peertest.Must(t, w.Close())
	if out.String() != "" || w.Lost() != 2 {
		t.Errorf("lost %d, and wrote %q", w.Lost(), out)
	}
}
