package backends

import (
	"net/netip"

	"github.com/smad/smad/agent/daemon"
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
		return daemon.BadValue(text, `an address or a range, such as "fe80::1" or "192.0.2.0/24"`)
	}
	return nil
}

func (c *rxeSection) Check(s *daemon.Setup) error {
	switch {
	case c.Device == "":
		return s.Errorf("[rxe] needs a device")
	case c.Peers != nil && len(*c.Peers) == 0:
		return s.Errorf("[rxe] has no peers, so no manager could reach it")
	case !s.WantsTransport:
		return s.Errorf("[rxe] is its own transport, and works with no other")
	}
	return nil
}

func (c *rxeSection) Open(s *daemon.Setup) error {
	config := rxe.Config{
		Device:       c.Device,
		AllowDisable: c.AllowDisable,
		StateFile:    s.StateFile,
		KeepKeys:     s.KeepKeys,
		Log:          s.Log,
	}
	if c.Peers != nil {
		for _, p := range *c.Peers {
			config.Peers = append(config.Peers, p.prefix)
		}
	}
	device, err := rxe.Open(config)
	if err != nil {
		return err
	}
	s.OnClose(device)
	s.OnScrape(func(m *daemon.Metrics) error { return addRXECounts(m, device) })
	s.Device = device
	s.Transport = device
	return nil
}

func addRXECounts(m *daemon.Metrics, device *rxe.Device) error {
	n, err := device.Counters()
	if err != nil {
		return err
	}
	const drops = "smad_rxe_drops_total"
	m.Counter(drops, n.Malformed, "reason", "malformed")
	m.Counter(drops, n.Overrun, "reason", "overrun")
	m.Counter(drops, n.WrongAddress, "reason", "wrong_address")
	m.Counter(drops, n.WrongPeer, "reason", "wrong_peer")
	return nil
}
