package backends

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/softswitch"
)

// softSwitchSection is an eBPF switch between netdevs.
type softSwitchSection struct {
	Ports       []string `toml:"ports"`
	GUID        hexGUID  `toml:"guid"`
	Description string   `toml:"description"`
}

type hexGUID struct{ value attrs.GUID }

func (g *hexGUID) UnmarshalText(text []byte) error {
	digits, isHex := strings.CutPrefix(strings.ToLower(string(text)), "0x")
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil || n == 0 || !isHex {
		return daemon.BadValue(text, `a GUID, such as "0x0200000000000001"`)
	}
	g.value = attrs.GUID(n)
	return nil
}

func (c *softSwitchSection) config() softswitch.Config {
	return softswitch.Config{Ports: c.Ports, GUID: c.GUID.value, Description: cmp.Or(c.Description, "smad soft switch")}
}

func (c *softSwitchSection) Check(s *daemon.Setup) error {
	if s.KeepKeys {
		return s.Errorf("keep-keys does not work with [softswitch], whose keys last until its netdevs go")
	}
	if !s.WantsTransport {
		return s.Errorf("[softswitch] is its own transport, and works with no other")
	}
	if err := c.config().Validate(); err != nil {
		return s.Errorf("[softswitch]: %w", err)
	}
	return nil
}

func (c *softSwitchSection) Open(s *daemon.Setup) error {
	config := c.config()
	config.Log = s.Log
	device, err := softswitch.Open(config)
	if err != nil {
		return err
	}
	s.OnClose(device)
	s.OnScrape(func(m *daemon.Metrics) error { return addSwitchCounts(m, device) })
	s.Device = device
	s.Transport = device
	return nil
}

func addSwitchCounts(m *daemon.Metrics, device *softswitch.Switch) error {
	const (
		packets = "smad_switch_packets_total"
		bytes   = "smad_switch_bytes_total"
		drops   = "smad_switch_drops_total"
	)
	for number := attrs.PortNum(1); number <= device.Info().NumPorts; number++ {
		n, err := device.Counters(number)
		if err != nil {
			return err
		}
		port := fmt.Sprint(number)
		m.Counter(packets, n.Received, "port", port, "direction", "received")
		m.Counter(packets, n.Sent, "port", port, "direction", "sent")
		m.Counter(bytes, n.ReceivedBytes, "port", port, "direction", "received")
		m.Counter(bytes, n.SentBytes, "port", port, "direction", "sent")
		m.Counter(drops, n.BadPKey, "port", port, "reason", "bad_pkey")
		m.Counter(drops, n.Malformed, "port", port, "reason", "malformed")
		m.Counter(drops, n.NoRoute, "port", port, "reason", "no_route")
		m.Counter(drops, n.NotActive, "port", port, "reason", "not_active")
		m.Counter(drops, n.Overrun, "port", port, "reason", "overrun")
		m.Counter(drops, n.TooLong, "port", port, "reason", "too_long")
	}
	return nil
}
