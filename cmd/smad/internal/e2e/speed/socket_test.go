package speed_test

import (
	"encoding/binary"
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

// callBatch makes one sendmmsg or recvmmsg call, and returns how many messages it moved.
func callBatch(b *testing.B, number uintptr, fd int, batch []mmsghdr, flags uintptr) int {
	n, _, errno := unix.RawSyscall6(number, uintptr(fd), uintptr(unsafe.Pointer(&batch[0])), uintptr(len(batch)), flags, 0, 0)
	if errno == unix.EINTR {
		return 0
	}
	if errno != 0 {
		b.Fatal(errno)
	}
	return int(n)
}

// isFromH31 reports whether a message is the NodeInfo of the last host.
func isFromH31(reply []byte) bool {
	const getResp, lastGUIDByte, endOfH31 = 0x81, 19, 0x3e
	mad := reply[peertest.DataMAD:]
	status := binary.BigEndian.Uint32(reply[peertest.DataStatus:])
	return status == 0 && mad[peertest.MADMethod] == getResp && mad[peertest.MADData+lastGUIDByte] == endOfH31
}

// pump sends a request for each reply, in batches so that it is not the
// bottleneck itself, and returns replies per second.
func pump(b *testing.B, fd, inFlight int, length time.Duration) float64 {
	var requests, replies [][]byte
	for range inFlight {
		requests = append(requests, peertest.NodeInfoRequest(1, 5, 8, 4))
		replies = append(replies, make([]byte, peertest.DataSize))
	}
	out := headers(requests)
	in := headers(replies)
	began := time.Now()
	answered := 0
	owed := inFlight
	for time.Since(began) < length {
		for owed > 0 {
			owed -= callBatch(b, unix.SYS_SENDMMSG, fd, out[:owed], 0)
		}
		owed = callBatch(b, unix.SYS_RECVMMSG, fd, in, unix.MSG_WAITFORONE)
		for _, reply := range replies[:owed] {
			if !isFromH31(reply) {
				b.Fatalf("a wrong reply: %x", reply)
			}
		}
		answered += owed
	}
	return float64(answered) / time.Since(began).Seconds()
}
