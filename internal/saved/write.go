package saved

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// The first line of a file is the magic word and the version.
const (
	magic   = "smad-fabric"
	version = 1
)

// WriteFile replaces a file whole or not at all. Its mode is 0600.
func WriteFile(path string, f *Fabric) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".smad-save")
	if err == nil {
		defer os.Remove(temporary.Name())
		err = writeAndClose(temporary, f)
	}
	if err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		cause.Path = path // the user knows nothing of the temporary file
	}
	return err
}

func writeAndClose(file *os.File, f *Fabric) error {
	err := Write(file, f)
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Write writes a fabric, with whatever keys it holds.
func Write(w io.Writer, f *Fabric) error {
	e := encoder{out: bufio.NewWriter(w)}
	e.printf("%s %d", magic, version)
	e.endLine()
	for _, n := range f.Nodes {
		e.node(n)
	}
	e.blankLine()
	for _, c := range f.Cables {
		e.printf("cable %q %d %q %d", c.A.Node, c.A.Port, c.B.Node, c.B.Port)
		e.endLine()
	}
	fmt.Fprintf(e.out, "end crc32=0x%08x\n", e.checksum)
	return e.out.Flush()
}

type encoder struct {
	out      *bufio.Writer // which keeps the first error for Flush
	line     []byte
	checksum uint32 // of the lines so far, without their ends
}

func (e *encoder) printf(format string, args ...any) { e.line = fmt.Appendf(e.line, format, args...) }

func (e *encoder) flag(word string, isSet bool) {
	if isSet {
		e.printf(" %s", word)
	}
}

func (e *encoder) endLine() {
	e.checksum = crc32.Update(e.checksum, crc32.IEEETable, e.line)
	_, _ = e.out.Write(e.line)
	e.blankLine()
	e.line = e.line[:0]
}

func (e *encoder) blankLine() { _ = e.out.WriteByte('\n') }

func (e *encoder) node(n *Node) {
	e.blankLine()
	e.printf("node %q", n.ID)
	e.flag("off", n.Off)
	if n.Device != "" {
		e.printf(" device=%q", n.Device)
	}
	e.line = appendFields(e.line, schema.Info, &n.Info, n.Unknown)
	e.line = appendFields(e.line, schema.Node, &n.State, n.Unknown)
	e.endLine()
	for number := range n.Info.Ports() {
		p := n.Port(number)
		e.printf("port %d", number)
		e.flag("unknown", !p.Known)
		e.flag("peer-unknown", p.PeerUnknown)
		if p.Known {
			e.line = appendFields(e.line, schema.Port, &p.State, p.Unknown)
		}
		e.endLine()
		e.counters(p)
	}
	for i := range n.Tables {
		e.table(&n.Tables[i])
	}
}

// hexadecimal names the fields that people know in that base.
var hexadecimal = map[string]bool{
	"GUID": true, "SystemImageGUID": true, "NeighborGUID": true, "Prefix": true, "MKey": true,
	"VendorID": true, "DeviceID": true, "Revision": true, "Features": true, "Services": true,
}

// appendFields appends NAME=VALUE for each field that is not zero.
func appendFields[T any](line []byte, fields schema.Fields[T], value *T, unknown Unknown) []byte {
	var zero T
	for i := range fields {
		field := &fields[i]
		isUnknown := unknown.Has(field.Name)
		if !isUnknown && field.Equal(value, &zero) {
			continue
		}
		line = append(line, ' ')
		line = append(line, field.Name...)
		line = append(line, '=')
		switch {
		case isUnknown:
			line = append(line, '?')
		case field.IsBytes():
			line = strconv.AppendQuote(line, string(bytes.TrimRight(field.Bytes(value), "\x00")))
		case hexadecimal[field.Name]:
			line = fmt.Appendf(line, "%#x", field.Get(value))
		default:
			line = strconv.AppendUint(line, field.Get(value), 10)
		}
	}
	return line
}

func (e *encoder) counters(p *Port) {
	if len(p.Counters) == 0 && !p.OtherCountersZero {
		return
	}
	e.printf("counters")
	e.flag("others-zero", p.OtherCountersZero)
	for _, c := range p.Counters {
		e.printf(" %s=%d", counterName(c.Counter), c.Value)
	}
	e.endLine()
}

func counterName(c hw.Counter) string {
	if c.Kind.Indexes() > 1 {
		return fmt.Sprintf("%v.%d", c.Kind, c.Index)
	}
	return c.Kind.String()
}

func (e *encoder) table(r *TableRange) {
	e.printf("table %s", schema.Tables.Name(int(r.First.Kind)))
	e.printf(" ports=%d-%d indexes=%d-%d", r.First.Port, r.Last.Port, r.First.Index, r.Last.Index)
	for _, span := range r.Unknown {
		if span.End > span.Start {
			e.printf(" unknown=%d-%d", span.Start, span.End-1)
		}
	}
	if len(r.Data) > 0 {
		e.printf(" data=")
		e.line = hex.AppendEncode(e.line, r.Data)
	}
	e.endLine()
}
