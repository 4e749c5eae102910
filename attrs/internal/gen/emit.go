package main

import (
	"fmt"
	"go/format"
	"strings"
)

func emit(pkg string, layouts []*layout) ([]byte, error) {
	qualifier := ""
	imports := `"encoding/binary"`
	if pkg != "attrs" {
		qualifier = "attrs."
		imports += "\n\n" + `"github.com/smad/smad/attrs"`
	}
	var b strings.Builder
	fmt.Fprintf(&b, "// Code generated from layouts.txt. DO NOT EDIT.\n\npackage %s\n\nimport (\n%s\n)\n", pkg, imports)
	for _, l := range layouts {
		l.emit(&b, qualifier)
	}
	return format.Source([]byte(b.String()))
}

func (l *layout) emit(b *strings.Builder, qualifier string) {
	receiver := "*" + l.name
	underlying := fmt.Sprintf("[%d]byte", l.size)
	if l.size == 0 {
		receiver = l.name
		underlying = "[]byte"
	}
	fmt.Fprintf(b, "\n// %s %s\ntype %s %s\n\n", l.name, l.doc, l.name, underlying)
	var dump strings.Builder
	for _, f := range l.fields {
		f.emit(b, receiver)
		value := "p." + f.name + "()"
		if f.count > 0 {
			value = fmt.Sprintf("func() (v [%d]%s) {\nfor i := range v {\nv[i] = p.%s(i)\n}\nreturn v\n}()", f.count, f.typ, f.name)
		}
		fmt.Fprintf(&dump, "{Name: %q, Value: %s},\n", f.name, value)
	}
	if l.size > 0 {
		fmt.Fprintf(b, "\n// Fields decodes every field, for display.\nfunc (p %s) Fields() %[2]sFields {\nreturn %[2]sFields{\n%s}\n}\n",
			receiver, qualifier, &dump)
	}
}

func (f field) emit(b *strings.Builder, receiver string) {
	if f.typ == "bytes" {
		fmt.Fprintf(b, "func (p %s) %s() []byte { return p[%d:%d] }\n", receiver, f.name, f.offset/8, (f.offset+f.width)/8)
		return
	}
	index := ""
	if f.count > 0 {
		index = "i int,"
	}
	get, set := f.access()
	fmt.Fprintf(b, "func (p %s) %s(%s) %s { return %s }\n", receiver, f.name, index, f.typ, get)
	fmt.Fprintf(b, "func (p %s) Set%s(%s v %s) { %s }\n", receiver, f.name, index, f.typ, set)
}

// access returns an expression that reads the field and a statement that
// stores v in it.
func (f field) access() (get, set string) {
	switch {
	case f.count > 0 && f.stride == 4:
		return f.accessNibble()
	case f.width > 64:
		return f.accessArray()
	}
	return f.accessNumber()
}

// index returns the expression for a byte of element i, given that of element 0.
func (f field) index(first int) string {
	if f.count > 0 {
		return fmt.Sprintf("%d+%d*i", first, f.stride/8)
	}
	return fmt.Sprint(first)
}

func (f field) accessNibble() (get, set string) {
	const shift = "(4-i%2*4)"
	at := fmt.Sprintf("p[%d+i/2]", f.offset/8)
	get = fmt.Sprintf("%s(%s>>%s&0xf)", f.typ, at, shift)
	set = fmt.Sprintf("%[1]s = %[1]s&^(0xf<<%[2]s) | uint8(v)&0xf<<%[2]s", at, shift)
	return get, set
}

func (f field) accessArray() (get, set string) {
	at := f.index(f.offset / 8)
	get = fmt.Sprintf("%s(p[%s:])", f.typ, at)
	set = fmt.Sprintf("copy(p[%s:], v[:])", at)
	return get, set
}

// accessNumber goes through the smallest integer that ends with the field's last byte.
func (f field) accessNumber() (get, set string) {
	endByte := (f.offset + f.width + 7) / 8
	size := container(8 * (endByte - f.offset/8))
	firstByte := max(endByte-size/8, 0)
	at := f.index(firstByte)
	load := "p[" + at + "]"
	store := "p[" + at + "] = %s"
	if size > 8 {
		load = fmt.Sprintf("binary.BigEndian.Uint%d(p[%s:])", size, at)
		store = fmt.Sprintf("binary.BigEndian.PutUint%d(p[%s:], %%s)", size, at)
	}
	shift := 8*firstByte + size - f.offset - f.width
	mask := uint64(1)<<f.width - 1
	switch {
	case f.typ == "bool":
		get = fmt.Sprintf("%s&%#x != 0", load, mask<<shift)
		set = fmt.Sprintf("%[1]s &^= %#[2]x\nif v {\n%[1]s |= %#[2]x\n}", load, mask<<shift)
	case f.width == size:
		get = fmt.Sprintf("%s(%s)", f.typ, load)
		set = fmt.Sprintf(store, fmt.Sprintf("uint%d(v)", size))
	default:
		get = fmt.Sprintf("%s(%s>>%d&%#x)", f.typ, load, shift, mask)
		set = fmt.Sprintf(store, fmt.Sprintf("%s&^%#x | uint%d(v)&%#x<<%d", load, mask<<shift, size, mask, shift))
	}
	return get, set
}
