// Command gen turns the layouts.txt of the current directory into
// layouts_gen.go: one zero-copy view per layout, with accessors and a dump.
//
// A layout is a header line followed by indented rows:
//
//	Name BYTES the rest of the doc comment's first sentence
//		Field OFFSET WIDTH [Type] [xCOUNT[/STRIDE]]
//
// Offsets, widths and strides are in bits, counted from the most significant
// bit of byte 0. BYTES of "-" makes a slice view. Type defaults to bool or the
// smallest unsigned integer; "bytes" gives a slice into the view.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := run(os.Getenv("GOPACKAGE")); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run(pkg string) error {
	text, err := os.ReadFile("layouts.txt")
	if err != nil {
		return err
	}
	layouts, err := parse(string(text))
	if err != nil {
		return err
	}
	src, err := emit(pkg, layouts)
	if err != nil {
		return err
	}
	return os.WriteFile("layouts_gen.go", src, 0o644)
}
