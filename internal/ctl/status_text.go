package ctl

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/smad/smad/attrs"
)

// printStatus prints a line for each node and, if there is only one, for each port.
func printStatus(out io.Writer, nodes []*Node) error {
	const columnGap = 2
	table := tabwriter.NewWriter(out, 0, 0, columnGap, ' ', 0)
	fmt.Fprintln(table, "NODE\tTYPE\tGUID\tLID\tPORTS\tDESCRIPTION")
	for _, n := range nodes {
		fmt.Fprintf(table, "%q\t%s\t%s\t%s\t%s\t%q\n", n.Name, n.Type, n.GUID, n.lids(), n.portStates(), n.Description)
	}
	if len(nodes) == 1 {
		fmt.Fprintln(table, "\nPORT\tSTATE\tRATE\t")
		for _, p := range nodes[0].Ports {
			fmt.Fprintf(table, "%d\t%s/%s\t%s%s\t%s\n", p.Port, p.State, p.Physical, p.Width, p.Speed, p.notes())
		}
		if classes := nodes[0].Classes; classes != nil {
			fmt.Fprintln(table, "\nOn QP 1 it answers", strings.Join(classes, ", "))
		}
	}
	return table.Flush()
}

func (n *Node) lids() string {
	var lids []string
	for _, p := range n.Ports {
		if p.EndPort != nil {
			lids = append(lids, fmt.Sprint(p.LID))
		}
	}
	return strings.Join(lids, ",")
}

// portStates counts the ports with a connector in each state, as in "7 Active, 1 Down".
func (n *Node) portStates() string {
	counts := map[string]int{}
	for _, p := range n.Ports {
		if p.Port != 0 {
			counts[p.State]++
		}
	}
	var parts []string
	order := []string{attrs.Active.String(), attrs.Armed.String(), attrs.Init.String(), attrs.Down.String(), unknown}
	for _, state := range order {
		if count := counts[state]; count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", state))
		}
	}
	return strings.Join(parts, ", ")
}

func (p *Port) notes() string {
	var notes []string
	if p.Error != "" {
		notes = append(notes, fmt.Sprintf("%q", p.Error))
	}
	if p.EndPort != nil {
		notes = append(notes, p.addressNote())
	}
	if p.OPALink != nil {
		notes = append(notes, p.linkNotes()...)
	}
	return strings.Join(notes, "; ")
}

func (p *EndPort) addressNote() string {
	note := fmt.Sprintf("LID %d, LMC %d, manager at LID %d", p.LID, p.LMC, p.SMLID)
	if p.MKeySet {
		note += fmt.Sprintf(", M_Key set at level %d", p.MKeyProtect)
	}
	if p.CCKeySet {
		note += ", CC_Key set"
	}
	if p.IsSM {
		note += ", IsSM"
	}
	return note
}

// linkNotes says what is worth knowing of an Omni-Path link.
func (p *Port) linkNotes() []string {
	var notes []string
	if p.NeighborGUID != "" {
		notes = append(notes, fmt.Sprintf("to %s port %d", p.NeighborGUID, p.NeighborPort))
	}
	if p.TxWidth != p.Width || p.RxWidth != p.Width {
		notes = append(notes, fmt.Sprintf("downgraded to %s out and %s in", p.TxWidth, p.RxWidth))
	}
	if p.OfflineReason != "" {
		notes = append(notes, "offline: "+p.OfflineReason)
	}
	if p.DownReason != "" {
		notes = append(notes, "last down: "+p.DownReason)
	}
	if p.NeighborDownReason != "" {
		notes = append(notes, "neighbour last down: "+p.NeighborDownReason)
	}
	return notes
}
