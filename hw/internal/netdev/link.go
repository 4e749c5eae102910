// Package netdev looks at Linux network devices, and sends and receives their
// frames.
package netdev

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// ErrMissing is matched by the error for a netdev that does not exist.
var ErrMissing = errors.New("no such netdev in this network namespace (`ip link` lists them)")

// Link is an Ethernet netdev at one moment.
type Link struct {
	Index   int
	MAC     [6]byte
	MTU     int
	Running bool // it is up and has carrier
	// CarrierChanges shows a loss of carrier that was over before anyone looked.
	CarrierChanges uint32
}

// Find looks a netdev up.
func Find(name string) (Link, error) {
	l, err := find(name)
	if err != nil {
		return Link{}, fmt.Errorf("netdev %q: %w", name, err)
	}
	return l, nil
}

// find makes its own request because netlink.LinkByName drops the carrier count.
func find(name string) (Link, error) {
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	request.AddData(nl.NewIfInfomsg(unix.AF_UNSPEC))
	request.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(name)))
	replies, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	switch {
	case errors.Is(err, unix.ENODEV), errors.Is(err, unix.ERANGE): // ERANGE: too long for a name
		return Link{}, ErrMissing
	case err != nil:
		return Link{}, err
	case len(replies) != 1:
		return Link{}, fmt.Errorf("netlink gave %d answers", len(replies))
	}
	info := nl.DeserializeIfInfomsg(replies[0])
	if info.Type != unix.ARPHRD_ETHER {
		return Link{}, errors.New("it is not Ethernet; use a NIC, a veth or a tap")
	}
	const running = unix.IFF_RUNNING | unix.IFF_LOWER_UP
	l := Link{Index: int(info.Index), Running: info.Flags&running == running}
	fields, err := nl.ParseRouteAttr(replies[0][info.Len():])
	for _, f := range fields {
		switch f.Attr.Type {
		case unix.IFLA_ADDRESS:
			copy(l.MAC[:], f.Value)
		case unix.IFLA_MTU:
			l.MTU = int(binary.NativeEndian.Uint32(f.Value))
		case unix.IFLA_CARRIER_CHANGES:
			l.CarrierChanges = binary.NativeEndian.Uint32(f.Value)
		}
	}
	return l, err
}

// Indexes returns the index of every netdev. The kernel spoils a listing during
// which one comes or goes, so that is made again.
func Indexes() (all []int, err error) {
	const tries = 100
	var links []netlink.Link
	for range tries {
		if links, err = netlink.LinkList(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("listing netdevs: %w", err)
	}
	for _, link := range links {
		all = append(all, link.Attrs().Index)
	}
	return all, nil
}

// EUI64 returns the 64-bit identifier that IPv6 and RoCE make of the MAC address.
func (l Link) EUI64() uint64 {
	m := l.MAC
	return binary.BigEndian.Uint64([]byte{m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
}

// ByIndex names a netdev to package netlink.
func ByIndex(index int) netlink.Link {
	return &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}
}

// SetUp does what `ip link set up` or `down` does.
func SetUp(index int, up bool) error {
	if up {
		return netlink.LinkSetUp(ByIndex(index))
	}
	return netlink.LinkSetDown(ByIndex(index))
}

// Claim keeps other smad processes off a netdev until the result is closed or
// this process ends. Like a netdev's name, an abstract socket's name belongs to
// one network namespace.
func Claim(name string) (io.Closer, error) {
	claim, err := net.ListenPacket("unixgram", "@smad/netdev/"+name)
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, fmt.Errorf("netdev %q: smad is already using it; give each port a netdev of its own", name)
	}
	return claim, err
}
