package topology

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

// settings is what key=value lines have said so far.
type settings struct {
	module   string
	device   string
	rate     Rate
	hardware *Hardware // never changed, since nodes share it
	deviceID uint16
	next     nextNode
	guid     guidByType // the next
	guidBase guidByType // what "+n" counts from
}

type guidByType [attrs.Router + 1]attrs.GUID

// nextNode holds the settings that last for one node only.
type nextNode struct {
	vendorID        uint32
	systemImageGUID attrs.GUID
	portZeroGUID    attrs.GUID
}

// FirstSwitchGUID is what a file's first switch gets unless it says otherwise. Later ones count up.
const FirstSwitchGUID attrs.GUID = 0x200000

func initialSettings() settings {
	// ibsim starts routers at 0, which is no GUID: opensm ignores that node.
	first := guidByType{attrs.CA: 0x100000, attrs.Switch: FirstSwitchGUID, attrs.Router: 0x300000}
	return settings{
		rate:     Rate{Width: attrs.Width1x | attrs.Width4x, Speed: attrs.SDR},
		hardware: &Hardware{},
		guid:     first,
		guidBase: first,
	}
}

// passNode moves the settings past a node: it uses up its GUID and its ports'.
func (s *settings) passNode(n *Node) {
	s.next = nextNode{}
	s.guid[n.Type] = n.GUID + 1
	if n.Type != attrs.Switch {
		s.guid[n.Type] += attrs.GUID(n.NumPorts())
	}
}

var guidKeywords = map[string]attrs.NodeType{
	"switchguid": attrs.Switch,
	"caguid":     attrs.CA,
	"hcaguid":    attrs.CA,
	"rtguid":     attrs.Router,
}

const maxVendorID = 1<<24 - 1

// settingLine reads what follows the key of a key=value line.
func (p *parser) settingLine(key string, c lex.Cursor) error {
	c.Take("=")
	known, err := p.set(key, &c)
	if err != nil {
		return err
	}
	if known {
		return c.End()
	}
	if key != "" { // else it is a rule under a title
		p.warn(p.file.at, "unknown setting %q is ignored", key)
	}
	return nil
}

func (s *settings) set(key string, value *lex.Cursor) (known bool, err error) {
	if kind := guidKeywords[strings.TrimSuffix(key, "s")]; kind != 0 {
		return true, s.setNextGUID(kind, value)
	}
	var n uint64
	switch key {
	case "sysimgguid":
		s.next.systemImageGUID, err = readGUID(value)
	case "vendid":
		n, err = value.Number("vendor ID", 0, maxVendorID)
		s.next.vendorID = uint32(n)
	case "devid":
		n, err = value.Number("device ID", 0, math.MaxUint16)
		s.deviceID = uint16(n)
	case "pdebug":
		_, err = value.Number("debug level", 0, math.MaxUint16)
	case "module":
		s.module, err = readModule(value)
	case "device":
		s.device, err = readDevice(value)
	default:
		known, err = s.rate.setMask(key, value)
		if known {
			return true, err
		}
		changed := *s.hardware
		s.hardware = &changed
		return changed.set(key, value)
	}
	return true, err
}

func readModule(value *lex.Cursor) (string, error) {
	name, err := value.Quoted()
	if err != nil {
		return "", err
	}
	return name, checkName(name)
}

// deviceName is safe as one part of a path, and fits libibumad's UMAD_CA_NAME_LEN of 20.
var deviceName = pattern(`^\w[\w.-]{0,18}$`)

func readDevice(value *lex.Cursor) (string, error) {
	name, err := value.Name()
	if err != nil {
		return "", errors.New(`want a device's name in quotes, such as "mlx5_0"`)
	}
	if name != "" && !deviceName().MatchString(name) {
		return "", fmt.Errorf("the device name %q must be at most 19 letters, digits, _, . or -", name)
	}
	return strings.Clone(name), nil
}

// setNextGUID reads G or +n, and then a switch's port GUID in parentheses.
func (s *settings) setNextGUID(kind attrs.NodeType, value *lex.Cursor) error {
	isRelative := value.Take("+")
	guid, err := readGUID(value)
	if err != nil {
		return err
	}
	if isRelative {
		guid += s.guidBase[kind]
	} else {
		s.guidBase[kind] = guid
	}
	s.guid[kind] = guid
	s.next.portZeroGUID = 0

	text, found, err := enclosed(value, "(", ")")
	if err != nil || !found {
		return err
	}
	portGUID, ok := hexGUID(text)
	if !ok {
		return errPortGUID(text)
	}
	s.next.portZeroGUID = portGUID
	return nil
}

func readGUID(c *lex.Cursor) (attrs.GUID, error) {
	text := c.Rest()
	if len(text) > 1 && text[0] == '0' && isDigit(text[1]) {
		return 0, fmt.Errorf("GUID %q could be octal, decimal or hexadecimal: start it with 0x", c.Token())
	}
	n, err := c.Number("GUID", 0, math.MaxUint64)
	return attrs.GUID(n), err
}

// hexGUID reads a GUID that is hexadecimal with or without its 0x.
func hexGUID(text string) (attrs.GUID, bool) {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 64)
	return attrs.GUID(n), err == nil
}

func errPortGUID(text string) error {
	return fmt.Errorf("port GUID %q is not a hexadecimal number of 64 bits", text)
}

// enclosed consumes text in brackets, if they come next.
func enclosed(c *lex.Cursor, opening, closing string) (text string, found bool, err error) {
	if !c.Take(opening) {
		return "", false, nil
	}
	text, rest, closed := strings.Cut(c.Rest(), closing)
	if !closed || strings.Contains(text, `"`) {
		return "", true, fmt.Errorf("a closing %s is missing", closing)
	}
	*c = lex.Cursor(rest)
	return strings.TrimSpace(text), true, nil
}
