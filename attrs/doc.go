// Package attrs holds InfiniBand's management wire formats as zero-copy views,
// the typed values that they carry, and their names. It has no behaviour.
//
// A view is made by converting a slice, and reads and writes it in place:
//
//	info := (*attrs.PortInfo)(mad.Data())
//	info.SetLID(7)
package attrs

//go:generate go run ./internal/gen
