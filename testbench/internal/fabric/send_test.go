package fabric_test

import (
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

const chain = `
Hca 1 "A"
[1] "S1"[1]
Switch 2 "S1"
[2] "S2"[1]
Switch 2 "S2"
[2] "S3"[1]
Switch 2 "S3"
[2] "B"[1]
Hca 1 "B"
`

// BenchmarkFourHops is the bench's own share of a request over a socket.
func BenchmarkFourHops(b *testing.B) {
	f := build(b, chain, fabric.Options{})
	from := f.Nodes[0].Port(1)
	replies := 0
	from.Listen(func(*fabric.Packet) bool {
		replies++
		return true
	})
	request := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1, 2, 2, 2)
	p := new(fabric.Packet).Clone()
	b.ReportAllocs()
	f.Do(func() {
		for b.Loop() {
			p.MAD = append(p.MAD[:0], request...)
			p.DLID = attrs.PermissiveLID
			f.Send(from, p)
		}
	})
	if replies != b.N {
		b.Fatalf("%d replies to %d requests", replies, b.N)
	}
}
