package qibmodel

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/closers"
	"github.com/smad/smad/internal/sock"
)

// A mapped file cannot tell how wide an access was, nor outlive the process that
// plays its logic. So a driver in another process reaches the chip by a socket,
// and only the host's memory is a file. All three lie in one folder.
const (
	busSocket       = "bus"
	interruptSocket = "interrupt"
	memoryFile      = "memory"
	memorySize      = 8 << 20
)

// A request on the bus. A read is answered with 8 bytes; a write is posted.
type request struct {
	IsWrite bool
	Size    uint8
	Offset  uint32
	Value   uint64
}

// Board is a chip that a driver in another process can reach.
type Board struct {
	*Chip
	opened closers.List

	mu   sync.Mutex
	line net.Conn // the newest driver's
}

// NewBoard powers a chip on, and offers it in a folder.
func NewBoard(dir string, guid attrs.GUID) (*Board, error) {
	b := &Board{}
	if err := b.open(dir, guid); err != nil {
		_ = b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Board) open(dir string, guid attrs.GUID) error {
	memory, err := mapMemory(dir)
	if err != nil {
		return err
	}
	b.Chip = New(guid, memory)

	bus, err := sock.Listen(filepath.Join(dir, busSocket))
	if err != nil {
		return err
	}
	b.opened.Add(bus)
	// One driver after the other, so that a killed one's last writes come first.
	go sock.AcceptAll(bus.Accept, b.serveBus)

	lines, err := sock.Listen(filepath.Join(dir, interruptSocket))
	if err != nil {
		return err
	}
	b.opened.Add(lines)
	go sock.AcceptAll(lines.Accept, b.takeLine)

	closed := make(chan struct{})
	b.opened.AddFunc(func() { close(closed) })
	go b.passInterrupts(closed)
	return nil
}

// Close stops offering the chip. Its memory stays mapped, for the timers that still run.
func (b *Board) Close() error { return b.opened.Close() }

func mapMemory(dir string) ([]byte, error) {
	file, err := os.OpenFile(filepath.Join(dir, memoryFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := file.Truncate(memorySize); err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, memorySize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func (b *Board) serveBus(conn net.Conn) {
	defer conn.Close()
	// The last driver may have died between a control write and the one that separates.
	b.Write(scratch, registerSize, b.Read(scratch, registerSize))
	requests := bufio.NewReader(conn)
	for {
		var r request
		if binary.Read(requests, binary.LittleEndian, &r) != nil {
			return
		}
		if r.IsWrite {
			b.Write(r.Offset, int(r.Size), r.Value)
			continue
		}
		_ = binary.Write(conn, binary.LittleEndian, b.Read(r.Offset, int(r.Size))) // the next read tells
	}
}

func (b *Board) takeLine(conn net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.line != nil {
		_ = b.line.Close()
	}
	b.line = conn
	_, _ = conn.Write([]byte{1}) // the line may have been raised while nobody listened
}

func (b *Board) passInterrupts(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case <-b.Interrupts():
		}
		b.mu.Lock()
		line := b.line
		b.mu.Unlock()
		if line != nil {
			_, _ = line.Write([]byte{1}) // a driver that has gone misses it
		}
	}
}

// Slot is a driver's side of a Board.
type Slot struct {
	// Memory is what the chip reaches at MemoryBase.
	Memory []byte

	interrupts chan struct{}
	opened     closers.List
	mu         sync.Mutex
	bus        net.Conn
}

// OpenSlot reaches the Board in a folder.
func OpenSlot(dir string) (*Slot, error) {
	memory, err := mapMemory(dir)
	if err != nil {
		return nil, err
	}
	s := &Slot{Memory: memory, interrupts: make(chan struct{}, 1)}
	s.bus, err = net.Dial("unix", filepath.Join(dir, busSocket))
	if err != nil {
		return nil, err
	}
	s.opened.Add(s.bus)
	line, err := net.Dial("unix", filepath.Join(dir, interruptSocket))
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	s.opened.Add(line)
	go s.watch(line)
	return s, nil
}

// Close leaves the chip as it is.
func (s *Slot) Close() error { return s.opened.Close() }

// Interrupts receives when the chip raises its line, and once at the start.
func (s *Slot) Interrupts() <-chan struct{} { return s.interrupts }

func (s *Slot) watch(line io.Reader) {
	var raised [64]byte
	for {
		if _, err := line.Read(raised[:]); err != nil {
			return
		}
		select {
		case s.interrupts <- struct{}{}:
		default:
		}
	}
}

// Read is Chip.Read. A board that has gone reads as all ones, as on PCI.
func (s *Slot) Read(offset uint32, size int) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	value := ^uint64(0) >> (64 - 8*size)
	if binary.Write(s.bus, binary.LittleEndian, request{Size: uint8(size), Offset: offset}) == nil {
		_ = binary.Read(s.bus, binary.LittleEndian, &value)
	}
	return value
}

// Write is Chip.Write. As on PCI, it is posted and cannot fail.
func (s *Slot) Write(offset uint32, size int, value uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = binary.Write(s.bus, binary.LittleEndian, request{IsWrite: true, Size: uint8(size), Offset: offset, Value: value})
}
