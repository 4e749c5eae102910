// Package schema names the fields and constants of package hw. State files and
// register maps are keyed by these names, which are those of the Go API and as
// stable.
package schema

import (
	"strings"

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

// Field is a Member of a T, whose use the compiler checks.
type Field[T any] struct{ Member }

// Fields lists the fields of a T in the order of their declaration.
type Fields[T any] []Field[T]

// Of is MembersOf as fields.
func Of[T any]() Fields[T] {
	var all Fields[T]
	for _, member := range MembersOf[T]() {
		all = append(all, Field[T]{Member: member})
	}
	return all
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

// Bytes returns the memory of f in v.
func (f *Field[T]) Bytes(v *T) []byte { return f.Member.Bytes(In(v)) }

// Get returns a number or a flag.
func (f *Field[T]) Get(v *T) uint64 { return f.Member.Get(In(v)) }

// Set stores a number or a flag, which must fit in Bits.
func (f *Field[T]) Set(v *T, value uint64) { f.Member.Set(In(v), value) }

// Equal reports whether a and b agree in f.
func (f *Field[T]) Equal(a, b *T) bool { return f.Member.Equal(In(a), In(b)) }

// Copy copies f from src to dst.
func (f *Field[T]) Copy(dst, src *T) { f.Member.Copy(In(dst), In(src)) }
