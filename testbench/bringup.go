package testbench

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// subnetTimeout is opensm's default: a trap about every second.
const subnetTimeout = 18

// stop is a place that BringUp sends SMPs to: a switch, or one port of another node.
type stop struct {
	end   *fabric.Port
	path  []attrs.PortNum
	lid   attrs.LID
	links map[attrs.PortNum]*stop // trained ones, by port
}

// BringUp makes the InfiniBand fabric that h can reach usable, by real SMPs:
// LIDs from 1 in breadth-first order, h's own first and named as the manager's;
// shortest paths; every link Active. It is a fixture for tests, not a subnet
// manager: it reads the cabling from the bench, knows no M_Key, and never sweeps again.
func (h *Host) BringUp() error {
	var stops []*stop
	h.fabric.Do(func() { stops = survey(h.port) })
	if len(stops) > int(attrs.MaxUnicastLID) {
		return fmt.Errorf("%d ports need a LID, and there are %d", len(stops), attrs.MaxUnicastLID)
	}
	for _, s := range stops {
		if len(s.path) > attrs.MaxHops {
			return fmt.Errorf("%v is more than %d hops away", s.end, attrs.MaxHops)
		}
		err := h.editPort(s, s.end.Num, func(p *attrs.PortInfo, _ attrs.PortState) {
			p.SetLID(s.lid)
			p.SetLMC(0)
			p.SetMasterSMLID(stops[0].lid)
			p.SetSubnetTimeOut(subnetTimeout)
		})
		if err == nil && s.end.Node.IsSwitch() {
			err = h.route(s, len(stops))
		}
		if err != nil {
			return err
		}
	}
	for _, next := range []attrs.PortState{attrs.Armed, attrs.Active} {
		for _, s := range stops {
			if err := h.advance(s, next); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey lists the stops that a port can reach, nearest first.
func survey(from *fabric.Port) []*stop {
	stops := []*stop{{end: from, lid: 1}}
	known := map[*fabric.Port]*stop{from: stops[0]}
	for i := 0; i < len(stops); i++ {
		s := stops[i]
		s.links = map[attrs.PortNum]*stop{}
		for _, p := range s.end.Node.Ports() {
			if p.End() != s.end || !p.Up() || p.Peer() == nil {
				continue
			}
			far := p.Peer().End()
			if known[far] == nil {
				known[far] = &stop{end: far, path: append(slices.Clone(s.path), p.Num), lid: attrs.LID(len(stops) + 1)}
				stops = append(stops, known[far])
			}
			s.links[p.Num] = known[far]
		}
	}
	return stops
}

// route gives a switch the first hop of a shortest path to each LID.
func (h *Host) route(s *stop, top int) error {
	table := bytes.Repeat([]byte{byte(attrs.NoRoute)}, top/64*64+64)
	table[s.lid] = 0
	for queue := []*stop{s}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		for port := range at.end.Node.Info.Ports() {
			if far := at.links[port]; far != nil && table[far.lid] == byte(attrs.NoRoute) {
				if table[far.lid] = table[at.lid]; at == s {
					table[far.lid] = byte(port)
				}
				queue = append(queue, far)
			}
		}
	}
	for block := range len(table) / 64 {
		if _, err := h.ask(s, attrs.MethodSet, attrs.IDLinearForwardingTable, uint32(block), table[64*block:]); err != nil {
			return err
		}
	}
	info, err := h.ask(s, attrs.MethodGet, attrs.IDSwitchInfo, 0, nil)
	if err != nil {
		return err
	}
	(*attrs.SwitchInfo)(info).SetLinearFDBTop(attrs.LID(top)) // the echo clears PortStateChange
	_, err = h.ask(s, attrs.MethodSet, attrs.IDSwitchInfo, 0, info)
	return err
}

// advance moves a stop's ports that are one state short of next.
func (h *Host) advance(s *stop, next attrs.PortState) error {
	for port := range s.end.Node.Info.Ports() {
		if port != 0 && s.links[port] == nil {
			continue
		}
		err := h.editPort(s, port, func(p *attrs.PortInfo, now attrs.PortState) {
			if now == next-1 {
				p.SetPortState(next)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) editPort(s *stop, port attrs.PortNum, edit func(*attrs.PortInfo, attrs.PortState)) error {
	data, err := h.ask(s, attrs.MethodGet, attrs.IDPortInfo, uint32(port), nil)
	if err != nil {
		return err
	}
	p := (*attrs.PortInfo)(data)
	state := p.PortState()
	p.SetPortState(0)
	p.SetPhysState(0)
	edit(p, state)
	_, err = h.ask(s, attrs.MethodSet, attrs.IDPortInfo, uint32(port), data)
	return err
}

func (h *Host) ask(s *stop, method attrs.Method, id attrs.ID, modifier uint32, data []byte) ([]byte, error) {
	m := attrs.NewSMP(method, id, modifier).Direct(s.path...)
	copy(m.Data(), data)
	reply, err := h.Request(attrs.PermissiveLID, m)
	if err == nil && reply.Status() != attrs.StatusOK {
		err = fmt.Errorf("refused with %v", reply.Status())
	}
	if err != nil {
		return nil, fmt.Errorf("%v(%v) at %v: %w", method, id, s.end, err)
	}
	return reply.Data(), nil
}
