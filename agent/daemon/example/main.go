// Command acmed is a vendor's whole daemon. Its chip is memory, and its way to
// QP 0 is a socket that carries bare MADs; put your driver in their place.
package main

import (
	"net"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/persist"
)

func main() {
	acme := daemon.BackEnd{Name: "acme", New: func() daemon.Section { return &section{Ports: 8} }}
	daemon.Program{Name: "acmed", Version: "1.0", BackEnds: []daemon.BackEnd{acme}}.Main()
}

// section is [acme] in the configuration file.
type section struct {
	Ports  attrs.PortNum `toml:"ports"`
	Socket string        `toml:"socket"`
}

func (c *section) Open(s *daemon.Setup) error {
	chip := mem.New(mem.Switch(c.Ports), 0x0200000000000100)
	saved, err := persist.Open(chip, persist.Options{Path: s.StateFile, KeepKeys: s.KeepKeys, SoftLinks: true})
	if err != nil {
		return err
	}
	s.OnClose(saved)
	s.Device = saved
	if !s.WantsTransport {
		return nil
	}
	conn, err := net.Dial("unixpacket", s.Path(c.Socket))
	if err != nil {
		return err
	}
	s.OnClose(conn)
	qp0 := &ring{conn: conn, interrupt: make(chan struct{}, 1), received: make(chan attrs.MAD, 64)}
	go qp0.listen()
	s.Transport = qp0
	return nil
}

// ring is a hw.Transport.
type ring struct {
	conn      net.Conn
	interrupt chan struct{}
	received  chan attrs.MAD
}

func (r *ring) listen() {
	for {
		m := make(attrs.MAD, attrs.MADSize)
		if _, err := r.conn.Read(m); err != nil {
			return
		}
		r.received <- m
		select {
		case r.interrupt <- struct{}{}:
		default: // the agent has been told already
		}
	}
}

func (r *ring) Ready() <-chan struct{} { return r.interrupt }

func (r *ring) Receive(p *hw.Packet) (bool, error) {
	if len(r.received) == 0 {
		return false, nil
	}
	*p = hw.Packet{MAD: append(p.MAD[:0], <-r.received...), Port: 1, SLID: 1, DLID: 2}
	return true, nil
}

func (r *ring) Send(p *hw.Packet) error {
	_, err := r.conn.Write(p.MAD)
	return err
}
