package daemon

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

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
	if g.value = attrs.GUID(n); err != nil || n == 0 || !isHex {
		return isNot(text, `a GUID, such as "0x0200000000000001"`)
	}
	return nil
}

func (s *softSwitchSection) provides() (device, transport bool) { return true, true }

func (s *softSwitchSection) config() softswitch.Config {
	return softswitch.Config{Ports: s.Ports, GUID: s.GUID.value, Description: cmp.Or(s.Description, "smad soft switch")}
}

func (s *softSwitchSection) check(c *Config, _ io.Writer) error {
	if c.State.KeepKeys {
		return fmt.Errorf("%s: keep-keys does not work with [softswitch], whose keys last until its netdevs go", c.path)
	}
	if err := s.config().Validate(); err != nil {
		return fmt.Errorf("%s: [softswitch]: %w", c.path, err)
	}
	return nil
}

func (s *softSwitchSection) open(_ *Config, b *backEnd) error {
	config := s.config()
	config.Log = b.log
	device, err := softswitch.Open(config)
	if err != nil {
		return err
	}
	b.device, b.transport, b.closers = device, device, append(b.closers, device)
	b.metrics.RegisterMetricsWriter(func(w io.Writer) {
		if err := writeSwitchCounts(w, device); err != nil {
			b.log.Error("reading counters", "err", err)
		}
	})
	return nil
}

// writeSwitchCounts keeps the series of one metric together, as the format asks.
func writeSwitchCounts(w io.Writer, device *softswitch.Switch) error {
	var packets, bytes, drops strings.Builder
	for port := attrs.PortNum(1); port <= device.Info().NumPorts; port++ {
		n, err := device.Counters(port)
		if err != nil {
			return err
		}
		labels := fmt.Sprintf(`{port="%d",`, port)
		writeCounts(&packets, "smad_switch_packets_total"+labels+"direction=", map[string]uint64{"received": n.Received, "sent": n.Sent})
		writeCounts(&bytes, "smad_switch_bytes_total"+labels+"direction=", map[string]uint64{"received": n.ReceivedBytes, "sent": n.SentBytes})
		writeCounts(&drops, "smad_switch_drops_total"+labels+"reason=", map[string]uint64{
			"malformed": n.Malformed, "not_active": n.NotActive, "no_route": n.NoRoute,
			"too_long": n.TooLong, "bad_pkey": n.BadPKey, "overrun": n.Overrun,
		})
	}
	_, _ = io.WriteString(w, packets.String()+bytes.String()+drops.String()) // the scraper's loss
	return nil
}
