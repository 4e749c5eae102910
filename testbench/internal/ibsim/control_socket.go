package ibsim

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// Replies stay charged to the control socket until they are read, so a client
// that asks without reading could fill it and lock everyone out. Once this many
// bytes are unread, a sender gets only a few more replies while nothing drains.
const (
	calmBacklog = 16 << 10
	maxUnread   = 4
)

// controlSocket is where all clients send their requests.
type controlSocket struct {
	file    *os.File
	senders map[string]backlog
}

// backlog is a sender's run of replies, and the unread bytes after the last.
type backlog struct{ replies, bytes int }

func newControlSocket(fd int) *controlSocket {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_SNDBUF, 1<<20) // the kernel caps it
	return &controlSocket{file: os.NewFile(uintptr(fd), "ibsim control"), senders: map[string]backlog{}}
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
	oob := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	err = raw.Read(func(fd uintptr) bool {
		for {
			size, oobSize, _, address, err := unix.Recvmsg(int(fd), buffer, oob, unix.MSG_CMSG_CLOEXEC)
			if err == unix.EAGAIN {
				return false
			}
			if err == nil && address != nil {
				n, from = size, identify(address, oob[:oobSize])
				return true
			}
		}
	})
	return n, from, err
}

// identify trusts the same user and root. UDP has no credentials: whoever can
// reach the address may use it.
func identify(address unix.Sockaddr, oob []byte) sender {
	if ip, ok := address.(*unix.SockaddrInet4); ok {
		return sender{address, fmt.Sprint(ip.Addr, ip.Port), true}
	}
	from := sender{address: address, key: address.(*unix.SockaddrUnix).Name}
	if messages, err := unix.ParseSocketControlMessage(oob); err == nil && len(messages) > 0 {
		cred, err := unix.ParseUnixCredentials(&messages[0])
		from.trusted = err == nil && (cred.Uid == 0 || int(cred.Uid) == os.Geteuid())
	}
	return from
}

// reply never blocks.
func (c *controlSocket) reply(message []byte, to sender) {
	raw, err := c.file.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		unread := func() int {
			n, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			return n
		}
		before, run := unread(), c.senders[to.key]
		if before < calmBacklog || len(c.senders) > 4*maxClients {
			clear(c.senders)
		}
		if before < max(run.bytes, calmBacklog) {
			run.replies = 0
		}
		if run.replies < maxUnread && unix.Sendto(int(fd), message, 0, to.address) == nil {
			c.senders[to.key] = backlog{run.replies + 1, unread()}
		}
	})
}
