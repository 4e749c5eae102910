package verify

import (
	"fmt"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/result"
)

// A check that could not see all that it must does not pass.

// tableNames has the kinds of table that a check reads.
var tableNames = map[hw.TableKind]string{
	hw.Linear:    "linear forwarding",
	hw.Multicast: "multicast forwarding",
	hw.PKeys:     "P_Key",
	hw.SLtoVL:    "SL-to-VL",
	hw.SLtoSC:    "SL-to-SC",
	hw.SCtoSC:    "SC-to-SC",
	hw.SCtoVLt:   "SC-to-VL",
}

// needTables finds the nodes whose file lacks tables of these kinds.
func (f *findings) needTables(s *subnet, kinds ...hw.TableKind) {
	for _, kind := range kinds {
		for _, end := range s.unknown[kind] {
			text := fmt.Sprintf("the file lacks a %s table of %q", tableNames[kind], end.name.Node)
			f.addText(fault{kind: result.TableUnknown, at: end}, text)
		}
	}
}

// needRoutes fails a check of paths if some are missing, as all are before a manager has run.
func (f *findings) needRoutes(routes *result.Unicast) {
	if routes.OK {
		return
	}
	first := routes.Findings[0]
	f.add(fault{kind: result.RoutesBroken, at: &port{name: first.At}}, 0, func() result.Finding {
		first.Text = "not every path can be judged, since unicast fails: " + first.Text
		return first
	})
}
