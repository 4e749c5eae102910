// Package schema names the fields and constants of package hw. State files and
// register maps are keyed by these names, which are those of the Go API and as
// stable.
package schema

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/smad/smad/hw"
)

// The fields of each struct. One that is added to package hw appears here by
// itself.
var (
	Info  = Of[hw.Info]()
	Node  = Of[hw.Node]()
	Port  = Of[hw.Port]()
	Event = Of[hw.Event]()
)

// Field is a number, a flag or a row of bytes somewhere in a T.
type Field[T any] struct {
	Name string // such as "LID" or "FECEnabled.HDR"
	Type reflect.Type
	// Config says that the agent writes it: it is part of a NodeConfig or a
	// PortConfig.
	Config bool
	offset uintptr
}

// Fields lists the fields of a T in the order of their declaration.
type Fields[T any] []Field[T]

// Of returns the fields of T, which holds only unsigned numbers, flags, and
// arrays and structs of those.
func Of[T any]() Fields[T] {
	var all Fields[T]
	all.add(Field[T]{Type: reflect.TypeFor[T]()})
	return all
}

// add lists f, or its parts if it is a struct or an array of more than bytes.
func (all *Fields[T]) add(f Field[T]) {
	kind := f.Type.Kind()
	switch {
	case kind == reflect.Struct:
		for member := range f.Type.Fields() {
			if member.Anonymous {
				member.Name = ""
			}
			all.add(f.part(member.Name, member.Type, member.Offset))
		}
	case kind == reflect.Array && f.Type.Elem().Kind() != reflect.Uint8:
		element := f.Type.Elem()
		for i := range f.Type.Len() {
			all.add(f.part(strconv.Itoa(i), element, uintptr(i)*element.Size()))
		}
	case kind == reflect.Array, kind == reflect.Bool, kind >= reflect.Uint8 && kind <= reflect.Uint64:
		*all = append(*all, f)
	default:
		panic("schema: cannot store the field " + f.Name)
	}
}

// part returns the member or element of f that lies at an offset.
func (f *Field[T]) part(name string, t reflect.Type, offset uintptr) Field[T] {
	return Field[T]{
		Name:   strings.Trim(f.Name+"."+name, "."),
		Type:   t,
		Config: f.Config || t == reflect.TypeFor[hw.NodeConfig]() || t == reflect.TypeFor[hw.PortConfig](),
		offset: f.offset + offset,
	}
}

// Find returns the field of that name, in any letter case, or nil.
func (all Fields[T]) Find(name string) *Field[T] {
	for i := range all {
		if strings.EqualFold(all[i].Name, name) {
			return &all[i]
		}
	}
	return nil
}

// IsBytes reports whether f is a row of bytes rather than a number.
func (f *Field[T]) IsBytes() bool { return f.Type.Kind() == reflect.Array }

// Bits returns the most bits that f holds.
func (f *Field[T]) Bits() int {
	if f.Type.Kind() == reflect.Bool {
		return 1
	}
	return 8 * int(f.Type.Size())
}

// Bytes returns the memory of f in v. The accessors avoid package reflect
// because they run for every SMP.
func (f *Field[T]) Bytes(v *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(v), f.offset)), f.Type.Size())
}

// Get returns a number or a flag.
func (f *Field[T]) Get(v *T) uint64 {
	p := unsafe.Add(unsafe.Pointer(v), f.offset)
	switch f.Type.Size() {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	default:
		return *(*uint64)(p)
	}
}

// Set stores a number or a flag, which must fit in Bits.
func (f *Field[T]) Set(v *T, value uint64) {
	p := unsafe.Add(unsafe.Pointer(v), f.offset)
	switch f.Type.Size() {
	case 1:
		*(*uint8)(p) = uint8(value)
	case 2:
		*(*uint16)(p) = uint16(value)
	case 4:
		*(*uint32)(p) = uint32(value)
	default:
		*(*uint64)(p) = value
	}
}

// Equal reports whether a and b agree in f.
func (f *Field[T]) Equal(a, b *T) bool { return string(f.Bytes(a)) == string(f.Bytes(b)) }

// Copy copies f from src to dst.
func (f *Field[T]) Copy(dst, src *T) { copy(f.Bytes(dst), f.Bytes(src)) }

// IsKey reports whether f is the M_Key or one of the settings that go with it.
func (f *Field[T]) IsKey() bool {
	return f.Name == "MKey" || f.Name == "MKeyProtect" || f.Name == "MKeyLease"
}
