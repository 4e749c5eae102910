package umadsock

import (
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
)

// maxThreads bounds the threads that a session remembers.
const maxThreads = 16

// thread is a caller that a lease has served.
type thread struct {
	// descriptors is its /proc/TID/fd. That stays the folder of this very
	// thread, even if another comes to have its ID.
	descriptors int
	// memory is its /proc/TID/mem, on a host where only an ancestor, such as
	// the client, may open that or use process_vm_readv.
	memory int
	// files are its descriptors that this lease has looked up, which costs a
	// quarter of an SMP. A call that could change one ends the lease.
	files map[int]*openFile
}

// thread returns a caller, or nil if it is out of sight.
func (s *session) thread(id uint32) *thread {
	if known := s.threads[id]; known != nil {
		return known
	}
	if len(s.threads) == maxThreads {
		s.forgetThreads()
	}
	descriptors, err := unix.Open(fmt.Sprintf("/proc/%d/fd", id), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	t := &thread{descriptors: descriptors, memory: noDescriptor, files: map[int]*openFile{}}
	s.threads[id] = t
	return t
}

// keepMemory takes over the descriptor of a thread's memory.
func (s *session) keepMemory(id uint32, memory int) {
	s.forgetThread(id)
	t := s.thread(id)
	if t == nil {
		_ = unix.Close(memory)
		return
	}
	t.memory = memory
}

func (s *session) forgetThread(id uint32) {
	t := s.threads[id]
	if t == nil {
		return
	}
	_ = unix.Close(t.descriptors)
	if t.memory != noDescriptor {
		_ = unix.Close(t.memory)
	}
	delete(s.threads, id)
}

func (s *session) forgetThreads() {
	for id := range s.threads {
		s.forgetThread(id)
	}
}

// findFile returns the caller of a read or write, and the file that it names.
// The file is nil if it is not one of this session's.
func (s *session) findFile(c *seccomp.Call) (*thread, *openFile) {
	caller := s.thread(c.Thread)
	if caller == nil {
		return nil, nil
	}
	if f := caller.files[c.Int(0)]; f != nil {
		return caller, f
	}
	var st unix.Stat_t
	if unix.Fstatat(caller.descriptors, strconv.Itoa(c.Int(0)), &st, 0) != nil {
		s.forgetThread(c.Thread)
		return nil, nil
	}
	for _, f := range s.files {
		if f.inode == st.Ino && st.Mode&unix.S_IFMT == unix.S_IFIFO {
			caller.files[c.Int(0)] = f
			return caller, f
		}
	}
	return nil, nil
}

func (t *thread) peek(c *seccomp.Call, address uint64, b []byte) error {
	if t.memory == noDescriptor {
		return c.Peek(address, b)
	}
	if n, _ := unix.Pread(t.memory, b, int64(address)); n != len(b) {
		return unix.EFAULT
	}
	return nil
}

func (t *thread) poke(c *seccomp.Call, address uint64, b []byte) error {
	if t.memory == noDescriptor {
		return c.Poke(address, b)
	}
	if n, _ := unix.Pwrite(t.memory, b, int64(address)); n != len(b) {
		return unix.EFAULT
	}
	return nil
}
