package supervisor

import (
	"encoding/binary"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
)

// getdents lists a folder of the node. The size of its stand-in counts the entries
// that have been given.
func (c *call) getdents() (int, error) {
	p, link, err := c.placeOfDescriptor(c.Int(0))
	if errors.Is(err, errNotOurs) && hostfiles.HasAdditions(link) {
		return c.listAdditions(link)
	}
	if err != nil {
		return 0, err
	}
	if !p.entry.Mode.IsDir() {
		return 0, unix.ENOTDIR
	}
	standIn, err := c.reopenStandIn(c.Int(0))
	if err != nil {
		return 0, err
	}
	defer standIn.Close()
	info, err := standIn.Stat()
	if err != nil {
		return 0, err
	}
	records := [][]byte{dirent(".", p.entry), dirent("..", p.entry.Parent)}
	for _, child := range p.entry.Children {
		records = append(records, dirent(child.Name, child))
	}
	given := int(min(info.Size(), int64(len(records))))
	count, size, err := c.giveRecords(records[given:])
	if err != nil {
		return 0, err
	}
	return size, standIn.Truncate(int64(given + count))
}

// giveRecords stores as many records as fit in the caller's buffer.
func (c *call) giveRecords(records [][]byte) (count, size int, err error) {
	var b []byte
	for _, record := range records {
		if len(b)+len(record) > c.Int(2) {
			break
		}
		b = append(b, record...)
		count++
	}
	if count == 0 && len(records) > 0 {
		return 0, 0, unix.EINVAL
	}
	return count, len(b), c.Poke(c.Args[1], b)
}

// dirent returns a struct linux_dirent64.
func dirent(name string, e *hostfiles.Entry) []byte {
	const sizeOffset, typeOffset, nameOffset, alignment = 16, 18, 19, 8
	const typeShift = 12 // from a mode to a d_type
	size := (nameOffset + len(name) + alignment) / alignment * alignment
	b := make([]byte, size)
	binary.NativeEndian.PutUint64(b, inodeOf(e))
	binary.NativeEndian.PutUint16(b[sizeOffset:], uint16(size))
	b[typeOffset] = byte(modeOf(e) >> typeShift)
	copy(b[nameOffset:], name)
	return b
}

// listing is a folder that a thread has open.
type listing struct {
	thread uint32
	fd     int
}

// maxListings bounds those that are remembered, as a program may abandon one.
const maxListings = 1024

// listAdditions gives the node's entries in one of the host's folders, ahead of
// the host's own. Since that does not move the folder's position, the next call
// at position 0 is for the kernel.
func (c *call) listAdditions(folder string) (int, error) {
	key := listing{thread: c.Thread, fd: c.Int(0)}
	if c.listed[key] || c.DescriptorInfo(key.fd).Number("pos", 10) != 0 {
		delete(c.listed, key)
		return 0, errNotOurs
	}
	n, err := c.node()
	if err != nil {
		return 0, err
	}
	var records [][]byte
	for _, child := range n.files.SharedFolder(folder).Children {
		if _, err := os.Lstat(child.Path()); err != nil {
			records = append(records, dirent(child.Name, child))
		}
	}
	if len(records) == 0 {
		return 0, errNotOurs
	}
	if len(c.listed) == maxListings {
		clear(c.listed)
	}
	c.listed[key] = true
	_, size, err := c.giveRecords(records)
	return size, err
}
