package kernelhost

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/testbench/internal/fabric"
)

const guidSize = 8

// port is one port of an attached node.
type port struct {
	adapter *adapter
	end     *fabric.Port

	pushed     kernelmsg.Port // as the driver has it
	reregister bool           // a manager has asked, and the driver has not been told
	services   attrs.CapMask  // as the kernel has set them

	question *kernelmsg.LocalMAD // that waits for the agent, or nil
}

func (p *port) header(t kernelmsg.Type) kernelmsg.Header {
	return kernelmsg.Header{Type: t, Port: p.end.Num}
}

func (p *port) noteReregister() {
	p.reregister = true
	p.adapter.noteChange()
}

func (p *port) pushState() {
	driver := p.adapter.driver
	if now := p.state(); now != p.pushed {
		p.pushed = now
		driver.Send(framed.Control, kernelmsg.Encode(&now))
	}
	if p.reregister {
		p.reregister = false
		driver.Send(framed.Control, kernelmsg.Encode(new(p.header(kernelmsg.TypeReregister))))
	}
}

func (p *port) state() kernelmsg.Port {
	s := p.end.State()
	state := kernelmsg.Port{
		Header:         p.header(kernelmsg.TypePort),
		State:          s.State,
		Phys:           s.Phys,
		MTUCap:         s.MTUCap,
		ActiveMTU:      s.NeighborMTU,
		VLCap:          s.VLCap,
		Width:          s.WidthActive,
		Speed:          s.SpeedActive,
		LID:            uint16(s.LID),
		SMLID:          uint16(s.SMLID),
		LMC:            s.LMC,
		SMSL:           s.SMSL,
		SubnetTimeout:  s.SubnetTimeout,
		InitTypeReply:  s.InitTypeReply,
		PKeyViolations: s.PKeyViolations,
		QKeyViolations: s.QKeyViolations,
		Prefix:         s.Prefix,
	}
	if state.Width == 0 { // sysfs cannot show the rate of a link that never trained
		state.Width = s.WidthEnabled.Best()
		state.Speed = s.SpeedEnabled.Best()
	}
	if reply := p.end.Query(attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, uint32(p.end.Num))); reply != nil {
		info := (*attrs.PortInfo)(reply.Data())
		state.CapMask = info.CapabilityMask()
		state.CapMask2 = info.CapabilityMask2()
	}
	p.readGUIDs(&state.GUIDs)
	state.GUIDs[0] = s.GUID
	for i, key := range p.end.PKeys {
		if i < len(state.PKeys) {
			state.PKeys[i] = key
		}
	}
	return state
}

func (p *port) readGUIDs(guids *[kernelmsg.MaxGUIDs]attrs.GUID) {
	count := min(int(p.end.Node.Info.GUIDCap), len(guids))
	table := make([]byte, count*guidSize)
	_ = p.end.Node.Chip.ReadTable(hw.Table{Kind: hw.GUIDs, Port: p.end.Num}, 0, table) // the table has this range
	for i := range count {
		guids[i] = attrs.GUID(binary.BigEndian.Uint64(table[i*guidSize:]))
	}
}

func (p *port) takeServices(message []byte) error {
	var services kernelmsg.Services
	if err := kernelmsg.Decode(message, &services); err != nil {
		return err
	}
	p.setServices(services.CapMask)
	return nil
}

// setServices changes only the bits that the kernel has. Other software on the
// node may be a manager too.
func (p *port) setServices(next attrs.CapMask) {
	changed := p.services ^ next
	p.services = next
	if changed&attrs.CapIsSM != 0 {
		p.end.SetSM(next&attrs.CapIsSM != 0)
	}
	others := changed &^ attrs.CapIsSM
	if others != 0 {
		p.end.Update(func(s *hw.Port) { s.Services = s.Services&^others | next&others })
		p.end.Node.Raise(hw.Event{Kind: hw.ServicesChanged, Port: p.end.Num})
	}
}
