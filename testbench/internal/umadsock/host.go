package umadsock

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
	"github.com/smad/smad/testbench/internal/fabric"
)

// host puts a MAD layer on an end port of the fabric. It implements madlayer.Host.
type host struct {
	server *Server
	port   *fabric.Port
	layer  *madlayer.Port
	pkeys  []attrs.PKey
}

// layer returns a port's MAD layer, which is made when it is first needed.
func (s *Server) layer(p *fabric.Port) *madlayer.Port {
	s.installDriver(p.Node)
	h := s.ports[p]
	if h == nil {
		h = &host{server: s, port: p}
		h.layer = madlayer.New(h, madlayer.Config{Number: p.Num, OmniPath: p.Node.Info.Has(hw.OmniPath)})
		p.Listen(func(packet *fabric.Packet) bool { return h.layer.Deliver(&packet.Packet) })
		s.ports[p] = h
	}
	return h.layer
}

func (h *host) Send(p *hw.Packet) {
	if d, ok := h.port.Node.SMA.(*passUp); ok && d.take(h.layer, p) {
		return
	}
	h.port.Node.Fabric.Send(h.port, fabric.NewPacket(*p))
}

func (h *host) After(d time.Duration, f func()) (stop func()) {
	return h.port.Node.Fabric.After(d, f).Stop
}

func (h *host) SetSM(on bool) { h.port.SetSM(on) }

func (h *host) Address() (attrs.LID, uint8) {
	state := h.port.State()
	return state.LID, state.LMC
}

func (h *host) PKeys() []attrs.PKey {
	h.pkeys = appendPKeys(h.pkeys[:0], h.port)
	return h.pkeys
}

func appendPKeys(keys []attrs.PKey, p *fabric.Port) []attrs.PKey {
	for _, key := range p.PKeys {
		keys = append(keys, key)
	}
	return keys
}
