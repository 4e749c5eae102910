// Package umadsock offers a node's umad, issm and event files and its sysfs on
// a socket. One connection is one open file, so a client that dies closes its
// files. The first request opens it, and each request gets one reply.
package umadsock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

// Kind is a kind of file.
type Kind string

// The kinds of file.
const (
	Sysfs  Kind = "sysfs"  // a read gives every file as JSON, or nothing if none has changed
	Umad   Kind = "umad"   // /dev/infiniband/umadN
	IsSM   Kind = "issm"   // /dev/infiniband/issmN
	Events Kind = "events" // the asynchronous events of a verbs context
)

// version changes with anything in this file.
const version = 1

// opening is the body of the first request.
type opening struct {
	Version int
	Kind    Kind
	Node    string
	Index   int // N in umadN
}

// Node is the body of the first reply.
type Node struct {
	ID       string
	Ports    []attrs.PortNum // umadN is Ports[N]
	OmniPath bool
	// Scratch is an Omni-Path node's own directory, which lasts as long as the bench.
	Scratch string
}

type op uint8

const (
	opOpen   op = iota + 1
	opRead      // arg is the size of the buffer
	opWrite     // then reads into a buffer of arg bytes, if that succeeds at once
	opIoctl     // arg is the request; the body is its argument, both ways
	opReply     // arg is an errno; the body of a failed open is its reason
	opNotice    // unasked: the file has become readable
)

// frame is one message. It travels as op, readable, two zeros, arg and the
// body's length, big-endian, and then the body.
type frame struct {
	op       op
	readable bool
	arg      uint32
	body     []byte
}

const frameHeaderSize = 12

func (f frame) write(w io.Writer) error {
	b := make([]byte, 4, frameHeaderSize+len(f.body))
	if b[0] = byte(f.op); f.readable {
		b[1] = 1
	}
	b = binary.BigEndian.AppendUint32(b, f.arg)
	b = binary.BigEndian.AppendUint32(b, uint32(len(f.body)))
	_, err := w.Write(append(b, f.body...))
	return err
}

var errGarbage = errors.New("the peer does not speak this protocol")

// readFrame takes no more memory than the peer really sends, whatever it announces.
func readFrame(r io.Reader, limit uint32) (frame, error) {
	var h [frameHeaderSize]byte
	if _, err := io.ReadFull(r, h[:]); err != nil {
		return frame{}, err
	}
	f, size := frame{op: op(h[0]), readable: h[1] == 1, arg: binary.BigEndian.Uint32(h[4:])}, binary.BigEndian.Uint32(h[8:])
	if size > limit {
		return frame{}, errGarbage
	}
	if size <= 4096 {
		f.body = make([]byte, size)
		_, err := io.ReadFull(r, f.body)
		return f, err
	}
	var body bytes.Buffer
	_, err := io.CopyN(&body, r, int64(size))
	f.body = body.Bytes()
	return f, err
}

// Address returns the abstract socket of the bench with this IBSIM_SOCKNAME.
func Address(socketName string) string { return "@" + socketName + ":exec" }

// peerUser returns the user at the other end of a socket.
func peerUser(fd int) (int, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, os.NewSyscallError("getsockopt", err)
	}
	return int(peer.Uid), nil
}

// admits reports whether a bench that one user runs serves another.
func admits(bench, client int) bool { return client == bench || client == 0 }
