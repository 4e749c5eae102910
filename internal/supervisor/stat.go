package supervisor

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
	"github.com/smad/smad/internal/seccomp"
)

const (
	// sysfsFileSize is what sysfs says of every file.
	sysfsFileSize = 4096
	blockSize     = 512
	// firstInode is above the numbers of the host's own files in /sys.
	firstInode = 1 << 30
)

func inodeOf(e *hostfiles.Entry) uint64 { return firstInode + uint64(e.Index) }

func modeOf(e *hostfiles.Entry) uint32 {
	permissions := uint32(e.Mode.Perm())
	switch {
	case e.Mode.IsDir():
		return unix.S_IFDIR | permissions
	case e.IsLink():
		return unix.S_IFLNK | permissions
	case e.IsDevice():
		return unix.S_IFCHR | permissions
	}
	return unix.S_IFREG | permissions
}

// store sets a field whose width depends on the CPU.
func store[T uint32 | uint64](field *T, value uint64) { *field = T(value) }

// statOf is the one source of every kind of stat.
func (c *call) statOf(n name) (unix.Stat_t, error) {
	p, err := c.resolve(n)
	if err != nil {
		return unix.Stat_t{}, err
	}
	st := c.sysfsStat
	if p.entry == nil {
		err := unix.Fstatat(unix.AT_FDCWD, p.hostPath, &st, n.flags&unix.AT_SYMLINK_NOFOLLOW)
		return st, err
	}
	st.Ino = inodeOf(p.entry)
	st.Mode = modeOf(p.entry)
	st.Nlink = 1
	st.Size = 0
	st.Blocks = 0
	if p.entry.Mode.IsRegular() {
		st.Size = sysfsFileSize
		st.Blocks = sysfsFileSize / blockSize // or cp takes the stand-in for sparse, and pads its copy
	}
	store(&st.Rdev, unix.Mkdev(p.entry.Device.Major, p.entry.Device.Minor))
	return st, nil
}

func (c *call) statName(n name, buffer uint64) (int, error) {
	st, err := c.statOf(n)
	if err != nil {
		return 0, err
	}
	return 0, c.Poke(buffer, seccomp.Bytes(&st))
}

func (c *call) fstat() (int, error) {
	if c.Int(0) < 0 {
		return 0, errNotOurs
	}
	return c.statName(name{folder: c.Int(0), flags: unix.AT_EMPTY_PATH}, c.Args[1])
}

func (c *call) fstatat() (int, error) { return c.statName(c.nameAt(0).with(c.Int(3)), c.Args[2]) }

func (c *call) statx() (int, error) {
	st, err := c.statOf(c.nameAt(0).with(c.Int(2)))
	if err != nil {
		return 0, err
	}
	x := unix.Statx_t{
		Mask:    unix.STATX_BASIC_STATS,
		Blksize: uint32(st.Blksize),
		Nlink:   uint32(st.Nlink), //nolint:unconvert // its width depends on the CPU
		Uid:     st.Uid,
		Gid:     st.Gid,
		Mode:    uint16(st.Mode),
		Ino:     st.Ino,
		Size:    uint64(st.Size),
		Blocks:  uint64(st.Blocks),
		Atime:   statxTime(st.Atim),
		Ctime:   statxTime(st.Ctim),
		Mtime:   statxTime(st.Mtim),
	}
	x.Dev_major, x.Dev_minor = splitDevice(st.Dev)
	x.Rdev_major, x.Rdev_minor = splitDevice(st.Rdev)
	return 0, c.Poke(c.Args[4], seccomp.Bytes(&x))
}

func splitDevice[T uint32 | uint64](number T) (major, minor uint32) {
	return unix.Major(uint64(number)), unix.Minor(uint64(number))
}

func statxTime(t unix.Timespec) unix.StatxTimestamp {
	seconds, nanoseconds := t.Unix()
	return unix.StatxTimestamp{Sec: seconds, Nsec: uint32(nanoseconds)}
}

// statfs says that the node's files are in the same file system as /sys.
func (c *call) statfs() (int, error) {
	if _, err := c.resolve(c.nameAlone(0)); err != nil {
		return 0, err
	}
	var st unix.Statfs_t
	if err := unix.Statfs("/sys", &st); err != nil {
		return 0, err
	}
	return 0, c.Poke(c.Args[statfsBufferArgument], seccomp.Bytes(&st))
}

func (c *call) faccessat() (int, error) { return c.accessName(c.nameAt(0), c.Int(2)) }

func (c *call) faccessat2() (int, error) { return c.accessName(c.nameAt(0).with(c.Int(3)), c.Int(2)) }

// accessName gives everybody the rights of others, root too.
func (c *call) accessName(n name, wanted int) (int, error) {
	st, err := c.statOf(n)
	if err == nil && uint32(wanted)&^(st.Mode&unix.S_IRWXO) != 0 {
		return 0, unix.EACCES
	}
	return 0, err
}

func (c *call) readlinkat() (int, error) {
	return c.readLinkName(c.nameAt(0).with(unix.AT_EMPTY_PATH), c.Args[2], c.Int(3))
}

func (c *call) readLinkName(n name, buffer uint64, size int) (int, error) {
	p, err := c.resolve(n.with(unix.AT_SYMLINK_NOFOLLOW))
	if err != nil {
		return 0, err
	}
	target, err := p.linkTarget()
	if err != nil {
		return 0, err
	}
	if size <= 0 {
		return 0, unix.EINVAL
	}
	target = target[:min(size, len(target))]
	return len(target), c.Poke(buffer, []byte(target))
}

func (p place) linkTarget() (string, error) {
	if p.entry == nil {
		return os.Readlink(p.hostPath)
	}
	if !p.entry.IsLink() {
		return "", unix.EINVAL
	}
	return p.entry.Target, nil
}

// getxattr and listxattr are there for ls -l.
func (c *call) getxattr() (int, error) {
	if _, err := c.listxattr(); err != nil {
		return 0, err
	}
	return 0, unix.ENODATA
}

func (c *call) listxattr() (int, error) {
	_, err := c.resolve(c.nameAlone(0))
	return 0, err
}

func (c *call) changeAt() (int, error) { return c.refuseChange(c.nameAt(0)) }

func (c *call) renameat() (int, error) { return c.refuseChange(c.nameAt(0), c.nameAt(2)) }

// refuseChange keeps a program that has changed into a folder of the node from
// removing or making files in the folder that the kernel knows as its own.
func (c *call) refuseChange(names ...name) (int, error) {
	for _, n := range names {
		_, err := c.resolve(n.with(unix.AT_SYMLINK_NOFOLLOW))
		if errors.Is(err, errBlocks) {
			return 0, err
		}
		if !errors.Is(err, errNotOurs) {
			return 0, unix.EPERM
		}
	}
	return 0, errNotOurs
}
