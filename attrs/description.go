package attrs

import (
	"bytes"
	"unicode/utf8"
)

// NodeDescription is a node's name: UTF-8, padded with zeros. Anyone may have
// written it, so quote it before it reaches a terminal.
type NodeDescription [64]byte

// NewNodeDescription returns as many whole characters of text as fit.
func NewNodeDescription(text string) (d NodeDescription) {
	n := min(len(text), len(d))
	for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
		n--
	}
	copy(d[:], text[:n])
	return d
}

func (d NodeDescription) String() string {
	text, _, _ := bytes.Cut(d[:], []byte{0})
	return string(text)
}

// Fields returns the text as the attribute's only field.
func (d *NodeDescription) Fields() Fields { return Fields{{Name: "Description", Value: d.String()}} }
