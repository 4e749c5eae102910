package umadsock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// version changes with anything that travels. Only opHello, opReply and the
// frame's header must stay, so that another version can be told why it is refused.
const version = 2

// Kind is a kind of file.
type Kind uint8

// The kinds of file.
const (
	Umad   Kind = iota + 1 // /dev/infiniband/umadN
	IsSM                   // /dev/infiniband/issmN
	Verbs                  // /dev/infiniband/uverbs0, whose commands the client answers
	Events                 // the asynchronous events of a verbs context
)

type op uint8

// The requests, and the reply. Unless it says otherwise, a request for a port has
// its index in arg.
const (
	opHello        op = iota + 1 // arg is the version and the body names a node; the reply is an Identity
	opRead                       // arg is the size of the buffer
	opWrite                      // the body is what the program writes
	opIoctl                      // arg is the request; the body is its argument, both ways
	opReply                      // arg is an errno; the body of a failed hello is its reason
	opOpen                       // the body is the Kind, and the file's pipe comes along
	opClose                      // the program has closed the pipe
	opUnread                     // the program could not take what was read
	opState                      // the reply is a State
	opTable                      // the body is a hw.TableKind: P_Keys or GUIDs
	opCapabilities               // the reply is the capability mask
	opCounters                   // the body is a performance attribute's ID, and the reply its data
	opLease                      // see lease.go
)

// frame is one message. It travels as op, a zero, file, arg and the body's
// length, big-endian, and then the body.
type frame struct {
	op   op
	file uint16
	arg  uint32
	body []byte
}

const frameHeaderSize = 12

var wire = binary.BigEndian

func (f frame) bytes() []byte {
	b := make([]byte, 0, frameHeaderSize+len(f.body))
	b = append(b, byte(f.op), 0)
	b = wire.AppendUint16(b, f.file)
	b = wire.AppendUint32(b, f.arg)
	b = wire.AppendUint32(b, uint32(len(f.body)))
	return append(b, f.body...)
}

var errGarbage = errors.New("the peer does not speak this protocol")

// readFrame takes little more memory than the peer really sends, whatever it announces.
func readFrame(r io.Reader, limit uint32) (frame, error) {
	const smallBody = 4096
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	f := frame{op: op(header[0]), file: wire.Uint16(header[2:]), arg: wire.Uint32(header[4:])}
	size := wire.Uint32(header[8:])
	if size > limit {
		return frame{}, errGarbage
	}
	if size <= smallBody {
		f.body = make([]byte, size)
		_, err := io.ReadFull(r, f.body)
		return f, err
	}
	var body bytes.Buffer
	_, err := io.CopyN(&body, r, int64(size))
	f.body = body.Bytes()
	return f, err
}
