package supervisor

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
	"github.com/smad/smad/internal/umadsock"
)

// device is a device file that a program has open. The program holds a pipe in its
// place, open for reading and writing. The node's server shows in it whether the
// file is readable; our write end reports an error after the program's last close.
type device struct {
	umadsock.File
	kind  umadsock.Kind
	node  *node
	entry *hostfiles.Entry // nil for verbs events
	pipe  int
	inode uint64
}

func (c *call) openDevice(p place, flags int) (int, error) {
	d := &device{kind: p.entry.Device.Kind, node: p.node, entry: p.entry}
	fd, err := c.giveDevice(d, p.entry.Device.Port, flags)
	busy := errors.Is(err, unix.EAGAIN)
	if busy && flags&unix.O_NONBLOCK == 0 {
		return 0, errBlocks // until the manager that holds issm lets go
	}
	if err != nil && !busy && c.Alive() {
		c.warn("cannot open %s: %v", p.entry.Name, err) // libibumad does not tell its user why
	}
	return fd, err
}

// giveDevice opens a file of a node, and returns the caller's descriptor for it.
func (c *call) giveDevice(d *device, port, flags int) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return 0, err
	}
	defer unix.Close(ends[0])
	d.pipe = ends[1]
	if err := d.open(port); err != nil {
		_ = unix.Close(d.pipe)
		return 0, err
	}
	// From here on, a failure leaves a pipe that nobody reads: a closed file.
	c.devices[d.inode] = d
	c.anyOpened = true
	theirs, err := umadsock.Reopen(d.pipe, unix.O_RDWR|flags&unix.O_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer unix.Close(theirs)
	return c.giveReserved(theirs, flags)
}

func (d *device) open(port int) error {
	var st unix.Stat_t
	if err := unix.Fstat(d.pipe, &st); err != nil {
		return err
	}
	d.inode = st.Ino
	// The server reopens the pipe, and may be another user's if we are root.
	if err := unix.Fchmod(d.pipe, 0o666); err != nil {
		return err
	}
	var err error
	d.File, err = d.node.conn.Open(d.kind, port, d.pipe)
	return err
}

// giveReserved copies a descriptor into the caller, at a number whose reads, writes
// and ioctls are stopped.
func (c *call) giveReserved(fd, flags int) (int, error) {
	for number := firstDescriptor; number <= lastDescriptor; number++ {
		if _, err := os.Lstat(c.DescriptorPath(number)); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		_, err := c.GiveAt(fd, number, flags)
		if errors.Is(err, unix.EBADF) {
			break // past the caller's limit on open files
		}
		return number, err
	}
	return 0, fmt.Errorf("%w: it needs a descriptor from %d to %d; see ulimit -n", unix.EMFILE, firstDescriptor, lastDescriptor)
}

func (s *server) closeDevice(d *device) {
	delete(s.devices, d.inode)
	d.Close()
	_ = unix.Close(d.pipe)
}

func (d *device) readable() bool {
	waiting, _ := unix.IoctlGetInt(d.pipe, unix.TIOCINQ) // this is FIONREAD, which cannot fail on a pipe
	return waiting != 0
}

// wakePollers makes the file readable for good, so that a program finds out that
// its server has gone.
func (d *device) wakePollers() {
	_, _ = unix.Write(d.pipe, []byte{0}) // fails only if the file has been closed
}

// deviceAt returns the device behind one of the caller's descriptors, or nil. link
// is the target of the descriptor's link in /proc.
func (c *call) deviceAt(fd int, link string) *device {
	rest, ok := strings.CutPrefix(link, "pipe:[")
	if !ok {
		return nil
	}
	inode, _ := strconv.ParseUint(strings.TrimSuffix(rest, "]"), 10, 64) // no pipe has inode 0
	d := c.devices[inode]
	if d == nil {
		return nil
	}
	// A server under the filter holds the same pipe, but each end by itself.
	if d.node.conn.Dependent && c.DescriptorFlags(fd)&unix.O_ACCMODE != unix.O_RDWR {
		return nil
	}
	return d
}

// device returns the device that a call's first argument names.
func (c *call) device() (*device, error) {
	fd := c.Int(0)
	d := c.deviceAt(fd, c.DescriptorLink(fd))
	if d == nil {
		return nil, errNotOurs
	}
	if c.stalled {
		return nil, errBlocks
	}
	return d, nil
}
