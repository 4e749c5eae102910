package result

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/smad/smad/attrs"
)

// Dump is the answer of Dump.
type Dump struct {
	Time  time.Time  `json:"time"`
	Nodes []DumpNode `json:"nodes"`
}

// DumpNode is one node of a Dump.
type DumpNode struct {
	Name            string         `json:"name"` // its id
	Type            attrs.NodeType `json:"type"`
	Description     string         `json:"description"`
	GUID            attrs.GUID     `json:"guid"`
	SystemImageGUID attrs.GUID     `json:"system_image_guid"`
	NumPorts        attrs.PortNum  `json:"num_ports"`
	Ports           []DumpPort     `json:"ports"`
	Switch          *DumpSwitch    `json:"switch,omitempty"`
}

// DumpSwitch is what only a switch has.
type DumpSwitch struct {
	LinearCap       uint32          `json:"linear_cap"`
	LinearTop       attrs.LID       `json:"linear_top"`
	PortStateChange bool            `json:"port_state_change"`
	Routes          ForwardingTable `json:"routes"`
}

// ForwardingTable gives the output port for each LID, from 0. It is
// attrs.NoRoute where there is none.
type ForwardingTable []attrs.PortNum

// DumpPort is one port of a Dump.
type DumpPort struct {
	Port   attrs.PortNum   `json:"port"`
	GUID   attrs.GUID      `json:"guid"` // on a switch, port 0's
	Peer   *Port           `json:"peer,omitempty"`
	Uplink bool            `json:"uplink,omitempty"`
	State  attrs.PortState `json:"state"`
	Phys   attrs.PhysState `json:"physical_state"`
	// Width and Speed are the link's or, without one, the best that are enabled.
	Width attrs.Width `json:"width"`
	Speed attrs.Speed `json:"speed"`

	// For an end port.
	LID   attrs.LID `json:"lid,omitempty"`
	LMC   uint8     `json:"lmc,omitempty"`
	SMLID attrs.LID `json:"sm_lid,omitempty"`

	// What the Error command has set.
	ErrorPercent   uint8       `json:"error_percent,omitempty"`
	ErrorAttribute attrs.ID    `json:"error_attribute,omitempty"`
	ErrorClass     attrs.Class `json:"error_class,omitempty"`

	// For Omni-Path: the widths of a link that has lost lanes, and why the last link ended.
	TxWidth            string `json:"tx_width,omitempty"`
	RxWidth            string `json:"rx_width,omitempty"`
	DownReason         string `json:"down_reason,omitempty"`
	NeighborDownReason string `json:"neighbor_down_reason,omitempty"`
}

// MarshalJSON gives the type by name.
func (n DumpNode) MarshalJSON() ([]byte, error) {
	type plain DumpNode
	return json.Marshal(struct {
		plain
		Type string `json:"type"`
	}{plain: plain(n), Type: n.Type.String()})
}

// MarshalJSON gives the states and the rate by name.
func (p DumpPort) MarshalJSON() ([]byte, error) {
	type plain DumpPort
	return json.Marshal(struct {
		plain
		State string `json:"state"`
		Phys  string `json:"physical_state"`
		Width string `json:"width"`
		Speed string `json:"speed"`
	}{
		plain: plain(p),
		State: p.State.String(),
		Phys:  p.Phys.String(),
		Width: p.Width.String(),
		Speed: p.Speed.String(),
	})
}

// MarshalJSON gives an array of numbers, where the default would be base64.
func (t ForwardingTable) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for lid, port := range t {
		if lid > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendUint(text, uint64(port), 10)
	}
	return append(text, ']'), nil
}

// The words and columns are ibsim's, since scripts read them.
var (
	typeWords  = map[attrs.NodeType]string{attrs.CA: "Ca", attrs.Switch: "Switch", attrs.Router: "Router"}
	speedWords = map[attrs.Speed]string{
		attrs.SDR: " 2.5G", attrs.DDR: " 5.0G", attrs.QDR: "10.0G", attrs.FDR10: " FDR10",
		attrs.FDR: " 14G", attrs.EDR: " 25G", attrs.HDR: "50G", attrs.NDR: "100G", attrs.XDR: "200G",
	}
)

const routesPerRow = 16

// WriteText implements [Result].
func (d *Dump) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# Net status - %s\n", d.Time.Format(time.ANSIC))
	for i := range d.Nodes {
		d.Nodes[i].writeText(out)
		// A large fabric's tables run to gigabytes: stop once the reader has gone.
		if err := out.Flush(); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "#  dumped %d nodes\n", len(d.Nodes))
	return out.Flush()
}

func (n *DumpNode) writeText(out *bufio.Writer) {
	fmt.Fprintf(out, "\n%s %d %q\tnodeguid %x\tsysimgguid %x\n",
		typeWords[n.Type], n.NumPorts, n.Name, uint64(n.GUID), uint64(n.SystemImageGUID))
	if n.Switch != nil {
		n.Switch.writeText(out)
	}
	for i := range n.Ports {
		p := &n.Ports[i]
		fmt.Fprintf(out, "%x\t[%d]\t%s\t ", uint64(p.GUID), p.Port, p.peerText())
		if n.Switch == nil || p.Port == 0 {
			fmt.Fprintf(out, "lid %d lmc %d smlid %d ", p.LID, p.LMC, p.SMLID)
		}
		fmt.Fprintf(out, "%3v %s %v/%v", p.Width, speedWords[p.Speed], p.State, p.Phys)
		p.writeRemarks(out)
		fmt.Fprintln(out)
	}
}

func (s *DumpSwitch) writeText(out *bufio.Writer) {
	changed := 0
	if s.PortStateChange {
		changed = 1
	}
	fmt.Fprintf(out, "#\tlinearcap %d FDBtop %d portchange %d\n", s.LinearCap, s.LinearTop, changed)
	lid := 0
	for row := range slices.Chunk(s.Routes, routesPerRow) {
		fmt.Fprintf(out, "#\tForwarding table %d-%d:", lid, lid+len(row)-1)
		for _, port := range row {
			fmt.Fprintf(out, " [%d]%X", lid, uint8(port))
			lid++
		}
		fmt.Fprintln(out)
	}
}

func (p *DumpPort) peerText() string {
	switch {
	case p.Port == 0:
		return `"Sma Port"[0]`
	case p.Peer != nil:
		return p.Peer.String()
	case p.Uplink:
		return "uplink"
	}
	return "\t"
}

func (p *DumpPort) writeRemarks(out *bufio.Writer) {
	if p.RxWidth != "" {
		fmt.Fprintf(out, "\t# downgraded tx %s rx %s", p.TxWidth, p.RxWidth)
	}
	if p.DownReason != "" {
		fmt.Fprintf(out, "\t# down_reason %s neighbor %s", p.DownReason, p.NeighborDownReason)
	}
	if p.ErrorPercent == 0 {
		return
	}
	fmt.Fprintf(out, "\t# err_rate %d", p.ErrorPercent)
	if p.ErrorAttribute != 0 {
		fmt.Fprintf(out, "\t# err_attr %d", p.ErrorAttribute)
	}
	if p.ErrorClass != 0 {
		fmt.Fprintf(out, "\t# err_class %d", p.ErrorClass)
	}
}
