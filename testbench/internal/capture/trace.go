// Package capture records the packets that pass through a fabric.
package capture

import (
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Trace prints each packet as its sender emits it, and each drop.
func Trace(f *fabric.Fabric, w io.Writer, showKeys bool) {
	f.Tap(func(at *fabric.Port, p *fabric.Packet, dropped fabric.Reason) {
		line := fmt.Sprintf("%11.6f %v ", f.Now().Seconds(), at)
		if dropped != "" {
			fmt.Fprintf(w, "%sdrops %s: %s\n", line, Summary(p), dropped)
			return
		}
		line += "sends " + Summary(p)
		if fields := decode(p.MAD, showKeys); len(fields) > 0 {
			line += "\n            " + fields.String()
		}
		fmt.Fprintln(w, line)
	})
}

// Summary describes a packet's headers on one line.
func Summary(p *fabric.Packet) string {
	what := fmt.Sprintf("data qp=%d pkey=%v", p.DestQP, p.PKey)
	if len(p.MAD) > 0 {
		what = p.MAD.String()
	}
	if p.DLID == attrs.PermissiveLID {
		return what
	}
	return fmt.Sprintf("%s slid=%d dlid=%d", what, p.SLID, p.DLID)
}

func decode(m attrs.MAD, showKeys bool) (fields attrs.Fields) {
	if !m.Valid() || !m.Class().IsSMP() {
		return nil
	}
	if m.MKey() != 0 {
		fields = attrs.Fields{{Name: "HeaderMKey", Value: m.MKey()}}
	}
	if m.Method() != attrs.MethodGet { // whose data means nothing
		fields = append(fields, stl.Fields(m)...)
	}
	for i, field := range fields {
		key, isKey := field.Value.(attrs.MKey)
		if isKey && showKeys {
			fields[i].Value = attrs.GUID(key) // which prints in hexadecimal
		}
	}
	return fields
}
