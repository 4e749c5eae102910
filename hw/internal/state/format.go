package state

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
)

// Version 1 is lines of text. What it does not list has its power-on value, so
// a field that is added later needs no new version.
//
//	smad-state 1
//	guid GUID
//	epoch "TEXT"
//	node FIELD VALUE
//	port NUMBER FIELD VALUE
//	table KIND PORT INDEX OFFSET BYTES
//	crc32 SUM                             of all lines above
const (
	magic   = "smad-state "
	version = "1"
	trailer = "crc32 %08x\n"
	// resetWord, alone in the file, is an operator's consent to start afresh.
	// An empty file cannot mean that: it is the commonest damage.
	resetWord = "reset"
)

func isSaved[T any](f *schema.Field[T]) bool {
	return f.Config || f.Name == "State" || f.Name == "Phys" || f.Name == "PortStateChange"
}

func (d *Device) encode(out []byte) []byte {
	info := d.Device.Info()
	out = fmt.Appendf(out, "%s%s\nguid %v\nepoch %q\n", magic, version, d.powerOn.node.GUID, d.options.Epoch)
	out = appendFields(out, "node", schema.Node, &d.saved.node, &d.powerOn.node)
	for n := range info.Ports() {
		out = appendFields(out, fmt.Sprint("port ", uint8(n)), schema.Port, &d.saved.ports[n], &d.powerOn.ports[n])
	}
	var data [blockSize]byte
	for _, b := range d.blocks {
		part := data[:min(blockSize, info.TableSize(b.Table)-b.offset)]
		_ = d.ReadTable(b.Table, b.offset, part) // it was written, so it exists
		out = append(append(out, "table "...), schema.Tables[b.Kind-1]...)
		for _, number := range [...]int{int(b.Port), int(b.Index), b.offset} {
			out = strconv.AppendInt(append(out, ' '), int64(number), 10)
		}
		out = append(hex.AppendEncode(append(out, ' '), part), '\n')
	}
	return fmt.Appendf(out, trailer, crc32.ChecksumIEEE(out))
}

func appendFields[T any](out []byte, prefix string, fields schema.Fields[T], v, powerOn *T) []byte {
	for i := range fields {
		switch f := &fields[i]; {
		case !isSaved(f) || f.Equal(v, powerOn):
		case f.IsBytes():
			out = fmt.Appendf(out, "%s %s %x\n", prefix, f.Name, f.Bytes(v))
		default:
			out = fmt.Appendf(out, "%s %s %#x\n", prefix, f.Name, f.Get(v))
		}
	}
	return out
}

// decode loads a file. Its errors never quote a value, which may be a key.
func (d *Device) decode(data []byte) error {
	body := data[:bytes.LastIndexByte(bytes.TrimSuffix(data, []byte("\n")), '\n')+1]
	lines := strings.Split(string(body), "\n")
	switch written, ours := strings.CutPrefix(lines[0], magic); {
	case ours && written != version && strings.Trim(written, "0123456789") == "":
		return fmt.Errorf("it has version %.8s, and this smad reads version %s", written, version)
	case !ours || len(lines) < 4 || string(data[len(body):]) != fmt.Sprintf(trailer, crc32.ChecksumIEEE(body)):
		return errors.New("it is damaged")
	}
	d.Restored = lines[2] == fmt.Sprintf("epoch %q", d.options.Epoch)
	switch {
	case !d.Restored && d.options.Running:
		return errors.New("the hardware was last served with another state file")
	case !d.Restored && !d.options.KeepKeys:
		return nil
	case !d.options.Running && lines[1] != "guid "+d.powerOn.node.GUID.String():
		return fmt.Errorf("it belongs to another device than %v", d.powerOn.node.GUID)
	}
	for i, line := range lines[3 : len(lines)-1] {
		if !d.decodeLine(strings.Fields(line)) {
			return fmt.Errorf("line %d holds something that this device or this smad lacks", i+4)
		}
	}
	return nil
}

// decodeLine applies one line, or after a power cycle only one that holds keys.
func (d *Device) decodeLine(words []string) (ok bool) {
	info := d.Device.Info()
	switch {
	case len(words) == 3 && words[0] == "node":
		d.UpdateNode(func(n *hw.Node) { ok = !d.Restored || parseField(schema.Node.Find(words[1]), n, words[2]) })
	case len(words) == 4 && words[0] == "port":
		f := schema.Port.Find(words[2])
		if !d.Restored && (f == nil || !f.IsKey()) {
			return true
		}
		if n, err := strconv.ParseUint(words[1], 10, 8); err == nil && info.HasPort(attrs.PortNum(n)) {
			d.UpdatePort(attrs.PortNum(n), func(p *hw.Port) { ok = parseField(f, p, words[3]) })
		}
	case len(words) == 6 && words[0] == "table":
		t, offset, data := hw.Table{Kind: hw.TableKind(schema.Tables.Number(words[1]))}, 0, []byte(nil)
		if !d.Restored && t.Kind != hw.PKeys {
			return true
		}
		_, err := fmt.Sscanf(strings.Join(words[2:], " "), "%d %d %d %x", &t.Port, &t.Index, &offset, &data)
		ok = err == nil && d.WriteTable(t, offset, data) == nil
	}
	return ok
}

func parseField[T any](f *schema.Field[T], v *T, text string) bool {
	if f == nil || !isSaved(f) {
		return false
	}
	if f.IsBytes() {
		data, err := hex.DecodeString(text)
		return err == nil && len(data) == len(f.Bytes(v)) && copy(f.Bytes(v), data) > 0
	}
	value, err := strconv.ParseUint(text, 0, f.Bits())
	f.Set(v, value)
	return err == nil
}
