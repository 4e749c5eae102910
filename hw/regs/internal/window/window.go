// Package window maps a chip's registers into memory, and reaches them by
// aligned 32-bit words only.
package window

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Window is a mapped range of registers.
type Window struct {
	memory []byte
	words  []uint32
	swap   bool
	fence  atomic.Uint32
}

// Map maps size bytes of f, from an offset that is a multiple of the page size.
func Map(f *os.File, offset int64, size uint32, bigEndian bool) (*Window, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	// A device has no size, and refuses a mapping that is too long by itself.
	if info.Mode().IsRegular() && info.Size() < offset+int64(size) {
		return nil, fmt.Errorf("%s has %#x bytes, but the map's size is %#x", f.Name(), info.Size(), size)
	}
	memory, err := unix.Mmap(int(f.Fd()), offset, int(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %#x bytes of %s: %w", size, f.Name(), err)
	}
	return &Window{
		memory: memory,
		words:  unsafe.Slice((*uint32)(unsafe.Pointer(&memory[0])), size/4),
		swap:   bigEndian != (binary.NativeEndian.Uint16([]byte{0, 1}) == 1),
	}, nil
}

// Close unmaps the window.
func (w *Window) Close() error {
	w.words = nil
	return unix.Munmap(w.memory)
}

// Load reads the register at a byte offset.
//
// Load and Store are plain accesses, which the compiler can neither merge nor
// drop because they are not inlined. Package atomic will not do: its store is
// an exchange on amd64 and riscv64, which also reads the register.
//
//go:noinline
func (w *Window) Load(at uint32) uint32 { return w.order(w.words[at/4]) }

// Store writes the register at a byte offset.
//
//go:noinline
func (w *Window) Store(at, value uint32) { w.words[at/4] = w.order(value) }

func (w *Window) order(v uint32) uint32 {
	if w.swap {
		return bits.ReverseBytes32(v)
	}
	return v
}

// Fence keeps the accesses before it ahead of those after it. Go has no bare
// barrier: the addition is a full one on arm64, and the load on ppc64.
func (w *Window) Fence() { w.fence.Add(w.fence.Load()) }
