package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// The words and columns are ibsim's, since scripts read them.
var (
	typeWords  = map[attrs.NodeType]string{attrs.CA: "Ca", attrs.Switch: "Switch", attrs.Router: "Router"}
	speedWords = map[attrs.Speed]string{
		attrs.SDR: " 2.5G", attrs.DDR: " 5.0G", attrs.QDR: "10.0G", attrs.FDR10: " FDR10",
		attrs.FDR: " 14G", attrs.EDR: " 25G", attrs.HDR: "50G", attrs.NDR: "100G", attrs.XDR: "200G",
	}
)

// dump locks one node at a time: a large fabric's tables run to gigabytes.
func (c *call) dump() error {
	nodes := c.Fabric.Nodes
	if !c.args.Done() {
		n, _, err := c.target()
		if err = cmp.Or(err, c.args.End()); err != nil {
			return err
		}
		nodes = []*fabric.Node{n}
	}
	c.printf("# Net status - %s\n", time.Now().Format(time.ANSIC))
	for _, n := range nodes {
		if err := c.locked(func(c *call) error { return c.dumpNode(n) }); err != nil {
			return err
		}
	}
	c.printf("#  dumped %d nodes\n", len(nodes))
	return nil
}

func (c *call) dumpNode(n *fabric.Node) error {
	state := n.State()
	c.printf("\n%s %d %q\tnodeguid %x\tsysimgguid %x\n", typeWords[n.Info.Type], n.Info.NumPorts, n.ID, uint64(state.GUID), uint64(state.SystemImageGUID))
	if n.IsSwitch() {
		changed := 0
		if state.PortStateChange {
			changed = 1
		}
		c.printf("#\tlinearcap %d FDBtop %d portchange %d\n", n.Info.LinearCap, state.LinearTop, changed)
	}
	if state.LinearTop > 0 {
		table := make([]byte, state.LinearTop+1)
		if err := n.Chip.ReadTable(hw.Table{Kind: hw.Linear}, 0, table); err != nil {
			return err
		}
		c.dumpRoutes(table)
	}
	for _, p := range n.Ports() {
		c.dumpPort(p)
	}
	return nil
}

func (c *call) dumpRoutes(table []byte) {
	lid := 0
	for row := range slices.Chunk(table, 16) {
		c.printf("#\tForwarding table %d-%d:", lid, lid+len(row)-1)
		for _, port := range row {
			c.printf(" [%d]%X", lid, port)
			lid++
		}
		c.printf("\n")
	}
}

func (c *call) dumpPort(p *fabric.Port) {
	s := p.State()
	peer := "\t"
	switch {
	case p.Num == 0:
		peer = `"Sma Port"[0]`
	case p.Peer() != nil:
		peer = fmt.Sprint(p.Peer())
	case p.Cabled():
		peer = "uplink"
	}
	c.printf("%x\t[%d]\t%s\t ", uint64(p.End().State().GUID), p.Num, peer)
	if p == p.End() {
		c.printf("lid %d lmc %d smlid %d ", s.LID, s.LMC, s.SMLID)
	}
	width, speed := cmp.Or(s.WidthActive, s.WidthEnabled.Best()), cmp.Or(s.SpeedActive, s.SpeedEnabled.Best())
	c.printf("%3v %s %v/%v", width, speedWords[speed], s.State, s.Phys)
	if s.RxWidth != 0 && (s.TxWidth != width || s.RxWidth != width) {
		c.printf("\t# downgraded tx %v rx %v", s.TxWidth, s.RxWidth)
	}
	if s.DownReason != 0 || s.NeighborDownReason != 0 {
		c.printf("\t# down_reason %v neighbor %v", s.DownReason, s.NeighborDownReason)
	}
	if rate := p.Errors(); rate.Percent != 0 {
		c.printf("\t# err_rate %d", rate.Percent)
		if rate.Attribute != 0 {
			c.printf("\t# err_attr %d", rate.Attribute)
		}
	}
	c.printf("\n")
}
