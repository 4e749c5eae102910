package state

import (
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"

	"github.com/smad/smad/internal/schema"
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
//
// Version 2 has one more kind of line. A file without one is written as version 1.
//
//	value NAME VALUE
const (
	magic       = "smad-state "
	version1    = "1"
	version2    = "2"
	headerLines = 3

	// resetWord, alone in the file, is an operator's consent to start afresh.
	// An empty file cannot mean that: it is the commonest damage.
	resetWord = "reset"
)

func (d *Device) guidLine() string { return "guid " + d.powerOn.node.GUID.String() }

func (d *Device) epochLine() string { return "epoch " + strconv.Quote(d.options.Epoch) }

func checksumLine(body []byte) string { return fmt.Sprintf("crc32 %08x\n", crc32.ChecksumIEEE(body)) }

// isSaved reports whether the file keeps a field.
func isSaved(f *schema.Member) bool {
	return f.Config || f.Name == "State" || f.Name == "Phys" || f.Name == "PortStateChange"
}

// encode appends the whole file to out.
func (d *Device) encode(out []byte) []byte {
	version := version1
	if len(d.values) > 0 {
		version = version2
	}
	out = fmt.Appendf(out, "%s%s\n%s\n%s\n", magic, version, d.guidLine(), d.epochLine())
	node, _ := d.Node()
	out = appendFields(out, "node", schema.NodeMembers, schema.In(&node), schema.In(&d.powerOn.node))
	for n := range d.info.Ports() {
		port, _ := d.Port(n)
		out = appendFields(out, fmt.Sprint("port ", uint8(n)), schema.PortMembers, schema.In(&port), schema.In(&d.powerOn.ports[n]))
	}
	for block, data := range d.Blocks() {
		out = appendBlock(out, block, data)
	}
	for _, name := range slices.Sorted(maps.Keys(d.values)) {
		out = fmt.Appendf(out, "value %s %#x\n", name, d.values[name])
	}
	return append(out, checksumLine(out)...)
}

// appendFields appends a line for each saved field that has left its power-on value.
func appendFields(out []byte, prefix string, fields schema.Members, v, powerOn schema.Struct) []byte {
	for i := range fields {
		f := &fields[i]
		if !isSaved(f) || f.Equal(v, powerOn) {
			continue
		}
		if f.IsBytes() {
			out = fmt.Appendf(out, "%s %s %x\n", prefix, f.Name, f.Bytes(v))
		} else {
			out = fmt.Appendf(out, "%s %s %#x\n", prefix, f.Name, f.Get(v))
		}
	}
	return out
}

// appendBlock avoids package fmt, because one save can have thousands of blocks.
func appendBlock(out []byte, block Block, data []byte) []byte {
	out = append(out, "table "...)
	out = append(out, schema.Tables.Name(int(block.Kind))...)
	for _, number := range [...]int{int(block.Port), int(block.Index), block.Offset} {
		out = append(out, ' ')
		out = strconv.AppendInt(out, int64(number), 10)
	}
	out = append(out, ' ')
	out = hex.AppendEncode(out, data)
	return append(out, '\n')
}
