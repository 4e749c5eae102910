package state

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

var errDamaged = errors.New("it is damaged")

// decode loads a file. Its errors never quote a value, which may be a key.
func (d *Device) decode(data []byte) error {
	lines, err := checkedLines(data)
	if err != nil {
		return err
	}
	sameDevice := lines[1] == d.guidLine()
	d.Restored = lines[2] == d.epochLine() && !d.options.PoweredOn
	switch {
	case !d.Restored && d.options.Running:
		return errors.New("the hardware was last served with another state file")
	case !d.Restored && !d.options.KeepKeys:
		d.DroppedKey = bytes.Contains(data, []byte(" MKey "))
		return nil
	case !sameDevice && !d.options.Running:
		return fmt.Errorf("it belongs to another device than %v", d.powerOn.node.GUID)
	}
	for i := headerLines; i < len(lines); i++ {
		words := strings.Fields(lines[i])
		if !d.Restored && !holdsKey(words) {
			continue
		}
		if !d.decodeLine(words) {
			return fmt.Errorf("line %d holds something that this device or this smad lacks", i+1)
		}
	}
	return nil
}

// checkedLines checks a file's version and checksum, and returns the lines
// before the checksum.
func checkedLines(data []byte) ([]string, error) {
	withoutLastNewline := bytes.TrimSuffix(data, []byte("\n"))
	bodySize := bytes.LastIndexByte(withoutLastNewline, '\n') + 1
	body := data[:bodySize]
	lines := strings.Split(strings.TrimSuffix(string(body), "\n"), "\n")

	written, isStateFile := strings.CutPrefix(lines[0], magic)
	if !isStateFile {
		return nil, errDamaged
	}
	isNumber := strings.Trim(written, "0123456789") == ""
	if isNumber && written != version1 && written != version2 {
		return nil, fmt.Errorf("it has version %.8s, and this smad reads versions %s and %s", written, version1, version2)
	}
	if len(lines) < headerLines || string(data[bodySize:]) != checksumLine(body) {
		return nil, errDamaged
	}
	return lines, nil
}

// The number of words in each kind of line.
const (
	nodeWords  = 3
	portWords  = 4
	tableWords = 6
	valueWords = 3
)

// holdsKey reports whether a line is one that KeepKeys carries over a power cycle.
func holdsKey(words []string) bool {
	switch {
	case len(words) == portWords && words[0] == "port":
		f := schema.PortMembers.Find(words[2])
		return f != nil && f.IsKey()
	case len(words) == tableWords && words[0] == "table":
		return hw.TableKind(schema.Tables.Number(words[1])) == hw.PKeys
	}
	return false
}

// decodeLine applies one line, and reports whether it could.
func (d *Device) decodeLine(words []string) bool {
	switch {
	case len(words) == nodeWords && words[0] == "node":
		return d.decodeNodeField(words[1], words[2])
	case len(words) == portWords && words[0] == "port":
		return d.decodePortField(words[1], words[2], words[3])
	case len(words) == tableWords && words[0] == "table":
		return d.decodeBlock(words[1], strings.Join(words[2:], " "))
	case len(words) == valueWords && words[0] == "value":
		value, err := strconv.ParseUint(words[2], 0, 64)
		d.values[words[1]] = value
		return err == nil
	}
	return false
}

func (d *Device) decodeNodeField(name, value string) bool {
	node, _ := d.Node()
	if !parseField(schema.NodeMembers.Find(name), schema.In(&node), value) {
		return false
	}
	d.UpdateNode(func(n *hw.Node) { *n = node })
	return true
}

func (d *Device) decodePortField(number, name, value string) bool {
	n, err := strconv.ParseUint(number, 10, 8)
	if err != nil {
		return false
	}
	port, err := d.Port(attrs.PortNum(n))
	if err != nil || !parseField(schema.PortMembers.Find(name), schema.In(&port), value) {
		return false
	}
	d.UpdatePort(attrs.PortNum(n), func(p *hw.Port) { *p = port })
	return true
}

func (d *Device) decodeBlock(kind, rest string) bool {
	table := hw.Table{Kind: hw.TableKind(schema.Tables.Number(kind))}
	var offset int
	var data []byte
	if _, err := fmt.Sscanf(rest, "%d %d %d %x", &table.Port, &table.Index, &offset, &data); err != nil {
		return false
	}
	return d.UpdateTable(table, offset, data) == nil
}

// parseField stores text in field f of v, and reports whether it could. f may be nil.
func parseField(f *schema.Member, v schema.Struct, text string) bool {
	if f == nil || !isSaved(f) {
		return false
	}
	if f.IsBytes() {
		data, err := hex.DecodeString(text)
		if err != nil || len(data) != len(f.Bytes(v)) {
			return false
		}
		copy(f.Bytes(v), data)
		return true
	}
	value, err := strconv.ParseUint(text, 0, f.Bits())
	if err != nil {
		return false
	}
	f.Set(v, value)
	return true
}

// PeekValues returns the values in a file that another process may have open. It
// returns none if it cannot read them.
func PeekValues(path string) map[string]uint64 {
	d := Device{values: map[string]uint64{}}
	data, _ := (&file{path: path}).read()
	lines, _ := checkedLines(data)
	for _, line := range lines {
		if strings.HasPrefix(line, "value ") {
			d.decodeLine(strings.Fields(line))
		}
	}
	return d.values
}
