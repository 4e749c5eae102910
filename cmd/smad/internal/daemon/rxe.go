package daemon

import (
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"

	"github.com/VictoriaMetrics/metrics"

	"github.com/smad/smad/hw/rxe"
)

// rxeSection is a soft-RoCE device.
type rxeSection struct {
	Device       string  `toml:"device"`
	Peers        *[]peer `toml:"peers"`
	AllowDisable bool    `toml:"allow-disable"`
}

// peer is an IP address or a range of them.
type peer struct{ prefix netip.Prefix }

func (p *peer) UnmarshalText(text []byte) error {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		p.prefix = netip.PrefixFrom(address, address.BitLen())
	} else {
		p.prefix, _ = netip.ParsePrefix(string(text))
	}
	if !p.prefix.IsValid() || p.prefix.Addr().Is4In6() {
		return isNot(text, `an address or a range, such as "fe80::1" or "192.0.2.0/24"`)
	}
	return nil
}

func (s *rxeSection) provides() (device, transport bool) { return true, true }

func (s *rxeSection) check(c *Config, _ io.Writer) error {
	switch {
	case s.Device == "":
		return fmt.Errorf("%s: [rxe] needs a device", c.path)
	case s.Peers != nil && len(*s.Peers) == 0:
		return fmt.Errorf("%s: [rxe] has no peers, so no manager could reach it", c.path)
	}
	return nil
}

func (s *rxeSection) open(c *Config, b *backEnd) error {
	config := rxe.Config{Device: s.Device, AllowDisable: s.AllowDisable, StateFile: c.State.File, KeepKeys: c.State.KeepKeys, Log: b.log}
	if s.Peers != nil {
		for _, p := range *s.Peers {
			config.Peers = append(config.Peers, p.prefix)
		}
	}
	device, err := rxe.Open(config)
	if err != nil {
		return err
	}
	b.device, b.transport, b.closers = device, device, append(b.closers, device)
	b.metrics.RegisterMetricsWriter(func(w io.Writer) {
		n, err := device.Counters()
		if err != nil {
			b.log.Error("reading counters", "err", err)
			return
		}
		writeCounts(w, "smad_rxe_drops_total{reason=", map[string]uint64{
			"malformed": n.Malformed, "wrong_address": n.WrongAddress, "wrong_peer": n.WrongPeer, "overrun": n.Overrun,
		})
	})
	return nil
}

// writeCounts writes one series for each value of the label that start ends in.
func writeCounts(w io.Writer, start string, counts map[string]uint64) {
	for _, value := range slices.Sorted(maps.Keys(counts)) {
		metrics.WriteCounterUint64(w, fmt.Sprintf("%s%q}", start, value), counts[value])
	}
}
