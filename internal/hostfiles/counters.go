package hostfiles

import (
	"encoding/binary"
	"strconv"
	"syscall"

	"github.com/smad/smad/attrs"
)

// The performance attributes that sysfs shows.
const (
	portCounters         attrs.ID = 0x12
	portCountersExtended attrs.ID = 0x1d
)

// The bits of the performance agent's capability mask that choose among them.
const (
	capExtended       = 1 << 9
	capExtendedNoIETF = 1 << 10
)

// counter is a file in counters/, and its field.
type counter struct {
	name          string
	offset, width int // in bits
}

// errorCounters always come from PortCounters.
var errorCounters = []counter{
	{name: "symbol_error", offset: 32, width: 16},
	{name: "link_error_recovery", offset: 48, width: 8},
	{name: "link_downed", offset: 56, width: 8},
	{name: "port_rcv_errors", offset: 64, width: 16},
	{name: "port_rcv_remote_physical_errors", offset: 80, width: 16},
	{name: "port_rcv_switch_relay_errors", offset: 96, width: 16},
	{name: "port_xmit_discards", offset: 112, width: 16},
	{name: "port_xmit_constraint_errors", offset: 128, width: 8},
	{name: "port_rcv_constraint_errors", offset: 136, width: 8},
	{name: "local_link_integrity_errors", offset: 152, width: 4},
	{name: "excessive_buffer_overrun_errors", offset: 156, width: 4},
	{name: "VL15_dropped", offset: 176, width: 16},
	{name: "port_xmit_wait", offset: 320, width: 32},
}

// narrowTraffic is in PortCounters, for an agent without PortCountersExtended.
var narrowTraffic = []counter{
	{name: "port_xmit_data", offset: 192, width: 32},
	{name: "port_rcv_data", offset: 224, width: 32},
	{name: "port_xmit_packets", offset: 256, width: 32},
	{name: "port_rcv_packets", offset: 288, width: 32},
}

var wideTraffic = []counter{
	{name: "port_xmit_data", offset: 64, width: 64},
	{name: "port_rcv_data", offset: 128, width: 64},
	{name: "port_xmit_packets", offset: 192, width: 64},
	{name: "port_rcv_packets", offset: 256, width: 64},
}

var ietfTraffic = []counter{
	{name: "unicast_xmit_packets", offset: 320, width: 64},
	{name: "unicast_rcv_packets", offset: 384, width: 64},
	{name: "multicast_xmit_packets", offset: 448, width: 64},
	{name: "multicast_rcv_packets", offset: 512, width: 64},
}

// addCounters chooses the files as get_counter_table does. A port with no
// performance agent has none, so that a monitor still reports the rest.
func (b *builder) addCounters(portFolder *Entry, port int) {
	const maskOffset = 2
	folder := portFolder.addFolder("counters")
	classPortInfo, err := b.node.Counters(port, attrs.IDClassPortInfo)
	if err != nil || len(classPortInfo) < maskOffset+2 {
		return
	}
	capabilities := binary.BigEndian.Uint16(classPortInfo[maskOffset:])
	b.addCounterFiles(folder, port, portCounters, errorCounters)
	switch {
	case capabilities&capExtended != 0:
		b.addCounterFiles(folder, port, portCountersExtended, wideTraffic)
		b.addCounterFiles(folder, port, portCountersExtended, ietfTraffic)
	case capabilities&capExtendedNoIETF != 0:
		b.addCounterFiles(folder, port, portCountersExtended, wideTraffic)
	default:
		b.addCounterFiles(folder, port, portCounters, narrowTraffic)
	}
}

func (b *builder) addCounterFiles(folder *Entry, port int, attribute attrs.ID, counters []counter) {
	for _, c := range counters {
		folder.addFile(c.name, func() (string, error) {
			data, err := b.node.Counters(port, attribute)
			if err != nil {
				return "", err
			}
			return c.text(data)
		})
	}
}

func (c counter) text(data []byte) (string, error) {
	if len(data)*8 < c.offset+c.width {
		return "", syscall.EINVAL
	}
	var value uint64
	for bit := c.offset; bit < c.offset+c.width; bit++ {
		value = value<<1 | uint64(data[bit/8]>>(7-bit%8)&1)
	}
	return strconv.FormatUint(value, 10), nil
}
