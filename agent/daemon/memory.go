package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// gcPercent keeps the heap near 1 MB instead of 4. Serving MADs allocates
// nothing, so it costs little.
const gcPercent = 25

// smallHeap is the most that a heap may hold for a collection of ours to be worth its time.
const smallHeap = 8 << 20

// programPages are the parts of the executable that the kernel can map again
// from its file. They are most of a small daemon's resident memory.
type programPages []mapping

type mapping struct {
	start, end uintptr
	isCode     bool
}

// divide keeps pages that are never used from being mapped. With each page that
// is, Linux maps its neighbours in the page cache, from 64 KB to 2 MB as the file
// happens to be cached, but none past the end of a mapping. A flag that differs
// ends a mapping, and this one is harmless: core dumps leave these pages out anyway.
func (pages programPages) divide() {
	const (
		smallestPiece = 16 << 10
		maxPieces     = 256 // of one mapping, since each costs the kernel a little
	)
	for _, m := range pages {
		piece := uintptr(max(smallestPiece, os.Getpagesize()))
		for piece*maxPieces < m.end-m.start {
			piece *= 2
		}
		for start := m.start + piece; start+piece <= m.end; start += 2 * piece {
			advise(mapping{start: start, end: start + piece}, unix.MADV_DONTDUMP)
		}
	}
}

// releaseStartupMemory gives back what only the start has used: its garbage, and
// the pages of the parsers' code. It follows each step of the start, so that
// their peaks do not add up.
func (pages programPages) releaseStartupMemory() {
	releaseGarbage()
	for _, m := range pages {
		advise(m, unix.MADV_DONTNEED)
	}
}

// makeRoomForClient gives back the last client's garbage. The collector reads many
// of the program's tables, so those go before it and after it.
func (pages programPages) makeRoomForClient() {
	pages.releaseTables()
	releaseGarbage()
	pages.releaseTables()
}

// releaseTables leaves the code alone, in which a debugger may have set breakpoints by now.
func (pages programPages) releaseTables() {
	for _, m := range pages {
		if !m.isCode {
			advise(m, unix.MADV_DONTNEED)
		}
	}
}

// releaseGarbage collects at once. Whatever the GC percentage, Go would let a
// megabyte of garbage pile up, and keep its pages.
func releaseGarbage() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	if stats.HeapAlloc <= smallHeap {
		debug.FreeOSMemory()
	}
}

func advise(m mapping, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, advice) // a refusal only costs memory
}

// findProgramPages returns the read-only parts of the executable that
// are just as in its file. A loader's relocations or a debugger may have changed others.
func findProgramPages() programPages {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	f, err := os.Open("/proc/self/smaps")
	if err != nil {
		return nil
	}
	defer f.Close()
	const firstFewMappings = 4096 // bytes; the executable comes first
	head := make([]byte, firstFewMappings)
	size, _ := f.Read(head) // an error leaves no lines

	// Each mapping has a line "START-END MODE ... PATH", and later ones such as "Swap: 0 kB".
	var found programPages
	var current mapping
	isUnchanged := false
	for line := range strings.Lines(string(head[:size])) {
		switch {
		case strings.HasSuffix(line, " "+program+"\n"):
			current, isUnchanged = parseReadOnlyMapping(line)
		case strings.HasPrefix(line, "Anonymous:"), strings.HasPrefix(line, "Swap:"):
			isUnchanged = isUnchanged && strings.HasSuffix(line, " 0 kB\n")
		case strings.HasPrefix(line, "VmFlags:"): // the last
			if isUnchanged {
				found = append(found, current)
			}
			isUnchanged = false
		}
	}
	return found
}

func parseReadOnlyMapping(line string) (mapping, bool) {
	span, rest, _ := strings.Cut(line, " ")
	startText, endText, _ := strings.Cut(span, "-")
	start, startErr := strconv.ParseUint(startText, 16, 64)
	end, endErr := strconv.ParseUint(endText, 16, 64)
	isCode := strings.HasPrefix(rest, "r-xp")
	isReadOnly := isCode || strings.HasPrefix(rest, "r--p")
	return mapping{start: uintptr(start), end: uintptr(end), isCode: isCode}, startErr == nil && endErr == nil && isReadOnly
}
