package supervisor

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
)

// name is a file as a system call names it.
type name struct {
	folder  int    // a descriptor, or AT_FDCWD
	address uint64 // of the path
	flags   int    // AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH
}

// nameAt returns the name in a folder argument and the path that follows it.
func (c *call) nameAt(i int) name { return name{folder: c.Int(i), address: c.Args[i+1]} }

// nameAlone returns the name in a path argument.
func (c *call) nameAlone(i int) name { return name{folder: unix.AT_FDCWD, address: c.Args[i]} }

func (n name) with(flags int) name {
	n.flags |= flags
	return n
}

// place is where a name leads, if the kernel cannot follow it.
type place struct {
	node *node
	// entry is nil if the name passes through the node's files to one of the
	// host's, which is then at hostPath.
	entry    *hostfiles.Entry
	hostPath string
}

// resolve follows a name. It fails with errNotOurs if the kernel can.
func (c *call) resolve(n name) (place, error) {
	text, err := c.pathText(n)
	if err != nil {
		return place{}, err
	}
	followLast := n.flags&unix.AT_SYMLINK_NOFOLLOW == 0
	switch {
	case text == "" && n.flags&unix.AT_EMPTY_PATH == 0:
		return place{}, errNotOurs
	case path.IsAbs(text):
		return c.resolveAbsolute(text, followLast)
	}
	start, err := c.startOf(n.folder)
	if errors.Is(err, errNotOurs) && hostfiles.MayEnter(text) {
		return c.resolveFromHost(n.folder, text, followLast)
	}
	if err != nil {
		return place{}, err
	}
	return start.walk(text, followLast, true)
}

func (c *call) pathText(n name) (string, error) {
	if n.address == 0 && n.flags&unix.AT_EMPTY_PATH != 0 {
		return "", nil
	}
	text, err := c.Path(n.address)
	if errors.Is(err, unix.EPERM) && !c.warnedMemory {
		c.warnedMemory = true
		c.warn("the memory of process %d may not be read, so it will see no device; try ibsim-run", c.Thread)
	}
	if err != nil {
		return "", errNotOurs
	}
	return text, nil
}

// startOf returns where a relative path starts. If that is one of the host's
// folders it fails with errNotOurs.
func (c *call) startOf(folder int) (place, error) {
	if folder == unix.AT_FDCWD {
		return c.virtualCWD()
	}
	return c.placeOfDescriptor(folder)
}

// resolveFromHost follows a relative path that starts in one of the host's folders.
func (c *call) resolveFromHost(folder int, text string, followLast bool) (place, error) {
	link := c.DescriptorPath(folder)
	if folder == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", c.Thread)
	}
	start, _ := os.Readlink(link) // the kernel will report a bad descriptor
	if !path.IsAbs(start) {
		return place{}, errNotOurs
	}
	return c.resolveAbsolute(strings.TrimSuffix(start, "/")+"/"+text, followLast)
}

func (c *call) resolveAbsolute(text string, followLast bool) (place, error) {
	if fd, rest, ok := cutDescriptorPath(text); ok && (followLast || rest != "") {
		start, err := c.placeOfDescriptor(fd)
		if err != nil {
			return place{}, err
		}
		return start.walk(rest, followLast, true)
	}
	if !hostfiles.MayEnter(text) {
		return place{}, errNotOurs
	}
	if !hostfiles.IsSystemPath(text) {
		text = path.Clean(text)
	}
	if !hostfiles.IsSystemPath(text) {
		return place{}, errNotOurs
	}
	n, err := c.node()
	if err != nil {
		return place{}, err
	}
	return place{node: n, entry: n.files.Root}.walk(text, followLast, false)
}

// cutDescriptorPath takes apart a path that starts at one of the caller's descriptors.
func cutDescriptorPath(text string) (fd int, rest string, ok bool) {
	rest, ok = strings.CutPrefix(text, "/dev/fd/")
	if !ok {
		rest, ok = strings.CutPrefix(text, "/proc/self/fd/")
	}
	if !ok {
		return 0, "", false
	}
	number, rest, _ := strings.Cut(rest, "/")
	fd, err := strconv.Atoi(number)
	return fd, rest, err == nil
}

// walk follows a path from a place. virtual says that the kernel does not know the place.
func (p place) walk(text string, followLast, virtual bool) (place, error) {
	entry, err := p.entry.Walk(text, followLast)
	host, isHost := errors.AsType[*hostfiles.HostPathError](err)
	if !isHost {
		return place{node: p.node, entry: entry}, err
	}
	if !host.Detour && !virtual {
		return place{}, errNotOurs
	}
	// The supervisor acts on this path with its own rights, so it must be harmless.
	hostPath := path.Clean(host.Path)
	if !strings.HasPrefix(hostPath, "/sys/") && p.node.files.SharedFolder(hostPath) == nil {
		return place{}, unix.EACCES
	}
	return place{node: p.node, hostPath: hostPath}, nil
}

// placeOfDescriptor returns the node's file that the caller has open. For any
// other it fails with errNotOurs.
func (c *call) placeOfDescriptor(fd int) (place, error) {
	// Looking in /proc is a third of the work on a stat.
	if !c.anyOpened {
		return place{}, errNotOurs
	}
	return c.placeOfLink(fd, c.DescriptorLink(fd))
}

// placeOfLink is placeOfDescriptor for a descriptor whose link in /proc has been read.
func (c *call) placeOfLink(fd int, link string) (place, error) {
	d := c.deviceAt(fd, link)
	isDevice := d != nil && d.entry != nil
	key, isStandIn := parseStandInLink(link)
	switch {
	case !isDevice && !isStandIn:
		return place{}, errNotOurs
	case c.stalled:
		return place{}, errBlocks
	case isDevice:
		return place{node: d.node, entry: d.entry}, nil
	}
	return c.placeOfKey(key)
}

// entryKey names an entry in a number: its node's ID, then its index.
type entryKey uint64

const indexBits = 20

func (p place) key() entryKey { return entryKey(p.node.id)<<indexBits | entryKey(p.entry.Index) }

func (s *server) placeOfKey(key entryKey) (place, error) {
	n := s.nodeByID(uint32(key >> indexBits))
	index := int(key & (1<<indexBits - 1))
	if n == nil || index >= len(n.files.Entries) {
		return place{}, unix.ENODEV
	}
	return place{node: n, entry: n.files.Entries[index]}, nil
}
