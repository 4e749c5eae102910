// Package stl holds Omni-Path's management wire formats as zero-copy views, in
// the manner of package attrs, whose MAD type reads their header. STL is the
// name that Omni-Path's own sources give to these formats.
package stl

//go:generate go run ../internal/gen
