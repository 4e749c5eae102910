package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

type layout struct {
	name, doc string
	size      int // bytes; 0 for a slice view
	fields    []field
	owner     map[int]string // the field that holds each bit
}

type field struct {
	name, typ     string
	offset, width int
	count, stride int // count is 0 for a scalar
}

func parse(text string) ([]*layout, error) {
	var all []*layout
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		var err error
		switch {
		case len(words) == 0 || words[0][0] == '#':
		case len(words) < 3:
			err = errors.New("want at least three words")
		case line[0] != '\t':
			l := &layout{name: words[0], doc: strings.Join(words[2:], " "), owner: map[int]string{}}
			if words[1] != "-" {
				l.size, err = strconv.Atoi(words[1])
			}
			all = append(all, l)
		case len(all) == 0:
			err = errors.New("field outside a layout")
		default:
			err = all[len(all)-1].add(words)
		}
		if err != nil {
			return nil, fmt.Errorf("layouts.txt:%d: %w", i+1, err)
		}
	}
	return all, nil
}

func (l *layout) add(words []string) error {
	var f field
	if _, err := fmt.Sscan(strings.Join(words, " "), &f.name, &f.offset, &f.width); err != nil {
		return err
	}
	f.typ = fmt.Sprint("uint", container(f.width))
	f.stride = f.width
	if f.width == 1 {
		f.typ = "bool"
	}
	for _, w := range words[3:] {
		numbers, _ := fmt.Sscanf(w, "x%d/%d", &f.count, &f.stride) // the stride is optional
		if numbers == 0 {
			f.typ = w
		}
	}
	packedNibbles := f.stride == 4 && f.width == 4 && f.offset%8 == 0
	if f.count > 0 && f.stride%8 != 0 && !packedNibbles {
		return errors.New("an array steps by whole bytes, or is packed nibbles")
	}
	if err := l.claimBits(f); err != nil {
		return err
	}
	l.fields = append(l.fields, f)
	return nil
}

// claimBits checks that a field lies in the layout, and overlaps no other.
func (l *layout) claimBits(f field) error {
	for i := range max(f.count, 1) {
		start := f.offset + i*f.stride
		if l.size > 0 && start+f.width > 8*l.size {
			return fmt.Errorf("%s ends past the layout", f.name)
		}
		for bit := start; bit < start+f.width; bit++ {
			if other, taken := l.owner[bit]; taken {
				return fmt.Errorf("%s overlaps %s", f.name, other)
			}
			l.owner[bit] = f.name
		}
	}
	return nil
}

// container returns the width of the smallest integer that holds n bits.
func container(n int) int {
	size := 8
	for size < n {
		size *= 2
	}
	return size
}
