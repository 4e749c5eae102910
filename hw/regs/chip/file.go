package chip

import (
	"errors"
	"fmt"
	"math/bits"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw/regs/internal/window"
)

// smallestWindow is that of a PCI BAR which fills a page.
const smallestWindow = 4096

// makeWindow empties the file without shortening it, which would kill a process
// that has it mapped. The caller closes the file.
func (c *Chip) makeWindow(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	if err := c.mapWindow(file); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (c *Chip) mapWindow(file *os.File) error {
	size := int64(1) << bits.Len32(max(c.m.Size, smallestWindow)-1)
	if err := errors.Join(file.Chmod(0o600), file.Truncate(size)); err != nil {
		return err
	}
	if err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, size); err != nil {
		return fmt.Errorf("clear %s: %w", file.Name(), err)
	}
	w, err := window.Map(file, 0, c.m.Size, c.m.BigEndian)
	if c.opened.Keep(w, err) != nil {
		return err
	}
	c.io = c.m.Play(w)
	return nil
}

// pageSet is the pages of a window that a node can touch. The file is sparse, and
// touching a hole on a full disk would kill the process, so those are allocated first.
type pageSet []bool

func newPageSet(size uint32) pageSet { return make(pageSet, int(size)/os.Getpagesize()+1) }

func (pages pageSet) add(start, end uint32) {
	pageSize := uint32(os.Getpagesize())
	for page := start / pageSize; page*pageSize < end; page++ {
		pages[page] = true
	}
}

// allocate makes one call for each run of pages.
func (pages pageSet) allocate(file *os.File) error {
	pageSize := int64(os.Getpagesize())
	first := 0
	for page := range pages {
		if !pages[page] {
			first = page + 1
			continue
		}
		if page+1 < len(pages) && pages[page+1] {
			continue
		}
		err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, int64(first)*pageSize, int64(page+1-first)*pageSize)
		if err != nil {
			return fmt.Errorf("make room for %s: %w", file.Name(), err)
		}
	}
	return nil
}
