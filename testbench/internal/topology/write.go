package topology

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
)

var typeWords = map[attrs.NodeType]struct{ node, guid string }{
	attrs.CA:     {node: "Ca", guid: "caguid"},
	attrs.Switch: {node: "Switch", guid: "switchguid"},
	attrs.Router: {node: "Rt", guid: "rtguid"},
}

// writer follows the settings as a reader will, and writes only what changes.
type writer struct {
	settings
	out     *bufio.Writer
	aliases map[End][]string
}

// Write prints the topology as one file, in the style of ibnetdiscover. Read
// gives the same topology back.
func (t *Topology) Write(out io.Writer) error {
	w := &writer{settings: initialSettings(), out: bufio.NewWriter(out), aliases: map[End][]string{}}
	for _, name := range slices.Sorted(maps.Keys(t.Aliases)) {
		end := t.Aliases[name]
		w.aliases[end] = append(w.aliases[end], name)
	}
	for _, n := range t.Nodes {
		w.writeSettings(n)
		w.writeNode(n)
		for number := range n.NumPorts() {
			w.writePort(End{Node: n, Port: number + 1})
		}
		w.printf("\n")
		w.passNode(n)
	}
	for _, command := range t.Commands {
		w.setModule(command.Module)
		w.printf("do %s\n", command.Line)
	}
	return w.out.Flush()
}

// printf leaves errors to Flush.
func (w *writer) printf(format string, args ...any) { fmt.Fprintf(w.out, format, args...) }

// splitID undoes Qualify.
func splitID(id string) (module, name string) {
	module, name, found := strings.Cut(id, "#")
	if !found {
		return "", id
	}
	return module, name
}

func (w *writer) setModule(module string) {
	if module != w.module {
		w.printf("module=\"%s\"\n", module)
		w.module = module
	}
}

func (w *writer) writeSettings(n *Node) {
	module, _ := splitID(n.ID)
	w.setModule(module)
	if n.Device != w.device {
		w.printf("device=\"%s\"\n", n.Device)
		w.device = n.Device
	}
	if n.defaultRate != w.rate {
		width, speed, extended := n.defaultRate.masks()
		w.printf("width=%d\nspeed=%d\nextspeed=%d\n", width, speed, extended)
		w.rate = n.defaultRate
	}
	for _, line := range n.Hardware.lines(w.hardware) {
		w.printf("%s\n", line)
	}
	w.hardware = n.Hardware
	if n.VendorID != 0 {
		w.printf("vendid=%#x\n", n.VendorID)
	}
	if n.DeviceID != 0 || w.deviceID != 0 {
		w.printf("devid=%#x\n", n.DeviceID)
		w.deviceID = n.DeviceID
	}
	if n.SystemImageGUID != n.GUID {
		w.printf("sysimgguid=%#x\n", uint64(n.SystemImageGUID))
	}
	w.printf("%s=%#x", typeWords[n.Type].guid, uint64(n.GUID))
	if n.Type == attrs.Switch {
		w.printf("(%x)", uint64(n.Ports[0].GUID))
	}
	w.printf("\n")
}

// masks returns the values of width=, speed= and extspeed=.
func (r Rate) masks() (width, speed, extended int) {
	return int(r.Width), int(r.Speed & baseSpeeds), int(r.Speed & extendedSpeeds / attrs.FDR)
}

func (w *writer) writeNode(n *Node) {
	_, name := splitID(n.ID)
	w.printf("%s\t%d \"%s\"\t\t# \"%s\"", typeWords[n.Type].node, n.NumPorts(), name, n.Description)
	if n.Type == attrs.Switch {
		kind := "base"
		if n.EnhancedPort0 {
			kind = "enhanced"
		}
		w.printf(" %s port 0 lid %d lmc %d", kind, n.Ports[0].LID, n.Ports[0].LMC)
	}
	w.printf("\n")
}

func (w *writer) writePort(end End) {
	for _, alias := range w.aliases[end] {
		_, name, _ := strings.Cut(alias, "@")
		w.printf("@%s\t\"%s\"", end.portName(), name)
		w.writeDetails(end)
	}
	peer := end.port().Peer
	if peer.Node == nil {
		return
	}
	// Inside a module there is no way to name a node outside all modules. That
	// node names this port instead, by its alias.
	peerModule, _ := splitID(peer.Node.ID)
	switch {
	case w.module != "" && peerModule == "":
		return
	case w.module == "" && peerModule != "" && len(w.aliases[peer]) > 0:
		w.printf("%s\t\"%s\"", end.portName(), w.aliases[peer][0])
	default:
		w.printf("%s\t\"%s\"%s", end.portName(), peer.Node.ID, peer.portName())
	}
	w.writeDetails(end)
}

// portName returns [p](label)(guid).
func (e End) portName() string {
	name := fmt.Sprintf("[%d]", e.Port)
	if label := e.Node.Labels[e.Port]; label != "" {
		name += "(" + label + ")"
	}
	if e.Node.Type != attrs.Switch {
		name += fmt.Sprintf("(%x)", uint64(e.port().GUID))
	}
	return name
}

// writeDetails ends a port's line with its rate, VLs and LID.
func (w *writer) writeDetails(end End) {
	port := end.port()
	named, _ := NamedRate(port.Rate.String())
	if port.Rate != w.rate && port.Rate != named {
		if port.Rate.Speed&^(baseSpeeds|extendedSpeeds) != 0 {
			w.printf(" %v", port.Rate) // FDR10 and XDR have no mask
		}
		width, speed, extended := port.Rate.masks()
		w.printf(" w=%d s=%d e=%d", width, speed, extended)
	}
	if port.VLCap != 0 {
		w.printf(" v=%d", uint8(port.VLCap))
	}
	w.printf("\t\t#")
	if end.Node.Type != attrs.Switch {
		w.printf(" lid %d lmc %d", port.LID, port.LMC)
	}
	description, lid := port.Peer.descriptionAndLID()
	w.printf(" \"%s\" lid %d", description, lid)
	if port.Rate == named {
		w.printf(" %v", port.Rate)
	}
	w.printf("\n")
}

func (e End) descriptionAndLID() (string, attrs.LID) {
	switch {
	case e.Node == nil:
		return "", 0
	case e.Node.Type == attrs.Switch:
		return e.Node.Description, e.Node.Ports[0].LID
	}
	return e.Node.Description, e.port().LID
}
