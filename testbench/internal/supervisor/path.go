package supervisor

import (
	"errors"
	"maps"
	"path"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pathCall is a system call that names a file.
type pathCall struct {
	// do gets the file's usual name, and its operand.
	do func(s *supervisor, c *call, at *seat, name string, operand uint64) (int, error)
	// The positions of the arguments. The operand is the flags of an open, the
	// buffer of a stat or the mode of an access. atFlags is 0 if there are none.
	path, operand, atFlags int
}

var pathCalls = func() map[int32]pathCall {
	calls := map[int32]pathCall{
		unix.SYS_OPENAT:     {do: (*supervisor).open, path: 1, operand: 2},
		sysFstatat:          {do: (*supervisor).stat, path: 1, operand: 2, atFlags: 3},
		unix.SYS_STATX:      {do: (*supervisor).statx, path: 1, operand: 4, atFlags: 2},
		unix.SYS_FACCESSAT:  {do: (*supervisor).access, path: 1, operand: 2},
		unix.SYS_FACCESSAT2: {do: (*supervisor).access, path: 1, operand: 2, atFlags: 3},
		unix.SYS_GETXATTR:   {do: (*supervisor).getxattr},
		unix.SYS_LGETXATTR:  {do: (*supervisor).getxattr},
	}
	maps.Copy(calls, oldPathCalls)
	return calls
}()

const (
	classDir  = "/sys/class"
	deviceDir = "/dev/infiniband"
)

func isOurs(name string) bool {
	return strings.HasPrefix(name, classDir+"/infiniband") || strings.HasPrefix(name+"/", deviceDir+"/")
}

func (s *supervisor) onPath(c *call, p pathCall) (int, error) {
	name, err := c.text(c.Args[p.path])
	if errors.Is(err, unix.EPERM) && !s.warned {
		s.warned = true
		s.Log.Warn("a program's memory may not be read, so it will see no device; try ibsim-run", "pid", c.Thread)
	}
	if name = path.Clean(name); err != nil || !isOurs(name) {
		return 0, errNotOurs
	}
	at, err := s.seatOf(c)
	if err != nil {
		return 0, err
	}
	if err := at.tree.refresh(at.sysfs); err != nil {
		if !at.sysfs.Broken() {
			s.Log.Error("cannot show sysfs", "err", err)
		}
		return 0, err
	}
	return p.do(s, c, at, name, c.Args[p.operand])
}

func (s *supervisor) open(c *call, at *seat, name string, operand uint64) (int, error) {
	flags := int(int32(operand))
	if dir, base := path.Split(name); dir == deviceDir+"/" && flags&unix.O_DIRECTORY == 0 {
		return s.openDevice(c, at, base, flags)
	}
	fd, err := unix.Open(at.tree.root+name, unix.O_RDONLY|unix.O_CLOEXEC|flags&unix.O_DIRECTORY, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	if flags&unix.O_ACCMODE != unix.O_RDONLY {
		return 0, unix.EACCES
	}
	return c.give(fd, flags)
}

func (*supervisor) stat(c *call, at *seat, name string, buffer uint64) (int, error) {
	var st unix.Stat_t
	if err := unix.Stat(at.tree.root+name, &st); err != nil {
		return 0, err
	}
	return 0, c.poke(buffer, bytesOf(&st))
}

func (*supervisor) statx(c *call, at *seat, name string, buffer uint64) (int, error) {
	var st unix.Statx_t
	if err := unix.Statx(unix.AT_FDCWD, at.tree.root+name, 0, unix.STATX_BASIC_STATS, &st); err != nil {
		return 0, err
	}
	return 0, c.poke(buffer, bytesOf(&st))
}

func (*supervisor) access(_ *call, at *seat, name string, mode uint64) (int, error) {
	return 0, unix.Access(at.tree.root+name, uint32(mode))
}

// getxattr is there for ls -l.
func (*supervisor) getxattr(*call, *seat, string, uint64) (int, error) { return 0, unix.ENODATA }

// bytesOf returns a kernel structure as the kernel wrote it.
func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }
