package daemon

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// gcPercent keeps the heap near 1 MB instead of 4. Serving SMPs allocates
// nothing, so it costs little.
const gcPercent = 25

// shed gives back what only starting needed: its garbage, which no collection
// would come for, and the pages of the binary that the other commands' packages
// touched as they initialised. A page that is needed again comes back from the
// page cache.
func shed() {
	debug.FreeOSMemory()
	self, err := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps")
	var start, end uintptr // of the mapping in hand, if it is the binary's and read-only
	for line := range strings.Lines(string(maps)) {
		words := strings.Fields(line)
		switch {
		case err != nil || len(words) < 2:
		case !strings.HasSuffix(words[0], ":"):
			start, end = 0, 0
			if strings.HasSuffix(line, " "+self+"\n") && !strings.Contains(words[1], "w") {
				_, _ = fmt.Sscanf(line, "%x-%x", &start, &end)
			}
		case end > start && words[0] == "Anonymous:" && words[1] == "0": // no relocation or breakpoint has changed it
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
