// Package framed carries messages over a stream socket, each behind its length
// in two big-endian bytes. It is for sockets that stand for a cable, where a
// packet may be lost but a peer that stalls must hold nothing up.
package framed

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
	"net"
	"sync"
)

const (
	lengthSize = 2

	// MaxMessage is the size of the longest message.
	MaxMessage = math.MaxUint16

	// A packet is dropped if it finds this many bytes waiting in its queue.
	packetLimit = 256 << 10
	// A connection is closed if a control message finds this many.
	controlLimit = 4 * packetLimit
)

// Append appends a message to b as it is in the stream.
func Append(b, message []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(len(message)))
	return append(b, message...)
}

// Reader reads messages.
type Reader struct {
	stream  *bufio.Reader
	message []byte
}

// NewReader reads ahead of the message that it returns.
func NewReader(stream io.Reader) *Reader { return &Reader{stream: bufio.NewReaderSize(stream, 32<<10)} }

// Next waits for a message, which is valid until the next call.
func (r *Reader) Next() ([]byte, error) {
	header, err := r.stream.Peek(lengthSize)
	if err != nil {
		return nil, err
	}
	size := lengthSize + int(binary.BigEndian.Uint16(header))
	if cap(r.message) < size {
		r.message = make([]byte, size)
	}
	if _, err := io.ReadFull(r.stream, r.message[:size]); err != nil {
		return nil, err
	}
	return r.message[lengthSize:size], nil
}

// Class says how a message waits for the socket.
type Class uint8

// The classes. The first two share a queue, which is emptied before that of Data.
const (
	Control Class = iota // never lost while the connection lasts
	SMP
	Data
)

// Writer writes messages from a goroutine of its own. It is safe for concurrent use.
type Writer struct {
	conn net.Conn
	done chan struct{}

	mu     sync.Mutex
	queued sync.Cond
	urgent []byte
	data   []byte
	closed bool
}

// NewWriter takes over the closing of conn, which it also does if a write fails.
func NewWriter(conn net.Conn) *Writer {
	w := &Writer{conn: conn, done: make(chan struct{})}
	w.queued.L = &w.mu
	go w.run()
	return w
}

// Send copies a message to its queue. It never blocks.
func (w *Writer) Send(class Class, message []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	queue := &w.urgent
	if class == Data {
		queue = &w.data
	}
	switch {
	case w.closed:
	case class == Control && len(*queue) > controlLimit:
		w.closeLocked()
	case class == Control || len(*queue) < packetLimit:
		*queue = Append(*queue, message)
		w.queued.Signal()
	}
}

func (w *Writer) run() {
	defer close(w.done)
	var batch []byte
	for {
		batch = w.take(batch[:0])
		if batch == nil {
			return
		}
		if _, err := w.conn.Write(batch); err != nil {
			w.stop()
		}
	}
}

// take waits for messages, and leaves an empty buffer in their place. It returns
// nil once the writer is closed.
func (w *Writer) take(empty []byte) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	for !w.closed && len(w.urgent) == 0 && len(w.data) == 0 {
		w.queued.Wait()
	}
	if w.closed {
		return nil
	}
	queue := &w.urgent
	if len(w.urgent) == 0 {
		queue = &w.data
	}
	batch := *queue
	*queue = empty
	return batch
}

// Close closes the connection, and drops what has not been written.
func (w *Writer) Close() {
	w.stop()
	<-w.done
}

func (w *Writer) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeLocked()
}

func (w *Writer) closeLocked() {
	w.closed = true
	w.queued.Signal()
	_ = w.conn.Close() // it may be closed already
}
