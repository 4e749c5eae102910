package topology

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// listingFormat is one tool's way to print a link on a line.
type listingFormat struct {
	tool  string
	sign  func() *regexp.Regexp // shows that a line is meant as one of these
	parse func(l *listing, text string) (link listedLink, ok bool)
}

var listingFormats = []listingFormat{
	{tool: "ibnetdiscover -p", sign: pattern(`(?i)^(SW|CA|RT)\s+\d+\s+\d+\s+0x`), parse: (*listing).portsLine},
	{tool: "an .lst file", sign: pattern(`(?i)^\{\s*(SW|CA|RT)\b`), parse: (*listing).lstLine},
	{tool: "iblinkinfo", sign: pattern(`(?i)^(0x|\d).*\]\s*==`), parse: (*listing).linkInfoLine},
}

// read takes a line if it is in another tool's format, and reports whether it was.
func (l *listing) read(text string, at Position) bool {
	text = strings.ReplaceAll(text, "\u00a0", " ") // from a web page: the tools print ASCII alone
	if l.linkInfoHeader(text) {
		return true
	}
	for _, format := range listingFormats {
		if !format.sign().MatchString(text) {
			continue
		}
		l.at = at
		link, ok := format.parse(l, text)
		link.at = at
		switch {
		case !ok:
			l.fail(fmt.Errorf("this looks like a line of %s, but it is cut short or changed", format.tool))
		case len(l.links) == MaxPorts:
			l.fail(fmt.Errorf("the listing has more than %d ports", MaxPorts))
		default:
			l.links = append(l.links, link)
		}
		return true
	}
	return false
}

// fail keeps the first error. It counts only if the listing is used.
func (l *listing) fail(err error) {
	if l.err == nil {
		l.err = errorAt(l.at, err)
	}
}

// number converts digits that a pattern has matched.
func (l *listing) number(what, digits string, base int, most uint64) uint64 {
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n > most {
		l.fail(fmt.Errorf("%s %q is out of range", what, digits))
		return 0
	}
	return n
}

func (l *listing) lid(digits string, base int) attrs.LID {
	return attrs.LID(l.number("LID", digits, base, uint64(attrs.PermissiveLID)))
}

func (l *listing) port(digits string, base int) attrs.PortNum {
	return attrs.PortNum(l.number("port", digits, base, hw.MaxPorts))
}

func (l *listing) guid(text string) attrs.GUID {
	guid, ok := hexGUID(text)
	if !ok && text != "" {
		l.fail(errPortGUID(text))
	}
	return guid
}

var listedTypes = map[string]attrs.NodeType{
	"sw": attrs.Switch, "switch": attrs.Switch, "ca": attrs.CA, "rt": attrs.Router, "router": attrs.Router,
}

func listedType(word string) attrs.NodeType { return listedTypes[strings.ToLower(word)] }

// laneSpeeds are the speeds as iblinkinfo and opensm give them, in Gb/s.
var laneSpeeds = map[string]attrs.Speed{
	"2.5": attrs.SDR, "5": attrs.DDR, "5.0": attrs.DDR, "10": attrs.QDR, "10.0": attrs.QDR,
	"14": attrs.FDR, "14.0625": attrs.FDR, "25": attrs.EDR, "25.78125": attrs.EDR,
	"50": attrs.HDR, "53.125": attrs.HDR, "100": attrs.NDR, "106.25": attrs.NDR, "200": attrs.XDR, "212.5": attrs.XDR,
}

// listedRate reads a width such as 4x and a speed by name or number. What the
// tool did not know stays 0.
func listedRate(width, speed string) Rate {
	speed = strings.ToUpper(speed)
	return Rate{
		Width: widthNames[strings.TrimSuffix(strings.ToUpper(width), "X")],
		Speed: speedNames[speed] | laneSpeeds[speed],
	}
}

// A line of ibnetdiscover -p:
//
//	CA  2  1 0x0b01 4x EDR - SW  1  1 0x0a00 ( 'host' - 'edge' )
//	SW  1  2 0x0a00 4x SDR                     'edge'
const portsEnd = `(SW|CA|RT)\s+(\d+)\s+(\d+)\s+(0x\w+)`

var (
	portsCabled = pattern(`(?i)^` + portsEnd + `\s+(\S+)\s+(\S+)\s+-\s+` + portsEnd + `\s+\(\s*'(.*)'\s*\)$`)
	portsFree   = pattern(`(?i)^` + portsEnd + `\s+\S+\s+\S+\s+'(.*)'$`)
)

func (l *listing) portsLine(text string) (link listedLink, ok bool) {
	if m := portsFree().FindStringSubmatch(text); m != nil {
		link.near = l.portsEnd(m[1:5], m[5])
		return link, true
	}
	m := portsCabled().FindStringSubmatch(text)
	if m == nil {
		return link, false
	}
	descriptions := strings.Split(m[11], "' - '")
	if len(descriptions) != 2 {
		l.fail(errors.New("cannot tell where one description ends and the other starts: want one ' - ' between them"))
		return link, true
	}
	link.near = l.portsEnd(m[1:5], descriptions[0])
	link.far = l.portsEnd(m[7:11], descriptions[1])
	link.cabled = true
	link.rate = listedRate(m[5], m[6])
	return link, true
}

func (l *listing) portsEnd(fields []string, description string) listedPort {
	return listedPort{
		kind:        listedType(fields[0]),
		lid:         l.lid(fields[1], 10),
		number:      l.port(fields[2], 10),
		guid:        l.guid(fields[3]),
		description: description,
	}
}

// A line of an .lst file has two of these, and then PHY=4x LOG=ACT SPD=10.
// See dump_topology_node in opensm.
const lstEnd = `\{\s*(SW|CA|RT)(?:-SM)?\s+Ports:(\w+)\s+SystemGUID:(\w+)\s+NodeGUID:(\w+)\s+PortGUID:(\w+)\s+` +
	`VenID:(\w+)\s+DevID:(\w+)\s+Rev:\w+\s+\{(.*)\}\s+LID:(\w+)\s+PN:(\w+)\s*\}\s*`

var lstLink = pattern(`(?i)^` + lstEnd + lstEnd + `PHY=(\S+)\s+LOG=\S+(?:\s+SPD=(\S+))?`)

func (l *listing) lstLine(text string) (link listedLink, ok bool) {
	m := lstLink().FindStringSubmatch(text)
	if m == nil {
		return link, false
	}
	link.near = l.lstEnd(m[1:11])
	link.far = l.lstEnd(m[11:21])
	link.cabled = true
	link.rate = listedRate(m[21], m[22])
	return link, true
}

func (l *listing) lstEnd(fields []string) listedPort {
	// opensm swaps the bytes of the far end's device ID as if it had 32 bits.
	deviceID := l.number("device ID", fields[6], 16, 1<<32-1)
	if deviceID >= 1<<16 {
		deviceID >>= 16
	}
	return listedPort{
		kind:            listedType(fields[0]),
		numPorts:        l.port(fields[1], 16),
		systemImageGUID: l.guid(fields[2]),
		nodeGUID:        l.guid(fields[3]),
		guid:            l.guid(fields[4]),
		vendorID:        uint32(l.number("vendor ID", fields[5], 16, maxVendorID)),
		deviceID:        uint16(deviceID),
		description:     fields[7],
		lid:             l.lid(fields[8], 16),
		number:          l.port(fields[9], 16),
	}
}

// iblinkinfo prints a heading for each node and a line for each port. With -l
// there is no heading, and the line has the description and both GUIDs.
//
//	Switch: 0x0a00 edge:
//	       1    1[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>   2    1[  ] "host" ( )
const linkInfoPort = `(\d+)\s+(\d+)\s*\[([ \d]*)\]\s*`

var (
	linkInfoSwitch  = pattern(`(?i)^Switch:?\s+(0x[0-9a-f]+)\s(.*):$`)
	linkInfoAdapter = pattern(`(?i)^(CA|Router):\s(.*):$`)
	linkInfoNear    = pattern(`(?i)^(?:(0x\w+)\s+)?(?:"\s*(.*?)"\s+)?` + linkInfoPort + `==\((.*?)\)==>\s*(.*)$`)
	linkInfoFar     = pattern(`(?i)^(?:(0x\w+)\s+)?` + linkInfoPort + `"(.*)"\s*\([^"]*\)$`)
	linkInfoNoPeer  = pattern(`^\[\s*\]\s*""`)
	linkInfoLabel   = pattern(`[^ \t\d]\d*\[[ \d]*\]\s*(==|")`)
	linkInfoRate    = pattern(`(?i)^\s*(\d+X)\s+(?:([\d.]+)\s+Gbps(?:\s+\((FDR10)\))?)?`)
)

func (l *listing) linkInfoHeader(text string) bool {
	if m := linkInfoSwitch().FindStringSubmatch(text); m != nil {
		guid, ok := hexGUID(m[1])
		l.heading = listedPort{kind: attrs.Switch, guid: guid, description: m[2]}
		return ok
	}
	if m := linkInfoAdapter().FindStringSubmatch(text); m != nil {
		l.heading = listedPort{kind: listedType(m[1]), description: m[2]}
		return true
	}
	return false
}

func (l *listing) linkInfoLine(text string) (link listedLink, ok bool) {
	near := linkInfoNear().FindStringSubmatch(text)
	if near == nil {
		return link, l.refuseLabel(text)
	}
	link.near = l.linkInfoEnd(near[1], near[3:6], near[2])
	beforePort, _, _ := strings.Cut(text, "[")
	if !strings.Contains(beforePort, `"`) {
		l.takeHeading(&link.near)
	}
	if linkInfoNoPeer().MatchString(near[7]) {
		return link, true
	}
	if near[7] == silentPeer {
		link.peerUnknown = true
		return link, true
	}
	far := linkInfoFar().FindStringSubmatch(near[7])
	if far == nil {
		return link, l.refuseLabel(text)
	}
	link.far = l.linkInfoEnd(far[1], far[2:5], far[5])
	link.cabled = true
	if rate := linkInfoRate().FindStringSubmatch(near[6]); rate != nil {
		link.rate = listedRate(rate[1], rate[2])
		if rate[3] != "" {
			link.rate.Speed = attrs.FDR10
		}
	}
	return link, true
}

// silentPeer stands for a far end that did not answer, or that iblinkinfo -n did not visit.
const silentPeer = `"Port not available"`

// refuseLabel knows the lines of ibdiagnet2.iblinkinfo, which has a port's label
// in place of its number. It reports whether this is one.
func (l *listing) refuseLabel(text string) bool {
	if !linkInfoLabel().MatchString(text) {
		return false
	}
	l.fail(errors.New("a port has a label in place of its number: load ibdiagnet2.ibnetdiscover or ibdiagnet2.lst instead"))
	return true
}

func (l *listing) linkInfoEnd(guid string, fields []string, description string) listedPort {
	return listedPort{
		guid:        l.guid(guid),
		lid:         l.lid(fields[0], 10),
		number:      l.port(fields[1], 10),
		label:       strings.TrimSpace(fields[2]),
		description: description,
	}
}

// takeHeading completes a port from the heading above it. A switch's GUID is
// in the heading, and an adapter's on each port's line.
func (l *listing) takeHeading(port *listedPort) {
	isSwitchLine := port.guid == 0
	if l.heading.kind == 0 || isSwitchLine != (l.heading.kind == attrs.Switch) {
		l.fail(errors.New("this port follows no heading of its own switch or adapter"))
	}
	port.kind = l.heading.kind
	port.description = l.heading.description
	if isSwitchLine {
		port.guid = l.heading.guid
	}
}
