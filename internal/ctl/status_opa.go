package ctl

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// OPALink is what only an Omni-Path port with a connector has.
type OPALink struct {
	NeighborGUID       string        `json:"neighbor_guid,omitempty"`
	NeighborPort       attrs.PortNum `json:"neighbor_port,omitempty"`
	TxWidth            string        `json:"tx_width,omitempty"`
	RxWidth            string        `json:"rx_width,omitempty"`
	OfflineReason      string        `json:"offline_reason,omitempty"`
	DownReason         string        `json:"down_reason,omitempty"`
	NeighborDownReason string        `json:"neighbor_down_reason,omitempty"`
}

// addOPA completes the status of an Omni-Path port.
func (out *Port) addOPA(p *hw.Port) {
	if out.Speed != "" {
		out.Speed = stl.NewSpeed(p.SpeedActive).String()
	}
	if out.Port != 0 {
		out.OPALink = &OPALink{
			NeighborGUID:       unlessZero(p.NeighborGUID),
			NeighborPort:       p.NeighborPort,
			TxWidth:            unlessZero(p.TxWidth),
			RxWidth:            unlessZero(p.RxWidth),
			OfflineReason:      unlessZero(p.OfflineReason),
			DownReason:         unlessZero(p.DownReason),
			NeighborDownReason: unlessZero(p.NeighborDownReason),
		}
	}
}

// unlessZero returns the text of v, or "" for the zero value.
func unlessZero[T comparable](v T) string {
	var zero T
	if v == zero {
		return ""
	}
	return fmt.Sprint(v)
}
