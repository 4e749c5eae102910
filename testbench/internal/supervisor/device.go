package supervisor

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/testbench/internal/umadsock"
)

// device is a file that a program has open. The program holds a pipe in its
// place, open for reading and writing. The pipe holds one byte while the file is
// readable, so that poll, select and epoll work unaided; our write end reports
// an error after the program's last close.
type device struct {
	*umadsock.File
	id    fileID
	pipe  int
	shown bool // the byte is in the pipe
}

type fileID struct{ device, inode uint64 }

func identify(st *unix.Stat_t) fileID { return fileID{st.Dev, st.Ino} }

type deviceName struct {
	kind  umadsock.Kind
	index int
}

// deviceNames returns the files in /dev/infiniband.
func deviceNames(node umadsock.Node) map[string]deviceName {
	names := map[string]deviceName{}
	for i := range node.Ports {
		for _, kind := range []umadsock.Kind{umadsock.Umad, umadsock.IsSM} {
			names[fmt.Sprint(kind, i)] = deviceName{kind, i}
		}
	}
	if node.OmniPath {
		names["uverbs0"] = deviceName{kind: umadsock.Events}
	}
	return names
}

func (s *supervisor) openDevice(c *call, at *seat, base string, flags int) (int, error) {
	name, ok := deviceNames(at.sysfs.Node)[base]
	switch {
	case !ok:
		return 0, unix.ENOENT
	case name.kind == umadsock.Events:
		return openVerbs(c, flags)
	}
	fd, err := s.giveDevice(c, at, name, flags)
	switch {
	case errors.Is(err, unix.EAGAIN) && flags&unix.O_NONBLOCK == 0:
		return 0, errBlocks // until the manager that holds issm lets go
	case err != nil && !errors.Is(err, unix.EAGAIN) && c.alive():
		s.Log.Warn("cannot open "+base, "err", err) // libibumad does not tell its user why
	}
	return fd, err
}

// giveDevice opens a file in the bench, and returns the caller's descriptor for it.
func (s *supervisor) giveDevice(c *call, at *seat, name deviceName, flags int) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return 0, err
	}
	defer unix.Close(ends[0])
	d := &device{pipe: ends[1]}
	var st unix.Stat_t
	err := unix.Fstat(d.pipe, &st)
	if err == nil {
		d.File, err = umadsock.Open(at.socket, at.node, name.kind, name.index)
	}
	if err != nil {
		unix.Close(d.pipe)
		return 0, err
	}
	// From here on, a failure leaves a pipe that nobody reads: a closed file.
	d.id = identify(&st)
	s.devices[d.id] = d
	theirs, err := d.reopen(unix.O_RDWR | flags&unix.O_NONBLOCK)
	if err != nil {
		return 0, err
	}
	defer unix.Close(theirs)
	return c.giveReserved(theirs, flags)
}

func (d *device) reopen(flags int) (int, error) {
	return unix.Open(fmt.Sprintf("/proc/self/fd/%d", d.pipe), flags|unix.O_CLOEXEC, 0)
}

// showReadiness puts the byte into the pipe, or takes it out. Keeping a read end
// open for that would hide the program's close.
func (d *device) showReadiness() {
	if d.shown == d.Readable() {
		return
	}
	var token [1]byte
	if d.Readable() {
		_, err := unix.Write(d.pipe, token[:])
		d.shown = err == nil
	} else if fd, err := d.reopen(unix.O_RDONLY | unix.O_NONBLOCK); err == nil {
		_, _ = unix.Read(fd, token[:]) // either way the pipe is now empty
		unix.Close(fd)
		d.shown = false
	}
}

func (d *device) close() {
	d.Close()
	unix.Close(d.pipe)
}

// onDescriptor takes a read, write or ioctl in the reserved range.
func (s *supervisor) onDescriptor(c *call) (int, error) {
	var st unix.Stat_t
	if unix.Stat(c.descriptorPath(int(uint32(c.Args[0]))), &st) != nil {
		return 0, errNotOurs
	}
	d := s.devices[identify(&st)]
	if d == nil {
		return s.onVerbs(c, &st)
	}
	defer d.showReadiness()
	switch c.Number {
	case unix.SYS_READ:
		return d.read(c, c.Args[1], c.Args[2])
	case unix.SYS_WRITE:
		return d.write(c, c.Args[1], c.Args[2])
	}
	return 0, d.ioctl(c, uint32(c.Args[1]), c.Args[2])
}

func (d *device) read(c *call, buffer, size uint64) (int, error) {
	data, err := d.Read(int(min(size, umadsock.MaxMessage)))
	if errors.Is(err, unix.EAGAIN) {
		info := readFields(fmt.Sprintf("/proc/%d/fdinfo/%d", c.Thread, uint32(c.Args[0])))
		if info.number("flags", 8)&unix.O_NONBLOCK == 0 {
			c.awaits = d
			return 0, errBlocks
		}
	}
	if uint64(len(data)) > size {
		return 0, os.ErrInvalid
	}
	return len(data), errors.Join(c.poke(buffer, data), err)
}

func (d *device) write(c *call, buffer, size uint64) (int, error) {
	if size > umadsock.MaxMessage {
		return 0, unix.EINVAL
	}
	data := make([]byte, size)
	if err := c.peek(buffer, data); err != nil {
		return 0, err
	}
	return len(data), d.Write(data)
}

// ioctl passes on the requests of the RDMA family. The kernel answers the rest,
// such as FIONBIO, for the pipe.
func (d *device) ioctl(c *call, request uint32, address uint64) error {
	const family, sizeMask = 0x1b, 0x1fff
	if request>>8&0xff != family {
		return errNotOurs
	}
	arg := make([]byte, request>>16&sizeMask)
	if err := c.peek(address, arg); err != nil {
		return err
	}
	after, err := d.Ioctl(request, arg)
	if len(after) != len(arg) || string(after) == string(arg) {
		return err // the argument may be read-only
	}
	return errors.Join(c.poke(address, after), err)
}
