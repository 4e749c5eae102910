package supervisor

import (
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// The kernel cannot change into a folder that exists only here. So such a working
// folder is kept in the process's limit on file locks: that is inherited just as
// a working folder is, can be set from outside, and means nothing since Linux 2.4.25.
// The limit is cwdMark plus the entry's key.
const (
	cwdResource = unix.RLIMIT_LOCKS
	cwdMark     = 1 << 30
)

// virtualCWD returns the caller's working folder, if it is one of a node.
func (c *call) virtualCWD() (place, error) {
	var limit unix.Rlimit
	if !c.anyVirtualCWD || unix.Prlimit(int(c.Thread), cwdResource, nil, &limit) != nil {
		return place{}, errNotOurs
	}
	if limit.Cur < cwdMark || limit.Cur == limit.Max {
		return place{}, errNotOurs
	}
	if c.stalled {
		return place{}, errBlocks
	}
	return c.placeOfKey(entryKey(limit.Cur - cwdMark))
}

// setCWDLimit sets the caller's soft limit, or lifts it if value is 0.
func (c *call) setCWDLimit(value uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(int(c.Thread), cwdResource, nil, &limit); err != nil {
		return err
	}
	limit.Cur = value
	if value == 0 {
		limit.Cur = limit.Max
	}
	return unix.Prlimit(int(c.Thread), cwdResource, &limit, nil)
}

func (c *call) chdir() (int, error) {
	p, err := c.resolve(c.nameAlone(0))
	if errors.Is(err, errNotOurs) {
		text, _ := c.Path(c.Args[0]) // the kernel will report a bad address
		return c.leaveFor(text)
	}
	if err != nil {
		return 0, err
	}
	return c.enter(p)
}

func (c *call) fchdir() (int, error) {
	p, err := c.placeOfDescriptor(c.Int(0))
	if errors.Is(err, errNotOurs) {
		return c.leaveFor(c.DescriptorPath(c.Int(0)))
	}
	if err != nil {
		return 0, err
	}
	return c.enter(p)
}

func (c *call) enter(p place) (int, error) {
	if p.entry == nil {
		p.entry = p.node.files.SharedFolder(p.hostPath)
	}
	if p.entry == nil {
		return 0, unix.EACCES
	}
	if !p.entry.Mode.IsDir() {
		return 0, unix.ENOTDIR
	}
	c.anyVirtualCWD = true
	return 0, c.setCWDLimit(cwdMark + uint64(p.key()))
}

// leaveFor lets the kernel change into one of the host's folders. If that is going
// to succeed, a virtual working folder ends.
func (c *call) leaveFor(folder string) (int, error) {
	if _, err := c.virtualCWD(); errors.Is(err, errNotOurs) || !path.IsAbs(folder) {
		return 0, errNotOurs
	}
	info, err := os.Stat(folder)
	if err == nil && info.IsDir() && unix.Access(folder, unix.X_OK) == nil {
		_ = c.setCWDLimit(0) // it could be set, so it can be lifted
	}
	return 0, errNotOurs
}

func (c *call) getcwd() (int, error) {
	p, err := c.virtualCWD()
	if err != nil {
		return 0, err
	}
	text := []byte(p.entry.Path() + "\x00")
	if uint64(len(text)) > c.Args[1] {
		return 0, unix.ERANGE
	}
	return len(text), c.Poke(c.Args[0], text)
}
