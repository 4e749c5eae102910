package umadsock

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madlayer"
)

// MaxMessage is the longest read or write.
const MaxMessage = madlayer.MaxMessage

// File is a file on a node of a bench. Its calls block, and fail with the errno
// that the kernel would give: EIO once the bench has gone.
type File struct {
	Node

	fd     int
	socket *os.File
	in     *bufio.Reader
	broken bool
	queued bool     // the bench has something to read
	ahead  [][]byte // read along with a write, and older than what is queued
}

// refusal is a failed open.
type refusal struct {
	reason string
	errno  unix.Errno
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.errno }

// Open opens a file on a node of the bench with this IBSIM_SOCKNAME.
func Open(socketName, node string, kind Kind, index int) (*File, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	f := &File{fd: fd, socket: os.NewFile(uintptr(fd), Address(socketName))}
	f.in = bufio.NewReader(f.socket)
	if err := f.open(socketName, opening{version, kind, node, index}); err != nil {
		f.socket.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) open(socketName string, o opening) error {
	if err := unix.Connect(f.fd, &unix.SockaddrUnix{Name: Address(socketName)}); err != nil {
		return fmt.Errorf("no bench is running with IBSIM_SOCKNAME=%q (start one with smad sim -s): %w", socketName, err)
	}
	owner, err := peerUser(f.fd)
	if err != nil {
		return err
	}
	if !admits(owner, os.Geteuid()) {
		return refusal{fmt.Sprintf("the bench with IBSIM_SOCKNAME=%q belongs to user %d", socketName, owner), unix.EACCES}
	}
	request, _ := json.Marshal(o) // plain strings and numbers
	reply, err := f.call(frame{op: opOpen, body: request})
	if errno, failed := errors.AsType[unix.Errno](err); failed {
		if f.broken {
			return refusal{fmt.Sprintf("the bench hung up: it is stopping, or has %d files open", maxFiles), errno}
		}
		return refusal{string(reply), errno}
	}
	return json.Unmarshal(reply, &f.Node)
}

// Descriptor returns the socket. When it polls readable, call Update.
func (f *File) Descriptor() int { return f.fd }

// Broken reports whether the bench has gone.
func (f *File) Broken() bool { return f.broken }

// Readable reports whether a read would return at once, as of the last call.
// It would once the bench has gone, so that a program that polls finds out.
func (f *File) Readable() bool { return f.queued || f.broken || len(f.ahead) > 0 }

// Update takes the news that waits on the socket.
func (f *File) Update() { f.next() }

// Read reads into a buffer of size bytes. It can return data along with an error.
func (f *File) Read(size int) ([]byte, error) {
	if len(f.ahead) == 0 {
		return f.call(frame{op: opRead, arg: uint32(min(size, MaxMessage))})
	}
	message := f.ahead[0]
	if size < len(message) {
		return nil, unix.EINVAL
	}
	f.ahead = f.ahead[1:]
	return message, nil
}

// A response is mostly there as soon as its request is written, and fetching it
// then saves a trip. Only messages of one packet are read ahead.
const (
	aheadSize = 64 + attrs.MADSize
	mostAhead = 64
)

// Write writes all of b, which is at most MaxMessage bytes.
func (f *File) Write(b []byte) error {
	request := frame{op: opWrite, body: b}
	if len(f.ahead) < mostAhead {
		request.arg = aheadSize
	}
	message, err := f.call(request)
	if len(message) > 0 {
		f.ahead = append(f.ahead, message)
	}
	return err
}

// Ioctl carries out a request, and returns its argument as it has become.
func (f *File) Ioctl(request uint32, arg []byte) ([]byte, error) {
	return f.call(frame{op: opIoctl, arg: request, body: arg})
}

// Close returns once the bench has let go of what the file held, so that the
// next open finds it free.
func (f *File) Close() {
	if unix.Shutdown(f.fd, unix.SHUT_WR) == nil && !f.broken {
		_, _ = io.Copy(io.Discard, f.in) // an error is an end too
	}
	f.socket.Close()
}

func (f *File) call(request frame) ([]byte, error) {
	f.broken = f.broken || request.write(f.socket) != nil
	var reply frame
	for !f.broken && reply.op != opReply {
		reply = f.next()
	}
	for !f.broken && f.in.Buffered() > 0 {
		f.next() // the socket would not poll readable for it
	}
	switch {
	case reply.op != opReply:
		return nil, unix.EIO
	case reply.arg != 0:
		return reply.body, unix.Errno(reply.arg)
	}
	return reply.body, nil
}

func (f *File) next() frame {
	in, err := readFrame(f.in, MaxMessage)
	if f.queued = in.readable; err != nil {
		f.broken = true
		return frame{}
	}
	return in
}
