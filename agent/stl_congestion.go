package agent

import (
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

func (a *Agent) getSTLCongestionInfo(r *request) error {
	const logEntries = 96
	out := (*stl.CongestionInfo)(r.data)
	out.SetControlTableCap(a.controlTableCap())
	if a.isSwitch() || a.throttles() {
		out.SetLogLength(logEntries)
	}
	return nil
}

func (a *Agent) getSTLSwitchLog(r *request) error {
	if err := a.readAll(hw.Table{Kind: hw.SwitchCongestionLog}, r.data); err != nil {
		return err
	}
	(*stl.SwitchCongestionLog)(r.data).SetLogType(switchLog)
	return nil
}

// getHFILog clears the count of events and the map of SLs that it reports, as
// __subn_get_opa_hfi1_cong_log in hfi1 does.
func (a *Agent) getHFILog(r *request) error {
	table := hw.Table{Kind: hw.HFICongestionLog, Port: r.end}
	if err := a.readAll(table, r.data); err != nil {
		return err
	}
	out := (*stl.HFICongestionLog)(r.data)
	count := out.EventCount()
	sls := out.SLMap()
	if count != 0 || sls != 0 {
		out.SetEventCount(0)
		out.SetSLMap(0)
		header := r.data[:len(r.data)-len(out.Entries())]
		if err := a.dev.WriteTable(table, 0, header); err != nil {
			return err
		}
		out.SetEventCount(count)
		out.SetSLMap(sls)
	}
	out.SetLogType(adapterLog)
	return nil
}

func (a *Agent) setSTLSwitchCongestion(r *request) error {
	table := hw.Table{Kind: hw.SwitchCongestion}
	held, err := a.peekAll(table)
	if err != nil {
		return err
	}
	takeSwitchCongestion((*stl.SwitchCongestionSetting)(held), (*stl.SwitchCongestionSetting)(r.data))
	return a.writeAll(table, held)
}

var stlPortCongestion = series{
	size:  len(stl.SwitchPortCongestionSetting{}),
	units: (*Agent).portUnits,
	get:   readPortTable(hw.PortCongestion),
	set:   (*Agent).setSTLPortCongestion,
}

func (a *Agent) setSTLPortCongestion(_ *request, port int, data []byte) error {
	if !(*stl.SwitchPortCongestionSetting)(data).Valid() {
		return nil // the manager leaves this port alone
	}
	return a.writeAll(portTable(hw.PortCongestion, port), data)
}

func controlTableSize(modifier uint32) int {
	if countOf(modifier) == 0 {
		return 0
	}
	return limitSize + controlBlockSize*countOf(modifier)
}

// stlControlTablePart reads the modifier as __subn_set_opa_cc_table in hfi1 does.
func stlControlTablePart(r *request) controlTablePart {
	return controlTablePart{limit: r.data[:limitSize], entries: r.data[limitSize:], firstBlock: int(uint8(r.modifier))}
}

func (a *Agent) getSTLControlTable(r *request) error {
	return a.readControlTable(r, stlControlTablePart(r))
}

func (a *Agent) setSTLControlTable(r *request) error {
	return a.writeControlTable(r, stlControlTablePart(r))
}
