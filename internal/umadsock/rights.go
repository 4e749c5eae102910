package umadsock

import (
	"net"
	"syscall"
)

// maxRights is the most descriptors that come with one request.
const maxRights = 2

// rightsReader reads a socket, and keeps the descriptors that come along.
type rightsReader struct {
	socket  *net.UnixConn
	control []byte
	rights  []int
}

func newRightsReader(socket *net.UnixConn) *rightsReader {
	const descriptorSize = 4
	return &rightsReader{socket: socket, control: make([]byte, syscall.CmsgSpace(maxRights*descriptorSize))}
}

func (r *rightsReader) Read(b []byte) (int, error) {
	n, controlSize, _, _, err := r.socket.ReadMsgUnix(b, r.control)
	if err != nil {
		return 0, err
	}
	messages, _ := syscall.ParseSocketControlMessage(r.control[:controlSize]) // the kernel wrote them
	for _, message := range messages {
		r.discard()
		r.rights, _ = syscall.ParseUnixRights(&message)
	}
	return n, nil
}

// take returns the request's next descriptor, which the caller must close. The
// kernel drops those for which this process has no room.
func (r *rightsReader) take() (int, error) {
	if len(r.rights) == 0 {
		return noDescriptor, syscall.ENFILE
	}
	fd := r.rights[0]
	r.rights = r.rights[1:]
	return fd, nil
}

// discard closes the descriptors that nobody has taken.
func (r *rightsReader) discard() {
	for _, fd := range r.rights {
		_ = syscall.Close(fd)
	}
	r.rights = nil
}
