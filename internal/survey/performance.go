package survey

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
)

// The InfiniBand performance attributes that a client reads. See fields.c in rdma-core.
const (
	IDPortCounters         attrs.ID = 0x0012
	IDPortCountersExtended attrs.ID = 0x001d

	// PortSelectAt is the byte in which both name their port.
	PortSelectAt = 1
)

// Bits of the performance agent's CapabilityMask.
const (
	CapAllPortSelect = 1 << 8
	// Either of these two promises PortCountersExtended; the second only its first four counters.
	CapExtendedWidth       = 1 << 9
	CapExtendedWidthNoIETF = 1 << 10
	CapXmitWait            = 1 << 12
)

// GetCounters returns the request for one port's counters, at its end port's LID.
func GetCounters(client *madclient.Client, lid attrs.LID, id attrs.ID, port attrs.PortNum) madclient.Request {
	request := client.GetPerformance(lid, id, 0)
	request.Data()[PortSelectAt] = byte(port)
	return request
}
