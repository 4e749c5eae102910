package schema

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/smad/smad/hw"
)

// The members of the structs that hold a device's state.
var (
	NodeMembers = MembersOf[hw.Node]()
	PortMembers = MembersOf[hw.Port]()
)

// Struct refers to a struct, and must be used only with the members of its type.
// The compiler would check that for a type parameter, but would also copy all
// the code that uses one for each type, which a small CPU has no room for.
type Struct struct{ start unsafe.Pointer }

// In refers to v.
func In[T any](v *T) Struct { return Struct{start: unsafe.Pointer(v)} }

// Member is a number, a flag or a row of bytes somewhere in a struct.
type Member struct {
	Name string // such as "LID" or "FECEnabled.HDR"
	Type reflect.Type
	// Config says that the agent writes it: it is part of a NodeConfig or a
	// PortConfig.
	Config bool

	offset, size uintptr
	bits         int
}

// Members lists the members of a struct in the order of their declaration.
type Members []Member

// MembersOf returns the members of T, which holds only unsigned numbers, flags,
// and arrays and structs of those.
func MembersOf[T any]() Members {
	var all Members
	all.add(Member{Type: reflect.TypeFor[T]()})
	return all
}

// add lists f, or its parts if it is a struct or an array of more than bytes.
func (all *Members) add(f Member) {
	kind := f.Type.Kind()
	f.size = f.Type.Size()
	f.bits = 8 * int(f.size)
	switch {
	case kind == reflect.Struct:
		for i := range f.Type.NumField() {
			member := f.Type.Field(i)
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
	case kind == reflect.Bool:
		f.bits = 1
		*all = append(*all, f)
	case kind == reflect.Array, kind >= reflect.Uint8 && kind <= reflect.Uint64:
		*all = append(*all, f)
	default:
		panic("schema: cannot store the field " + f.Name)
	}
}

// part returns the member or element of f that lies at an offset.
func (f *Member) part(name string, t reflect.Type, offset uintptr) Member {
	return Member{
		Name:   strings.Trim(f.Name+"."+name, "."),
		Type:   t,
		Config: f.Config || t == reflect.TypeFor[hw.NodeConfig]() || t == reflect.TypeFor[hw.PortConfig](),
		offset: f.offset + offset,
	}
}

// Find returns the member of that name, in any letter case, or nil.
func (all Members) Find(name string) *Member {
	for i := range all {
		if strings.EqualFold(all[i].Name, name) {
			return &all[i]
		}
	}
	return nil
}

// IsBytes reports whether f is a row of bytes rather than a number.
func (f *Member) IsBytes() bool { return f.Type.Kind() == reflect.Array }

// Bits returns the most bits that f holds.
func (f *Member) Bits() int { return f.bits }

// Bytes returns the memory of f in v. The accessors avoid package reflect
// because they run for every SMP.
func (f *Member) Bytes(v Struct) []byte {
	return unsafe.Slice((*byte)(unsafe.Add(v.start, f.offset)), f.size)
}

// Get returns a number or a flag.
func (f *Member) Get(v Struct) uint64 {
	p := unsafe.Add(v.start, f.offset)
	switch f.size {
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
func (f *Member) Set(v Struct, value uint64) {
	p := unsafe.Add(v.start, f.offset)
	switch f.size {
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
func (f *Member) Equal(a, b Struct) bool { return string(f.Bytes(a)) == string(f.Bytes(b)) }

// Copy copies f from src to dst.
func (f *Member) Copy(dst, src Struct) { copy(f.Bytes(dst), f.Bytes(src)) }

// IsKey reports whether f is the M_Key or one of the settings that go with it.
func (f *Member) IsKey() bool {
	return f.Name == "MKey" || f.Name == "MKeyProtect" || f.Name == "MKeyLease"
}
