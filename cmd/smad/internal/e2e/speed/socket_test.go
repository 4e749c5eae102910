package speed_test

import (
	"fmt"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/peertest"
)

// BenchmarkSocket keeps four-hop Get(NodeInfo) requests in flight.
func BenchmarkSocket(b *testing.B) {
	file := fatTree(b, 8, 2)
	for _, inFlight := range []int{64, 4, 1} {
		b.Run(fmt.Sprint(inFlight, "-in-flight"), func(b *testing.B) {
			compare(b, 101, func(start simulator) figures {
				s := start(b, file)
				defer s.Kill()
				c := s.NewClient(b)
				if err := c.Connect("H0", false); err != nil {
					b.Fatal(err)
				}
				return figures{"SMP/s": pump(b, c.Data, inFlight, 250*time.Millisecond)}
			})
		})
	}
}

type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

func headers(buffers [][]byte) []mmsghdr {
	all := make([]mmsghdr, len(buffers))
	for i, buffer := range buffers {
		all[i].header.Iov = &unix.Iovec{Base: &buffer[0]}
		all[i].header.Iov.SetLen(len(buffer))
		all[i].header.SetIovlen(1)
	}
	return all
}

// pump sends a request for each reply, in batches so that it is not the
// bottleneck itself, and returns replies per second.
func pump(b *testing.B, fd, inFlight int, length time.Duration) float64 {
	var requests, replies [][]byte
	for range inFlight {
		requests, replies = append(requests, peertest.NodeInfoRequest(1, 5, 8, 4)), append(replies, make([]byte, 288))
	}
	out, in := headers(requests), headers(replies)
	call := func(number uintptr, all []mmsghdr, flags uintptr) int {
		n, _, errno := unix.RawSyscall6(number, uintptr(fd), uintptr(unsafe.Pointer(&all[0])), uintptr(len(all)), flags, 0, 0)
		if errno == unix.EINTR {
			return 0
		} else if errno != 0 {
			b.Fatal(errno)
		}
		return int(n)
	}
	began, answered := time.Now(), 0
	for owed := inFlight; time.Since(began) < length; {
		for owed > 0 {
			owed -= call(unix.SYS_SENDMMSG, out[:owed], 0)
		}
		owed = call(unix.SYS_RECVMMSG, in, unix.MSG_WAITFORONE)
		for _, reply := range replies[:owed] {
			if reply[19] != 0 || reply[35] != 0x81 || reply[32+64+19] != 0x3e { // the end of H31's GUID
				b.Fatalf("a wrong reply: %x", reply)
			}
		}
		answered += owed
	}
	return float64(answered) / time.Since(began).Seconds()
}
