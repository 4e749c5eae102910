package daemon

import (
	"bufio"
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

// releaseStartupMemory gives back what only the start has used: its garbage, and
// the pages of the parsers' code. It follows each step of the start, so that
// their peaks do not add up.
func releaseStartupMemory() {
	releaseGarbage()
	for _, m := range unchangedProgramMappings() {
		// The kernel maps a page again when it is next used. A refusal only leaves it mapped.
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, unix.MADV_DONTNEED)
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

type mapping struct{ start, end uintptr }

// unchangedProgramMappings returns the read-only parts of the executable that
// are just as in its file. A loader's relocations or a debugger may have changed others.
func unchangedProgramMappings() []mapping {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	f, err := os.Open("/proc/self/smaps")
	if err != nil {
		return nil
	}
	defer f.Close()

	// Each mapping has a line "START-END MODE ... PATH", and later ones such as "Swap: 0 kB".
	var found []mapping
	var current mapping
	isUnchanged := false
	lines := bufio.NewScanner(f)
	for lines.Scan() {
		line := lines.Text()
		switch {
		case strings.HasSuffix(line, " "+program):
			current, isUnchanged = parseReadOnlyMapping(line)
		case strings.HasPrefix(line, "Anonymous:"), strings.HasPrefix(line, "Swap:"):
			isUnchanged = isUnchanged && strings.HasSuffix(line, " 0 kB")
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
	isReadOnly := strings.HasPrefix(rest, "r-")
	return mapping{start: uintptr(start), end: uintptr(end)}, startErr == nil && endErr == nil && isReadOnly
}
