package madlayer

import (
	"container/list"
	"slices"
	"syscall"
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
	queue      list.List // of *message
	lastRead   *message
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
func (f *File) Readable() bool { return f.queue.Len() > 0 }

// Read appends the next message, with its header, to dst, for a program whose
// buffer has size bytes. If that holds one packet but not the whole message, it
// gives the first packet along with ENOSPC. After any error the message stays queued.
func (f *File) Read(dst []byte, size int) ([]byte, error) {
	f.lastRead = nil
	if size < f.headerSize {
		return dst, syscall.EINVAL
	}
	if !f.Readable() {
		return dst, syscall.EAGAIN
	}
	m := f.queue.Front().Value.(*message)
	room := size - f.headerSize
	firstPacket := min(len(m.mad), f.port.madSize(m.mad))
	if room < firstPacket {
		return dst, syscall.EINVAL
	}
	dst = m.appendTo(dst, f.headerSize)
	if room < len(m.mad) {
		return append(dst, m.mad[:firstPacket]...), syscall.ENOSPC
	}
	f.queue.Remove(f.queue.Front())
	f.release(len(m.mad))
	f.lastRead = m
	return append(dst, m.mad...), nil
}

// Unread puts back the message that the last Read took, if it took one. It is
// for a program whose buffer turns out to be bad.
func (f *File) Unread() {
	if f.lastRead != nil && f.hold(len(f.lastRead.mad)) {
		f.queue.PushFront(f.lastRead)
	}
	f.lastRead = nil
}

// Write sends the MAD that follows the header in b. It keeps no reference to b.
func (f *File) Write(b []byte) error {
	if len(b) < f.headerSize+rmppHeaderEnd || len(b) > MaxMessage {
		return syscall.EINVAL
	}
	h := parseHeader(b[:f.headerSize])
	if h.agent >= maxAgents {
		return syscall.EINVAL
	}
	a := f.agents[h.agent]
	if a == nil {
		return syscall.EIO
	}
	return a.write(message{header: h, mad: slices.Clone(b[f.headerSize:])})
}

func (f *File) enqueue(m *message) {
	if !f.hold(len(m.mad)) {
		return
	}
	f.queue.PushBack(m)
	if f.queue.Len() == 1 {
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
