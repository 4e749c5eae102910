package supervisor

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/hostfiles"
)

// getdents lists a folder of the node. The size of its stand-in counts the entries
// that have been given.
func (c *call) getdents() (int, error) {
	fd := c.Int(0)
	link := c.DescriptorLink(fd)
	if hostfiles.HasAdditions(link) {
		return c.listAdditions(fd, link)
	}
	p, err := c.placeOfLink(fd, link)
	if err != nil {
		return 0, err
	}
	if !p.entry.Mode.IsDir() {
		return 0, unix.ENOTDIR
	}
	standIn, err := c.reopenStandIn(fd)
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

// listAdditions gives the node's entries in one of the host's folders, after the
// first few of the host's own. The kernel lists the rest.
func (c *call) listAdditions(fd int, folder string) (int, error) {
	if c.DescriptorInfo(fd).Number("pos", 10) != 0 {
		return 0, errNotOurs
	}
	n, err := c.node()
	if err != nil {
		return 0, err
	}
	var additions [][]byte
	for _, child := range n.files.SharedFolder(folder).Children {
		if _, err := os.Lstat(child.Path()); err != nil {
			additions = append(additions, dirent(child.Name, child))
		}
	}
	first, err := c.takeFirstRecords(fd, c.Int(2))
	if err != nil {
		return 0, err
	}
	_, size, err := c.giveRecords(append([][]byte{first}, additions...))
	return size, err
}

// takeFirstRecords reads the start of one of the caller's folders, and moves its
// position on. Since that cannot be done from outside, it puts another
// descriptor of the folder in its place.
func (c *call) takeFirstRecords(fd, room int) ([]byte, error) {
	const longestRecord = 280
	ours, err := unix.Open(c.DescriptorPath(fd), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(ours)
	records := make([]byte, min(longestRecord, max(room, 0)))
	size, err := unix.Getdents(ours, records)
	if err != nil {
		return nil, err
	}
	_, err = c.GiveAt(ours, fd, c.DescriptorFlags(fd))
	return records[:size], err
}
