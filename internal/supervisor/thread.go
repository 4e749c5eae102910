package supervisor

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
)

// filteredThread is the one thread of this process that is under the filter. It
// is there to start the command, which inherits the filter.
type filteredThread struct {
	listener seccomp.Listener
	work     chan func()
}

// newFilteredThread returns a thread even if it could not be given the filter.
func newFilteredThread() (*filteredThread, error) {
	t := &filteredThread{work: make(chan func())}
	installed := make(chan error)
	go t.run(installed)
	if err := <-installed; err != nil {
		return t, err
	}
	// The thread itself must make no such call before the listener is served.
	_ = unix.IoctlSetInt(int(t.listener), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) // only faster, and new in Linux 6.6
	return t, nil
}

// run leaves its thread locked, so that the runtime ends it.
func (t *filteredThread) run(installed chan<- error) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// The main thread never ends, so hold it while another is picked.
		defer runtime.UnlockOSThread()
		other := make(chan error)
		go t.run(other)
		err := <-other
		installed <- err
		return
	}
	var err error
	t.listener, err = installFilter()
	installed <- err
	for f := range t.work {
		f()
	}
}

func (t *filteredThread) do(f func()) {
	done := make(chan struct{})
	t.work <- func() {
		f()
		close(done)
	}
	<-done
}

// end kills the command, if it is still there: see Pdeathsig.
func (t *filteredThread) end() { close(t.work) }
