package sock

import (
	"os"
	"syscall"
)

// Admits reports whether a server that one user runs serves another: only that
// same user, and root. An abstract socket has no permissions of its own.
func Admits(server, client int) bool { return client == server || client == 0 }

// PeerUser returns the user at the other end of a connected Unix socket.
func PeerUser(fd int) (int, error) {
	peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0, os.NewSyscallError("getsockopt", err)
	}
	return int(peer.Uid), nil
}

// Trusted reports whether this process admits the user at the other end of conn.
func Trusted(conn syscall.Conn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	trusted := false
	_ = raw.Control(func(fd uintptr) { // a closed socket is not trusted
		user, err := PeerUser(int(fd))
		trusted = err == nil && Admits(os.Geteuid(), user)
	})
	return trusted
}
