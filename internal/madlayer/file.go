package madlayer

import (
	"syscall"

	"github.com/smad/smad/attrs"
)

const (
	// MaxMessage is the longest read or write, which only RMPP can reach.
	MaxMessage = 64 << 20

	// A file holds at most maxHeld bytes in unread MADs, unfinished sends and
	// partial transfers, each of which counts for overhead bytes more. Past
	// that, writes fail with ENOMEM and arrivals are dropped.
	maxHeld  = 2 * MaxMessage
	overhead = 512

	maxAgents = 32
)

// File is an open umad device.
type File struct {
	port       *Port
	onReadable func()
	agents     [maxAgents]*agent
	queue      []*message
	headerSize int
	used       bool // an agent has been registered, which fixes headerSize
	held       int
}

// Open opens the port's umad device. It calls onReadable whenever the file's
// queue stops being empty.
func (p *Port) Open(onReadable func()) *File {
	return &File{port: p, onReadable: onReadable, headerSize: oldHeaderSize}
}

// Close unregisters the file's agents and abandons their sends.
func (f *File) Close() {
	for _, a := range f.agents {
		if a != nil {
			a.unregister()
		}
	}
}

// Readable reports whether a message waits.
func (f *File) Readable() bool { return len(f.queue) > 0 }

// Read returns the next message, with its header, for a buffer of size bytes.
// If that holds one packet but not the whole message, it returns the first
// packet along with ENOSPC. After any error the message stays queued.
func (f *File) Read(size int) ([]byte, error) {
	if size < f.headerSize {
		return nil, syscall.EINVAL
	}
	if !f.Readable() {
		return nil, syscall.EAGAIN
	}
	m, room := f.queue[0], size-f.headerSize
	first := min(len(m.mad), f.port.madSize(m.mad))
	switch head := m.bytes()[:f.headerSize]; {
	case room < first:
		return nil, syscall.EINVAL
	case room < len(m.mad):
		return append(head, m.mad[:first]...), syscall.ENOSPC
	default:
		f.queue[0], f.queue = nil, f.queue[1:]
		f.release(len(m.mad))
		return append(head, m.mad...), nil
	}
}

// Write sends the MAD that follows the header in b. It keeps no reference to b.
func (f *File) Write(b []byte) error {
	if len(b) < f.headerSize+rmppHeaderEnd || len(b) > MaxMessage {
		return syscall.EINVAL
	}
	h := parseHeader(b[:f.headerSize])
	switch {
	case h.Agent >= maxAgents:
		return syscall.EINVAL
	case f.agents[h.Agent] == nil:
		return syscall.EIO
	}
	return f.agents[h.Agent].send(h, append(attrs.MAD(nil), b[f.headerSize:]...))
}

func (f *File) enqueue(m *message) {
	if !f.hold(len(m.mad)) {
		return
	}
	if f.queue = append(f.queue, m); len(f.queue) == 1 {
		f.onReadable()
	}
}

// hold counts something of size bytes against the file's limit, if it fits.
func (f *File) hold(size int) bool {
	if f.held+size+overhead > maxHeld {
		return false
	}
	f.held += size + overhead
	return true
}

func (f *File) release(size int) { f.held -= size + overhead }
