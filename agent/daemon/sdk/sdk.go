// Package sdk is the daemon's section [remote], for a device that another
// process serves, such as a switch vendor's SDK. See package hw/remote.
package sdk

import (
	"strings"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/hw/persist"
	"github.com/smad/smad/hw/remote"
)

// BackEnd returns [remote] as smad has it.
func BackEnd() daemon.BackEnd {
	return daemon.BackEnd{Name: "remote", New: func() daemon.Section { return new(section) }}
}

type section struct {
	Socket  string          `toml:"socket"`
	Timeout daemon.Duration `toml:"timeout"`
}

func (c *section) Check(s *daemon.Setup) error {
	if c.Socket == "" || strings.HasPrefix(c.Socket, "@") {
		return s.Errorf("[remote] needs a socket, which is a path")
	}
	return nil
}

func (c *section) Open(s *daemon.Setup) error {
	device, err := remote.Open(s.Context, remote.Options{Socket: s.Path(c.Socket), Timeout: c.Timeout.Duration, Log: s.Log})
	if err != nil {
		return err
	}
	s.OnClose(device)
	if s.WantsTransport {
		s.Transport, err = device.Transport()
		if err != nil {
			return err
		}
	}
	// A process that has restarted may have lost anything, so everything is saved.
	saved, err := persist.Open(device, persist.Options{Path: s.StateFile, KeepKeys: s.KeepKeys, SurviveReset: true})
	if err != nil {
		return err
	}
	s.OnClose(saved)
	s.Device = saved
	s.OnScrape(func(m *daemon.Metrics) error {
		addStats(m, device.Stats())
		return nil
	})
	return nil
}

func addStats(m *daemon.Metrics, stats remote.Stats) {
	connected := 0.0
	if stats.Connected {
		connected = 1
	}
	m.Gauge("smad_remote_connected", connected)
	m.Counter("smad_remote_connections_total", stats.Connections)
	m.Counter("smad_remote_timeouts_total", stats.Timeouts)
	m.Counter("smad_remote_dropped_packets_total", stats.DroppedPackets)
}
