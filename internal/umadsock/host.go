package umadsock

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
)

const pkeySize = 2

// host is what a MAD layer needs of a provider's port. It implements madlayer.Host.
type host struct {
	Port
	provider Provider
	table    []byte
	pkeys    []attrs.PKey
}

// layer returns a port's MAD layer, which is made when it is first needed.
func (s *Server) layer(p Port) *madlayer.Port {
	if layer := s.layers[p]; layer != nil {
		return layer
	}
	info := p.Device().Info()
	h := &host{
		Port:     p,
		provider: s.provider,
		table:    make([]byte, pkeySize*int(info.PartitionCap)),
		pkeys:    make([]attrs.PKey, info.PartitionCap),
	}
	layer := madlayer.New(h, madlayer.Config{Number: p.Number(), OmniPath: info.Has(hw.OmniPath)})
	s.layers[p] = layer
	p.Attach(layer)
	return layer
}

func (h *host) After(d time.Duration, fn func()) (stop func()) { return h.provider.After(d, fn) }

// Address gives no LID if the device fails, so the packet is lost.
func (h *host) Address() (attrs.LID, uint8) {
	state, _ := h.Device().Port(h.Number())
	return state.LID, state.LMC
}

func (h *host) PKeys(count int) []attrs.PKey {
	pkeys := h.pkeys[:min(count, len(h.pkeys))]
	if h.Device().ReadTable(hw.Table{Kind: hw.PKeys, Port: h.Number()}, 0, h.table[:pkeySize*len(pkeys)]) != nil {
		return nil
	}
	for i := range pkeys {
		pkeys[i] = attrs.PKey(wire.Uint16(h.table[pkeySize*i:]))
	}
	return pkeys
}
