package encap

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/netdev"
)

const (
	// longestExtension is the extended headers of a reliable datagram's RDMA write.
	longestExtension = 32
	icrcSize         = 4
	vcrcSize         = 2

	// maxHeaders is the most that a packet adds to its payload.
	maxHeaders = len(attrs.LRH{}) + grhSize + len(attrs.BTH{}) + longestExtension + icrcSize + vcrcSize
)

// PacketSize returns the length of the longest packet with this MTU.
func PacketSize(mtu attrs.MTU) int {
	payload := 128 << mtu
	return payload + maxHeaders
}

// MTU returns the largest MTU whose packets fit a netdev's, or 0.
func MTU(netdevMTU int) attrs.MTU {
	mtu := attrs.MTU4096
	for mtu > 0 && PacketSize(mtu) > netdevMTU {
		mtu--
	}
	return mtu
}

// FindCable looks up a netdev that is to carry InfiniBand packets.
func FindCable(name string) (netdev.Link, error) {
	link, err := netdev.Find(name)
	if err != nil {
		return netdev.Link{}, err
	}
	if MTU(link.MTU) == 0 {
		return netdev.Link{}, fmt.Errorf("netdev %q: its MTU is %d; raise it to %d or more", name, link.MTU, PacketSize(attrs.MTU256))
	}
	return link, nil
}
