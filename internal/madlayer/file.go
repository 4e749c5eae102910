package madlayer

import (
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
	unread     queue
	lastRead   queue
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
func (f *File) Readable() bool { return !f.unread.isEmpty() }

// Read appends the next message, with its header, to dst, for a program whose
// buffer has size bytes. If that holds one packet but not the whole message, it
// gives the first packet along with ENOSPC. After any error the message stays queued.
func (f *File) Read(dst []byte, size int) ([]byte, error) {
	f.lastRead = queue{}
	return f.readNext(dst, size)
}

// ReadEach is Read for each buffer of a readv, up to the first that fails or is not
// filled. total leaves out what a failed one has appended.
func (f *File) ReadEach(dst []byte, sizes []int) (data []byte, total int, err error) {
	f.lastRead = queue{}
	for _, size := range sizes {
		before := len(dst)
		dst, err = f.readNext(dst, size)
		if err != nil {
			break
		}
		moved := len(dst) - before
		total += moved
		if moved < size {
			break
		}
	}
	return dst, total, err
}

func (f *File) readNext(dst []byte, size int) ([]byte, error) {
	if size < f.headerSize {
		return dst, syscall.EINVAL
	}
	if !f.Readable() {
		return dst, syscall.EAGAIN
	}
	m := f.unread.first
	room := size - f.headerSize
	firstPacket := min(len(m.mad), f.port.madSize(m.mad))
	if room < firstPacket {
		return dst, syscall.EINVAL
	}
	dst = m.appendTo(dst, f.headerSize)
	if room < len(m.mad) {
		return append(dst, m.mad[:firstPacket]...), syscall.ENOSPC
	}
	f.lastRead.push(f.unread.pop())
	f.release(len(m.mad))
	return append(dst, m.mad...), nil
}

// Unread puts back what the last Read or ReadEach took. It is for a program whose
// buffer turns out to be bad.
func (f *File) Unread() {
	for m := f.lastRead.first; m != nil; m = m.next {
		f.held += len(m.mad) + overhead // even past the limit, since nothing may be lost
	}
	f.unread.prepend(f.lastRead)
	f.lastRead = queue{}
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
	return a.write(h, b[f.headerSize:])
}

func (f *File) enqueue(m *message) {
	if !f.hold(len(m.mad)) {
		return
	}
	wasEmpty := f.unread.isEmpty()
	f.unread.push(m)
	if wasEmpty {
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
