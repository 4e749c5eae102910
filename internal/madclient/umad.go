package madclient

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/umadfile"
)

// umad is a Wire through the kernel's MAD layer.
type umad struct {
	file      *os.File
	raw       syscall.RawConn
	fd        int
	agents    [2]uint32 // for each QP
	hasTraps  bool
	pkeyIndex uint16

	out     []byte   // the messages of a Send, end to end
	in      [][]byte // the buffers of a read
	arrived [][]byte // the messages in those that Receive has not returned yet
}

// OpenUmad opens a port of an adapter. An empty device or port 0 stands for any.
// As in libibumad, an Active port goes before one that only has a link.
func OpenUmad(device string, port attrs.PortNum) (Wire, error) {
	chosen, err := choosePort(device, port)
	if err != nil {
		return nil, err
	}
	fd, err := unix.Open(chosen.Path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: chosen.Path, Err: err}
	}
	u := &umad{
		file:      os.NewFile(uintptr(fd), chosen.Path),
		fd:        fd,
		pkeyIndex: managementPKeyIndex(chosen),
		in:        newBuffers(readAtOnce, attrs.MADSize),
	}
	u.raw, err = u.file.SyscallConn()
	if err != nil {
		_ = u.Close()
		return nil, err
	}
	for qp := range u.agents {
		u.agents[qp], err = umadfile.Register(fd, umadfile.Registration{QP: attrs.QP(qp)})
		if err != nil {
			_ = u.Close()
			return nil, fmt.Errorf("register on QP %d of %s port %d: %w", qp, chosen.Device, chosen.Port, err)
		}
	}
	return u, nil
}

func choosePort(device string, port attrs.PortNum) (umadfile.File, error) {
	files, err := umadfile.List()
	if err != nil {
		return umadfile.File{}, fmt.Errorf("no adapter found (for a simulator, use --ibsim or smad exec): %w", err)
	}
	files = slices.DeleteFunc(files, func(f umadfile.File) bool {
		isOtherDevice := device != "" && f.Device != device
		isOtherPort := port != 0 && f.Port != 0 && f.Port != port
		return isOtherDevice || isOtherPort || readPortFile(f, "link_layer") == "Ethernet"
	})
	if len(files) == 0 {
		return umadfile.File{}, errors.New("no InfiniBand or Omni-Path port matches; ibstat lists them")
	}
	return slices.MinFunc(files, func(a, b umadfile.File) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Device, b.Device), cmp.Compare(a.Port, b.Port))
	}), nil
}

// rank is lower for a port that leads further.
func rank(f umadfile.File) int {
	port, err := sysfs.Dir(filepath.Join(sysfs.Class, f.Device)).Port(f.Port)
	switch {
	case err != nil:
		return 3
	case port.State == attrs.Active:
		return 0
	case port.Phys == attrs.LinkUp:
		return 1
	}
	return 2
}

func readPortFile(f umadfile.File, name string) string {
	text, _ := os.ReadFile(filepath.Join(sysfs.Class, f.Device, "ports", fmt.Sprint(f.Port), name))
	return strings.TrimSpace(string(text))
}

// managementPKeyIndex finds the default partition in a port's table, as a full
// member if it can. Omni-Path checks that key on SMPs too.
func managementPKeyIndex(f umadfile.File) uint16 {
	const searched = 128 // managers put it first, or on Omni-Path third
	var limited uint16
	for index := range uint16(searched) {
		key, err := strconv.ParseUint(readPortFile(f, fmt.Sprint("pkeys/", index)), 0, 16)
		if err != nil {
			break
		}
		switch attrs.PKey(key) {
		case attrs.DefaultPKey:
			return index
		case attrs.LimitedPKey:
			limited = index
		}
	}
	return limited
}

func (u *umad) TakeTraps() error {
	if u.hasTraps {
		return nil
	}
	_, err := umadfile.Register(u.fd, umadfile.Registration{
		Class:        attrs.ClassSubnRouted,
		ClassVersion: attrs.VersionIB,
		Methods:      [2]uint64{1 << attrs.MethodTrap},
	})
	if err != nil {
		return fmt.Errorf("another program takes this port's traps: %w", err)
	}
	u.hasTraps = true
	return nil
}

func (u *umad) Close() error { return u.file.Close() }
