package agent

import (
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// A congestion control MAD has the CC_Key where an SMP has the M_Key, then an
// area that only the log uses, and then the attribute. See ib_cc_mad_t in opensm.
const (
	ccVersion    = 2
	ccLogOffset  = 32
	ccDataOffset = 64
)

// ibCongestion is InfiniBand's congestion control. Omni-Path has its own in SMPs.
var ibCongestion = class{
	id:          attrs.ClassCongestion,
	baseVersion: attrs.VersionIB,
	version:     ccVersion,
	dataOffset:  ccDataOffset,
	has:         (*Agent).managesCongestion,
	authorize:   (*Agent).authorizeCongestion,
	serve:       (*Agent).serveCongestion,
	repress:     (*Agent).repressCongestion,
	attributes: []attribute{
		{
			id:  attrs.IDCACongestionSetting,
			has: (*Agent).throttles,
			get: unmodified(readEndTable(hw.CACongestion)),
			set: unmodified((*Agent).setCACongestion),
		},
		{id: attrs.IDCongestionControlTable, has: (*Agent).throttles, get: (*Agent).getControlTable, set: (*Agent).setControlTable},
		{
			id:  attrs.IDSwitchCongestionSetting,
			has: (*Agent).isSwitch,
			get: unmodified(readEndTable(hw.SwitchCongestion)),
			set: unmodified((*Agent).setSwitchCongestion),
		},
		{id: attrs.IDSwitchPortCongestionSetting, has: (*Agent).isSwitch, get: (*Agent).getPortCongestion, set: (*Agent).setPortCongestion},
		{id: attrs.IDCongestionInfo, get: unmodified((*Agent).getCongestionInfo)},
		{id: attrs.IDCongestionKeyInfo, get: unmodified((*Agent).getCCKey), set: unmodified((*Agent).setCCKey)},
		{id: attrs.IDCongestionLog, get: unmodified((*Agent).getCongestionLog)},
		{id: attrs.IDTimestamp, get: unmodified((*Agent).getTimestamp)},
		{id: attrs.IDClassPortInfo, get: unmodified((*Agent).getCCPortInfo), set: unmodified((*Agent).setCCPortInfo)},
		{id: attrs.IDNotice, get: unmodified((*Agent).getCCNotice), set: unmodified((*Agent).setCCNotice)},
	},
}

func (a *Agent) managesCongestion() bool {
	return a.info.Has(hw.CongestionManagement) && !a.isOmniPath()
}

func (a *Agent) serveCongestion(r *request) error {
	m := r.packet.MAD
	clear(m[ccLogOffset:ccDataOffset])
	if r.id == attrs.IDCongestionLog {
		r.data = m[ccLogOffset:]
	}
	return a.dispatch(r, a.find(r))
}

func (a *Agent) getCongestionInfo(r *request) error {
	(*attrs.CongestionInfo)(r.data).SetControlTableCap(a.controlTableCap())
	return nil
}

func (a *Agent) setSwitchCongestion(r *request) error {
	table := hw.Table{Kind: hw.SwitchCongestion}
	held, err := a.peekAll(table)
	if err != nil {
		return err
	}
	takeSwitchCongestion((*attrs.SwitchCongestionSetting)(held), (*attrs.SwitchCongestionSetting)(r.data))
	return a.writeAll(table, held)
}

// A block of SwitchPortCongestionSetting has as many ports as fit in the MAD,
// which is how switch_port_congestion_setting in ibccquery reads it. opensm's
// header has 32, but opensm never sends the attribute.
const (
	portCongestionSize      = len(attrs.SwitchPortCongestionSetting{})
	portsPerCongestionBlock = 48
)

// congestionPorts returns the first port of the request's block, and how many of its ports exist.
func (a *Agent) congestionPorts(r *request) (first, count int, err error) {
	if r.modifier > uint32(a.info.NumPorts)/portsPerCongestionBlock {
		return 0, 0, errModifier
	}
	first = int(r.modifier) * portsPerCongestionBlock
	return first, min(int(a.info.NumPorts)+1-first, portsPerCongestionBlock), nil
}

func (a *Agent) getPortCongestion(r *request) error {
	first, count, err := a.congestionPorts(r)
	if err != nil {
		return err
	}
	for i := range count {
		if err := a.readAll(portTable(hw.PortCongestion, first+i), r.data[i*portCongestionSize:]); err != nil {
			return err
		}
	}
	return nil
}

// setPortCongestion leaves alone each port whose element is not marked valid.
// See ib_sw_port_cong_setting_element_t in opensm.
func (a *Agent) setPortCongestion(r *request) error {
	const reservedBits = 0x30 // of the first byte
	first, count, err := a.congestionPorts(r)
	if err != nil {
		return err
	}
	for i := range count {
		in := (*attrs.SwitchPortCongestionSetting)(r.data[i*portCongestionSize:])
		if !in.Valid() {
			continue
		}
		in[0] &^= reservedBits
		if err := r.note(a.writeAll(portTable(hw.PortCongestion, first+i), in[:])); err != nil {
			return err
		}
	}
	return nil
}

// setCACongestion changes only the SLs that the ControlMap picks, as
// ca_congestion_setting in ibccconfig expects: it sends zeros for the others.
// cc_set_congestion_setting in qib stores those zeros.
func (a *Agent) setCACongestion(r *request) error {
	const slBased = 1 // the one bit of PortControl
	const sls = 16
	table := hw.Table{Kind: hw.CACongestion, Port: r.end}
	data, err := a.peekAll(table)
	if err != nil {
		return err
	}
	held := (*attrs.CACongestionSetting)(data)
	in := (*attrs.CACongestionSetting)(r.data)
	held.SetPortControl(in.PortControl() & slBased)
	held.SetControlMap(in.ControlMap())
	for sl := range sls {
		if in.ControlMap()&(1<<sl) == 0 {
			continue
		}
		held.SetTimer(sl, in.Timer(sl))
		held.SetIncrease(sl, in.Increase(sl))
		held.SetTriggerThreshold(sl, in.TriggerThreshold(sl))
		held.SetMin(sl, in.Min(sl))
	}
	return a.writeAll(table, data)
}

// ibControlTablePart takes the modifier as the block, as cc_send_cct in opensm sends it.
func ibControlTablePart(r *request) controlTablePart {
	const entriesOffset = 4
	return controlTablePart{
		limit:      r.data[:limitSize],
		entries:    r.data[entriesOffset : entriesOffset+controlBlockSize],
		firstBlock: int(min(r.modifier, math.MaxUint8)),
	}
}

func (a *Agent) getControlTable(r *request) error {
	return a.readControlTable(r, ibControlTablePart(r))
}

func (a *Agent) setControlTable(r *request) error {
	return a.writeControlTable(r, ibControlTablePart(r))
}
