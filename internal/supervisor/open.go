package supervisor

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
	"github.com/smad/smad/internal/umadsock"
)

func (c *call) openat() (int, error) { return c.openName(c.nameAt(0), c.Int(2)) }

func (c *call) openat2() (int, error) {
	var how unix.OpenHow
	if c.Peek(c.Args[2], seccomp.Bytes(&how)) != nil {
		return 0, errNotOurs
	}
	return c.openName(c.nameAt(0), int(how.Flags))
}

func (c *call) openName(n name, flags int) (int, error) {
	if flags&unix.O_NOFOLLOW != 0 {
		n = n.with(unix.AT_SYMLINK_NOFOLLOW)
	}
	p, err := c.resolve(n)
	if errors.Is(err, unix.ENOENT) && flags&unix.O_CREAT != 0 {
		return 0, unix.EACCES
	}
	if err != nil {
		return 0, err
	}
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY
	switch {
	case p.entry == nil && !writes:
		return c.openHostPath(p.hostPath, flags)
	case p.entry == nil:
		return 0, unix.EACCES
	case flags&unix.O_DIRECTORY != 0 && !p.entry.Mode.IsDir():
		return 0, unix.ENOTDIR
	case flags&unix.O_PATH != 0:
		return c.openStandIn(p, "", noAccess, flags)
	case p.entry.IsLink():
		return 0, unix.ELOOP
	case p.entry.IsDevice():
		return c.openDevice(p, flags)
	case writes:
		return 0, unix.EACCES
	case p.entry.Mode.IsDir():
		return c.openStandIn(p, "", noAccess, flags)
	}
	text, err := p.entry.Read()
	if err != nil {
		return 0, err
	}
	return c.openStandIn(p, text, unix.O_RDONLY, flags)
}

// openHostPath opens for the caller what anybody may read.
func (c *call) openHostPath(hostPath string, flags int) (int, error) {
	var st unix.Stat_t
	if err := unix.Stat(hostPath, &st); err != nil {
		return 0, err
	}
	if st.Mode&unix.S_IROTH == 0 {
		return 0, unix.EACCES
	}
	fd, err := unix.Open(hostPath, unix.O_RDONLY|unix.O_CLOEXEC|flags&(unix.O_DIRECTORY|unix.O_NOFOLLOW), 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return c.finishOpen(fd, flags)
}

func (c *call) finishOpen(fd, flags int) (int, error) {
	if err := c.FinishOpen(fd, flags); err != nil {
		return 0, err
	}
	return 0, errAnswered
}

// noAccess is the access mode of Linux that allows neither reads nor writes.
const noAccess = unix.O_ACCMODE

// A program holds a stand-in in the place of a file or folder of sysfs: a file in
// memory, whose name is the entry's key. So the supervisor need keep nothing for
// it, and nothing is left on a disk.
const standInName = "umad-sysfs:"

func (c *call) openStandIn(p place, text string, access, flags int) (int, error) {
	ours, err := unix.MemfdCreate(standInName+strconv.FormatUint(uint64(p.key()), 10), unix.MFD_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(ours)
	if _, err := unix.Write(ours, []byte(text)); err != nil {
		return 0, err
	}
	theirs, err := umadsock.Reopen(ours, access)
	if err != nil {
		return 0, err
	}
	defer unix.Close(theirs)
	c.anyOpened = true
	return c.finishOpen(theirs, flags)
}

// parseStandInLink takes the target of a descriptor's link in /proc.
func parseStandInLink(link string) (entryKey, bool) {
	rest, ok := strings.CutPrefix(link, "/memfd:"+standInName)
	if !ok {
		return 0, false
	}
	key, err := strconv.ParseUint(strings.TrimSuffix(rest, " (deleted)"), 10, 64)
	return entryKey(key), err == nil
}

// rewind comes before a seek to the start of a file, or a read there. As in
// sysfs, that is when a file's text is made anew, and a folder is listed again.
func (c *call) rewind() (int, error) {
	p, err := c.placeOfDescriptor(c.Int(0))
	if err != nil {
		return 0, err
	}
	if p.entry.IsDevice() {
		return 0, errNotOurs
	}
	text := ""
	if p.entry.Read != nil {
		text, err = p.entry.Read()
	}
	if err != nil {
		return 0, err
	}
	if err := c.fillStandIn(c.Int(0), text); err != nil {
		return 0, err
	}
	return 0, errNotOurs
}

func (c *call) fillStandIn(theirs int, text string) error {
	standIn, err := c.reopenStandIn(theirs)
	if err != nil {
		return err
	}
	defer standIn.Close()
	if _, err := standIn.WriteString(text); err != nil {
		return err
	}
	return standIn.Truncate(int64(len(text)))
}

// reopenStandIn opens one of the caller's for writing.
func (c *call) reopenStandIn(theirs int) (*os.File, error) {
	pinned, err := unix.Open(c.DescriptorPath(theirs), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pinned)
	// Another thread may have put another file at that number since it was looked at.
	ours := "/proc/self/fd/" + strconv.Itoa(pinned)
	link, _ := os.Readlink(ours)
	if _, ok := parseStandInLink(link); !ok {
		return nil, unix.EBADF
	}
	return os.OpenFile(ours, os.O_WRONLY, 0)
}
