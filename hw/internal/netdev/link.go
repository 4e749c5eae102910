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

// MAC is an Ethernet address.
type MAC = [6]byte

// Link is an Ethernet netdev at one moment.
type Link struct {
	Index   int
	MAC     MAC
	MTU     int
	Running bool // it is up and has carrier
	// CarrierChanges shows a loss of carrier that was over before anyone looked.
	CarrierChanges uint32
}

// Interrupted reports whether carrier has changed since an earlier look, or the
// netdev is another by now.
func (l Link) Interrupted(earlier Link) bool {
	return l.Index != earlier.Index || l.CarrierChanges != earlier.CarrierChanges
}

// LookupFailed reports whether an error from Find says nothing about the netdev,
// as when no descriptor was free for asking.
func LookupFailed(err error) bool {
	_, fromSystem := errors.AsType[unix.Errno](err)
	return fromSystem
}

// Find looks a netdev up.
func Find(name string) (Link, error) {
	link, err := find(name)
	if err != nil {
		return Link{}, fmt.Errorf("netdev %q: %w", name, err)
	}
	return link, nil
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
	return parseLink(replies[0])
}

func parseLink(message []byte) (Link, error) {
	info := nl.DeserializeIfInfomsg(message)
	if info.Type != unix.ARPHRD_ETHER {
		return Link{}, errors.New("it is not Ethernet; use a NIC, a veth or a tap")
	}
	fields, err := nl.ParseRouteAttr(message[info.Len():])
	if err != nil {
		return Link{}, err
	}
	const running = unix.IFF_RUNNING | unix.IFF_LOWER_UP
	link := Link{Index: int(info.Index), Running: info.Flags&running == running}
	for _, field := range fields {
		switch field.Attr.Type {
		case unix.IFLA_ADDRESS:
			copy(link.MAC[:], field.Value)
		case unix.IFLA_MTU:
			link.MTU = int(binary.NativeEndian.Uint32(field.Value))
		case unix.IFLA_CARRIER_CHANGES:
			link.CarrierChanges = binary.NativeEndian.Uint32(field.Value)
		}
	}
	return link, nil
}

// Indexes returns the index of every netdev.
func Indexes() ([]int, error) {
	links, err := list()
	if err != nil {
		return nil, fmt.Errorf("listing netdevs: %w", err)
	}
	var indexes []int
	for _, link := range links {
		indexes = append(indexes, link.Attrs().Index)
	}
	return indexes, nil
}

// list asks again if a netdev comes or goes meanwhile, which spoils the listing.
func list() ([]netlink.Link, error) {
	const tries = 100
	for range tries {
		links, err := netlink.LinkList()
		if !errors.Is(err, netlink.ErrDumpInterrupted) {
			return links, err
		}
	}
	return nil, netlink.ErrDumpInterrupted
}

// EUI64 returns the 64-bit identifier that IPv6 and RoCE make of the MAC address.
func (l Link) EUI64() uint64 {
	const universal = 0x02 // the bit that the identifier inverts
	m := l.MAC
	return binary.BigEndian.Uint64([]byte{m[0] ^ universal, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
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

// DropLink sets a netdev down, which is how its partner learns of it, and up
// again if the link is to train. A netdev that is gone has no link to drop.
func DropLink(index int, train bool) error {
	err := SetUp(index, false)
	if err == nil && train {
		err = SetUp(index, true)
	}
	if errors.Is(err, unix.ENODEV) {
		return nil
	}
	return err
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
