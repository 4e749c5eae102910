package ibsim

import (
	"encoding/binary"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/sock"
)

// Replies stay charged to the control socket until they are read, so a client
// that asks without reading could fill it and lock everyone out. Once it is half
// full, a sender gets only this many replies in a row that stay unread: more
// than the stock library asks for in its whole life.
const maxUnread = 16

// controlSocket is where all clients send their requests.
type controlSocket struct {
	file     *os.File
	capacity int // in the kernel's accounting
	senders  map[string]backlog
}

// backlog is a sender's run of replies, and the unread bytes before the last.
type backlog struct{ replies, bytes int }

func newControlSocket(fd int) *controlSocket {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 1<<20) // the kernel caps it
	capacity, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF)
	return &controlSocket{file: os.NewFile(uintptr(fd), "ibsim control"), capacity: capacity, senders: map[string]backlog{}}
}

func (c *controlSocket) close() { _ = c.file.Close() }

// sender is where a control message came from.
type sender struct {
	address unix.Sockaddr
	key     string // comparable
	trusted bool
}

// receive waits for a datagram. It fails only once the socket is closed.
func (c *controlSocket) receive(buffer []byte) (n int, from sender, err error) {
	raw, err := c.file.SyscallConn()
	if err != nil {
		return 0, from, err
	}
	err = raw.Read(func(fd uintptr) bool {
		for {
			var errno unix.Errno
			n, from, errno = recvmsg(fd, buffer)
			if errno == 0 || errno == unix.EAGAIN {
				return errno == 0
			}
		}
	})
	return n, from, err
}

// recvmsg is called directly because unix.Recvmsg cuts an abstract name at its
// first NUL, and a client's name ends in one that counts.
//
// The same user and root are trusted. UDP has no credentials: whoever can reach
// the address may use it.
func recvmsg(fd uintptr, buffer []byte) (int, sender, unix.Errno) {
	name := make([]byte, unix.SizeofSockaddrAny)
	oob := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	data := unix.Iovec{Base: &buffer[0]}
	data.SetLen(len(buffer))
	h := unix.Msghdr{Name: &name[0], Namelen: uint32(len(name)), Iov: &data, Iovlen: 1, Control: &oob[0]}
	h.SetControllen(len(oob))
	n, _, errno := unix.Syscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&h)), unix.MSG_CMSG_CLOEXEC)
	if errno != 0 {
		return 0, sender{}, errno
	}
	from := sender{key: string(name[:h.Namelen])}
	if host.Uint16(name) == unix.AF_INET {
		from.address = &unix.SockaddrInet4{Port: int(binary.BigEndian.Uint16(name[2:])), Addr: [4]byte(name[4:])}
		from.trusted = true
		return int(n), from, 0
	}
	from.address = &unix.SockaddrUnix{Name: string(name[2:max(h.Namelen, 2)])}
	from.trusted = isTrusted(oob[:h.Controllen])
	return int(n), from, 0
}

// isTrusted judges the credentials that came with a datagram.
func isTrusted(oob []byte) bool {
	messages, err := unix.ParseSocketControlMessage(oob)
	if err != nil || len(messages) == 0 {
		return false
	}
	credentials, err := unix.ParseUnixCredentials(&messages[0])
	return err == nil && sock.Admits(os.Geteuid(), int(credentials.Uid))
}

// reply never blocks.
func (c *controlSocket) reply(message []byte, to sender) {
	raw, err := c.file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		unread, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
		if unread < c.capacity/2 || len(c.senders) > 4*maxClients {
			clear(c.senders)
		}
		run := c.senders[to.key]
		if unread <= run.bytes { // it has read its last reply
			run.replies = 0
		}
		if run.replies >= maxUnread {
			return
		}
		if err := unix.Sendto(int(fd), message, 0, to.address); err == nil {
			c.senders[to.key] = backlog{replies: run.replies + 1, bytes: unread}
		}
	})
}
