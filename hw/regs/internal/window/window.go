// Package window maps a chip's registers into memory, and reaches them by
// aligned words of 32 or 64 bits only.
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
	pages     []byte
	registers []byte // the part of pages from the first register on
	swap      bool   // the chip's byte order is not the CPU's
	fence     atomic.Uint32
}

// Map maps size bytes of f from an offset, which need not start a page.
func Map(f *os.File, offset int64, size uint32, bigEndian bool) (*Window, error) {
	inPage := offset % int64(os.Getpagesize())
	length := int(inPage) + int(size)
	pages, err := unix.Mmap(int(f.Fd()), offset-inPage, length, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %#x bytes of %s: %w", size, f.Name(), err)
	}
	cpuIsBigEndian := binary.NativeEndian.Uint16([]byte{0, 1}) == 1
	return &Window{pages: pages, registers: pages[inPage:], swap: bigEndian != cpuIsBigEndian}, nil
}

// Close unmaps the window.
func (w *Window) Close() error {
	w.registers = nil
	return unix.Munmap(w.pages)
}

// Size returns the bytes that are mapped.
func (w *Window) Size() uint32 { return uint32(len(w.registers)) }

// pointer returns the memory of a word of 4 or 8 bytes.
func (w *Window) pointer(at uint32, size int) (unsafe.Pointer, error) {
	if (size == 4 || size == 8) && uint64(at)+uint64(size) <= uint64(len(w.registers)) {
		p := unsafe.Pointer(&w.registers[at])
		if uintptr(p)&uintptr(size-1) == 0 {
			return p, nil
		}
	}
	return nil, fmt.Errorf("the window has no aligned word of %d bytes at %#x", size, at)
}

// Load reads the word of size bytes at a byte offset.
//
// Load and Store are plain accesses, which the compiler can neither merge nor
// drop because they are not inlined. Package atomic will not do: its store is
// an exchange on amd64 and riscv64, which also reads the register.
//
//go:noinline
func (w *Window) Load(at uint32, size int) (uint64, error) {
	p, err := w.pointer(at, size)
	if err != nil {
		return 0, err
	}
	if size == 4 {
		return uint64(w.order32(*(*uint32)(p))), nil
	}
	return w.order64(*(*uint64)(p)), nil
}

// Store writes the word of size bytes at a byte offset.
//
//go:noinline
func (w *Window) Store(at uint32, size int, value uint64) error {
	p, err := w.pointer(at, size)
	if err != nil {
		return err
	}
	if size == 4 {
		*(*uint32)(p) = w.order32(uint32(value))
	} else {
		*(*uint64)(p) = w.order64(value)
	}
	return nil
}

// Modify replaces a word in one step, even if another process changes it too,
// and returns what it held. It is for a window in a plain file.
func (w *Window) Modify(at uint32, size int, change func(uint64) uint64) (old uint64, err error) {
	p, err := w.pointer(at, size)
	if err != nil {
		return 0, err
	}
	for size == 4 {
		stored := atomic.LoadUint32((*uint32)(p))
		old = uint64(w.order32(stored))
		if atomic.CompareAndSwapUint32((*uint32)(p), stored, w.order32(uint32(change(old)))) {
			return old, nil
		}
	}
	for {
		stored := atomic.LoadUint64((*uint64)(p))
		old = w.order64(stored)
		if atomic.CompareAndSwapUint64((*uint64)(p), stored, w.order64(change(old))) {
			return old, nil
		}
	}
}

func (w *Window) order32(v uint32) uint32 {
	if w.swap {
		return bits.ReverseBytes32(v)
	}
	return v
}

func (w *Window) order64(v uint64) uint64 {
	if w.swap {
		return bits.ReverseBytes64(v)
	}
	return v
}

// Fence keeps the accesses before it ahead of those after it. Go has no bare
// barrier: the addition is a full one on arm64, and the load on ppc64.
func (w *Window) Fence() { w.fence.Add(w.fence.Load()) }
