package agent

import (
	"encoding/binary"

	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// throttles reports whether a node's end ports slow their flows down.
func throttles(i *hw.Info) bool {
	return i.TableSize(hw.Table{Kind: hw.CongestionControl, Port: i.FirstPort()}) > 0
}

func (a *Agent) getCongestionInfo(r *request) error {
	const logEntries = 96
	out := (*stl.CongestionInfo)(r.data)
	out.SetControlTableCap(when(throttles(&a.info), a.info.CongestionTableCap))
	out.SetLogLength(when(a.isSwitch() || throttles(&a.info), uint8(logEntries)))
	return nil
}

func (a *Agent) getSwitchLog(r *request) error {
	err := a.readAll(hw.Table{Kind: hw.SwitchCongestionLog}, r.data)
	(*stl.SwitchCongestionLog)(r.data).SetLogType(1)
	return err
}

// getHFILog clears the count of events and the map of SLs that it reports.
func (a *Agent) getHFILog(r *request) error {
	t, out := hw.Table{Kind: hw.HFICongestionLog, Port: r.end}, (*stl.HFICongestionLog)(r.data)
	err := a.readAll(t, r.data)
	if count, sls := out.EventCount(), out.SLMap(); err == nil && (count != 0 || sls != 0) {
		out.SetEventCount(0)
		out.SetSLMap(0)
		err = a.dev.WriteTable(t, 0, r.data[:len(r.data)-len(out.Entries())])
		out.SetEventCount(count)
		out.SetSLMap(sls)
	}
	out.SetLogType(2)
	return err
}

// The bits of SwitchCongestionSetting's ControlMap.
const (
	setsVictims = 1 << iota
	setsCreditMask
	setsThreshold
	setsStarvation
	setsMarkingRate
)

// setSwitchCongestion applies the fields that the ControlMap picks.
func (a *Agent) setSwitchCongestion(r *request) error {
	t, in, s := hw.Table{Kind: hw.SwitchCongestion}, (*stl.SwitchCongestionSetting)(r.data), (*stl.SwitchCongestionSetting)(a.scratch)
	if err := a.readAll(t, s[:]); err != nil {
		return err
	}
	picks := in.ControlMap() & (setsMarkingRate<<1 - 1)
	s.SetControlMap(picks)
	if picks&setsVictims != 0 {
		copy(s.VictimMask(), in.VictimMask())
	}
	if picks&setsCreditMask != 0 {
		copy(s.CreditMask(), in.CreditMask())
	}
	if picks&setsThreshold != 0 {
		s.SetThreshold(in.Threshold())
		s.SetPacketSize(in.PacketSize())
	}
	if picks&setsStarvation != 0 {
		s.SetStarvationThreshold(in.StarvationThreshold())
		s.SetStarvationReturnDelay(in.StarvationReturnDelay())
	}
	if picks&setsMarkingRate != 0 {
		s.SetMarkingRate(in.MarkingRate())
	}
	return a.writeAll(t, s[:])
}

var stlPortCongestion = series{
	size: len(stl.SwitchPortCongestionSetting{}), units: (*Agent).portUnits, get: readPortTable(hw.PortCongestion),
	set: func(a *Agent, _ *request, port int, data []byte) error {
		if !(*stl.SwitchPortCongestionSetting)(data).Valid() {
			return nil // the manager leaves this port alone
		}
		return a.writeAll(portTable(hw.PortCongestion, port), data)
	},
}

// The congestion control table is its limit and then blocks of 16-bit entries.
const (
	limitSize       = 2
	entriesPerBlock = 64
)

func controlTableSize(modifier uint32) int {
	return when(countOf(modifier) > 0, limitSize+2*entriesPerBlock*countOf(modifier))
}

// moveControlTable reads or writes the limit and the blocks that r names.
func (a *Agent) moveControlTable(r *request, move func(hw.Device, hw.Table, int, []byte) error) error {
	t, first := hw.Table{Kind: hw.CongestionControl, Port: r.end}, int(uint8(r.modifier))
	if first+countOf(r.modifier) > int(a.info.CongestionTableCap) {
		return errModifier
	}
	if err := move(a.dev, t, limitSize+2*entriesPerBlock*first, r.data[limitSize:]); err != nil {
		return err
	}
	return move(a.dev, t, 0, r.data[:limitSize])
}

func (a *Agent) getControlTable(r *request) error { return a.moveControlTable(r, hw.Device.ReadTable) }

// setControlTable takes a limit anywhere in the table, since a long table
// needs several SMPs and opa-fm sends the final limit in each.
func (a *Agent) setControlTable(r *request) error {
	if int(binary.BigEndian.Uint16(r.data)) >= entriesPerBlock*int(a.info.CongestionTableCap) {
		return invalid("CCTI_Limit")
	}
	return a.moveControlTable(r, hw.Device.WriteTable)
}
