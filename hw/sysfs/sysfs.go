// Package sysfs reads the identity and the observed state of a Linux RDMA
// device. sysfs cannot program a port, so nothing here writes.
package sysfs

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
)

// Class is the directory that holds one directory for each RDMA device.
const Class = "/sys/class/infiniband"

// Dir is a device's directory, such as Class + "/rxe0". If the device is gone,
// its methods return an error that matches fs.ErrNotExist.
type Dir string

// Devices returns the directory of every RDMA device.
func Devices() ([]Dir, error) {
	entries, err := os.ReadDir(Class)
	dirs := make([]Dir, len(entries))
	for i, entry := range entries {
		dirs[i] = Dir(Class + "/" + entry.Name())
	}
	return dirs, err
}

// Find returns the directory of the device with a node GUID. The error matches
// fs.ErrNotExist if there is none.
func Find(guid attrs.GUID) (Dir, error) {
	dirs, err := Devices()
	if err != nil {
		return "", err
	}
	for _, dir := range dirs {
		node, err := dir.Node() // it may just have gone
		if err == nil && node.GUID == guid {
			return dir, nil
		}
	}
	return "", fs.ErrNotExist
}

// Node is what a device says of itself.
type Node struct {
	Type            attrs.NodeType
	GUID            attrs.GUID
	SystemImageGUID attrs.GUID
	Description     attrs.NodeDescription
}

// Port is what the kernel knows of a port.
type Port struct {
	State      attrs.PortState
	Phys       attrs.PhysState
	LID, SMLID attrs.LID
	LMC, SMSL  uint8
	CapMask    attrs.CapMask
}

// Node reads the device's identity.
func (d Dir) Node() (Node, error) {
	r := reader{dir: string(d)}
	n := Node{
		Type:            attrs.NodeType(r.number("node_type", 8)),
		GUID:            r.guid("node_guid"),
		SystemImageGUID: r.guid("sys_image_guid"),
	}
	copy(n.Description[:], r.text("node_desc"))
	return n, r.err
}

// Port reads one port. A switch has only port 0.
func (d Dir) Port(n attrs.PortNum) (Port, error) {
	r := d.port(n)
	p := Port{
		State:   attrs.PortState(r.number("state", 8)),
		Phys:    attrs.PhysState(r.number("phys_state", 8)),
		LID:     attrs.LID(r.number("lid", 32)),
		SMLID:   attrs.LID(r.number("sm_lid", 32)),
		LMC:     uint8(r.number("lid_mask_count", 8)),
		SMSL:    uint8(r.number("sm_sl", 8)),
		CapMask: attrs.CapMask(r.number("cap_mask", 32)),
	}
	return p, r.err
}

// GIDs returns the GIDs that a port has, in table order. It reads a file for
// every slot, and a RoCE port has a thousand.
func (d Dir) GIDs(n attrs.PortNum) ([]attrs.GID, error) {
	r := d.port(n)
	slots, err := os.ReadDir(filepath.Join(r.dir, "gids"))
	if err != nil {
		return nil, err
	}
	var gids []attrs.GID
	subnet := prefixOf(r.gid("gids/0"))
	for i := range slots {
		gid := r.gid("gids/" + strconv.Itoa(i))
		if r.err != nil {
			return nil, r.err
		}
		if !isFree(gid, subnet) {
			gids = append(gids, gid)
		}
	}
	return gids, nil
}

// isFree reports whether a slot of the GID table is empty. It is then all zero
// or, on InfiniBand, a prefix without a GUID. On RoCE, an IPv6 address under
// another prefix may well end in zeros.
func isFree(gid attrs.GID, subnet attrs.Prefix) bool {
	return gid == attrs.GID{} || gid == attrs.DefaultPrefix.GID(0) || gid == subnet.GID(0)
}

func prefixOf(gid attrs.GID) attrs.Prefix { return attrs.Prefix(binary.BigEndian.Uint64(gid[:8])) }

func guidOf(gid attrs.GID) attrs.GUID { return attrs.GUID(binary.BigEndian.Uint64(gid[8:])) }

// HardwareCounter reads one of the counters that the driver names, such as rxe's
// "sent_pkts". The kernel may give a value that is some milliseconds old.
func (d Dir) HardwareCounter(n attrs.PortNum, name string) (uint64, error) {
	r := d.port(n)
	value := r.number("hw_counters/"+name, 64)
	return value, r.err
}

// AnswersPerformance reports whether a port's driver or firmware is its performance
// agent. The kernel fills counters/ by asking that; see get_perf_mad in Linux.
func (d Dir) AnswersPerformance(n attrs.PortNum) bool {
	r := d.port(n)
	r.number("counters/link_downed", 64)
	return r.err == nil
}

// Parent returns the name of the netdev under a soft-RoCE device.
func (d Dir) Parent() (string, error) {
	r := reader{dir: string(d)}
	name := r.text("parent")
	return name, r.err
}

func (d Dir) port(n attrs.PortNum) reader {
	return reader{dir: filepath.Join(string(d), "ports", strconv.Itoa(int(n)))}
}

// reader reads the files of a directory, and keeps the first error.
type reader struct {
	dir string
	err error
}

func (r *reader) text(name string) string {
	if r.err != nil {
		return ""
	}
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	r.err = err
	// `echo text > node_desc` stores a newline, and reading adds another.
	return strings.TrimRight(string(data), "\n")
}

func (r *reader) check(name string, err error) {
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("%s: %w", filepath.Join(r.dir, name), err)
	}
}

// number reads "4", "0x4" or "4: ACTIVE".
func (r *reader) number(name string, bits int) uint64 {
	digits, _, _ := strings.Cut(r.text(name), ":")
	v, err := strconv.ParseUint(digits, 0, bits)
	r.check(name, err)
	return v
}

// guid reads "7411:d8ff:fe34:3f67".
func (r *reader) guid(name string) attrs.GUID {
	v, err := strconv.ParseUint(strings.ReplaceAll(r.text(name), ":", ""), 16, 64)
	r.check(name, err)
	return attrs.GUID(v)
}

func (r *reader) gid(name string) attrs.GID {
	address, err := netip.ParseAddr(r.text(name))
	r.check(name, err)
	return address.As16()
}
