package umadsock

import (
	"bufio"
	"net"
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/seccomp"
)

// A client has helloTimeout to send a first request of at most maxHello bytes.
const (
	helloTimeout = 10 * time.Second
	maxHello     = 4096
)

// session is the server's side of a connection. It never writes to the socket
// in Provider.Do, so a client that stops reading blocks only its own goroutine.
type session struct {
	server   *Server
	socket   *net.UnixConn
	rights   *rightsReader
	in       *bufio.Reader
	node     Node
	identity Identity
	files    map[uint16]*openFile
	threads  map[uint32]*thread // that leases have served
}

func newSession(s *Server, socket *net.UnixConn) *session {
	rights := newRightsReader(socket)
	return &session{
		server:  s,
		socket:  socket,
		rights:  rights,
		in:      bufio.NewReader(rights),
		files:   map[uint16]*openFile{},
		threads: map[uint32]*thread{},
	}
}

func (s *session) serve() {
	defer s.close()
	if !s.greet() {
		return
	}
	for {
		request, err := readFrame(s.in, MaxMessage)
		if err != nil {
			return
		}
		body, err := s.execute(request)
		s.rights.discard()
		if !s.reply(body, err) {
			return
		}
	}
}

func (s *session) close() {
	s.rights.discard()
	s.forgetThreads()
	for number := range s.files {
		s.closeFile(number)
	}
}

func (s *session) reply(body []byte, err error) bool {
	reply := frame{op: opReply, body: body}
	if err != nil {
		reply.arg = uint32(seccomp.Errno(err))
	}
	_, err = s.socket.Write(reply.bytes())
	return err == nil
}

// do runs fn in Provider.Do, and returns the error of either.
func (s *session) do(fn func() error) error {
	var err error
	if s.server.provider.Do(func() { err = fn() }) != nil {
		return syscall.EIO
	}
	return err
}

// greet answers the first request, and reports whether more may follow.
func (s *session) greet() bool {
	_ = s.socket.SetReadDeadline(time.Now().Add(helloTimeout)) // if it is closed, the read will say so
	hello, err := readFrame(s.in, maxHello)
	if err != nil || hello.op != opHello {
		return false
	}
	_ = s.socket.SetReadDeadline(time.Time{})
	if hello.arg != version {
		s.reply([]byte("the server is another version of smad"), syscall.EPROTO)
		return false
	}
	if err := s.do(func() error { return s.findNode(string(hello.body)) }); err != nil {
		s.reply([]byte(err.Error()), syscall.ENODEV)
		return false
	}
	return s.reply(s.identity.bytes(), nil)
}

func (s *session) findNode(name string) error {
	node, err := s.server.provider.Find(name)
	if err != nil {
		return err
	}
	s.node = node
	s.identity = identify(node)
	s.identity.Leases = s.server.options.Leases
	return nil
}

func (s *session) execute(request frame) (body []byte, err error) {
	switch request.op {
	case opOpen:
		return nil, s.openFile(request)
	case opClose:
		s.closeFile(request.file)
		return nil, nil
	case opLease:
		return s.lease(request.body)
	case opRead, opUnread, opWrite, opIoctl:
		err = s.do(func() error {
			body, err = s.useFile(request)
			return err
		})
	default:
		err = s.do(func() error {
			body, err = s.readPort(request)
			return err
		})
	}
	return body, err
}

func (s *session) port(index uint32) (Port, error) {
	if index >= uint32(len(s.node.Ports)) {
		return nil, syscall.ENOENT
	}
	return s.node.Ports[index], nil
}

func (s *session) openFile(request frame) error {
	port, err := s.port(request.arg)
	if err != nil {
		return err
	}
	if len(request.body) != 1 || s.files[request.file] != nil {
		return syscall.EINVAL
	}
	f, err := s.takePipe()
	if err != nil {
		return err
	}
	kind := Kind(request.body[0])
	err = s.do(func() (err error) {
		f.driver, err = s.server.newDriver(kind, s.node, port, f.showReadiness)
		return err
	})
	if err != nil {
		s.closePipe(f)
		return err
	}
	s.files[request.file] = f
	return nil
}

// takePipe makes a file, without its driver, of the pipe that came with a request.
func (s *session) takePipe() (*openFile, error) {
	pipe, err := s.rights.take()
	if err != nil {
		return nil, err
	}
	if !s.server.reserveFile() {
		_ = syscall.Close(pipe)
		return nil, syscall.ENFILE
	}
	f := &openFile{writeEnd: pipe, readEnd: noDescriptor}
	var st syscall.Stat_t
	if syscall.Fstat(pipe, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFIFO || syscall.SetNonblock(pipe, true) != nil {
		s.closePipe(f)
		return nil, syscall.EINVAL
	}
	f.inode = st.Ino
	return f, nil
}

func (s *session) closePipe(f *openFile) {
	_ = syscall.Close(f.writeEnd)
	s.server.releaseFile()
}

func (s *session) closeFile(number uint16) {
	f := s.files[number]
	if f == nil {
		return
	}
	_ = s.server.provider.Do(f.Close) // a provider that has stopped holds nothing for it
	s.closePipe(f)
	delete(s.files, number)
}

func (s *session) useFile(request frame) ([]byte, error) {
	f := s.files[request.file]
	if f == nil {
		return nil, syscall.EBADF
	}
	switch request.op {
	case opRead:
		return f.read(nil, uint64(request.arg))
	case opUnread:
		f.unread()
		return nil, nil
	case opWrite:
		return nil, f.Write(request.body)
	}
	return request.body, f.Ioctl(request.arg, request.body)
}

func (s *session) readPort(request frame) ([]byte, error) {
	port, err := s.port(request.arg)
	if err != nil {
		return nil, err
	}
	switch {
	case request.op == opState:
		state, err := readState(port)
		return seccomp.Bytes(&state), err
	case request.op == opTable && len(request.body) == 1:
		return readTable(port, hw.TableKind(request.body[0]))
	case request.op == opCapabilities:
		mask, err := queryCapabilities(port, s.identity.OmniPath)
		return seccomp.Bytes(&mask), err
	case request.op == opCounters && len(request.body) == 2:
		return queryCounters(port, attrs.ID(wire.Uint16(request.body)))
	}
	return nil, syscall.EINVAL
}
