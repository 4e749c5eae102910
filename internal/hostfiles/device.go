package hostfiles

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/umadsock"
)

// parentName is the device in /sys/devices that the RDMA device belongs to.
const parentName = "smad"

// MayEnter reports whether a path that starts in one of the host's folders could
// lead into a Tree. It spares most paths a walk.
func MayEnter(name string) bool {
	return strings.Contains(name, "infiniband") || strings.Contains(name, parentName)
}

// IsSystemPath reports whether an absolute path starts where a Tree has entries.
func IsSystemPath(name string) bool {
	if strings.HasPrefix(name, "/dev/") {
		return strings.Contains(name, "infiniband") // not a daemon's state in /dev/shm/smad
	}
	return strings.HasPrefix(name, "/sys/")
}

// HasAdditions reports whether a Tree adds entries to one of the host's folders.
func HasAdditions(folder string) bool {
	return folder == "/sys/class" || folder == "/sys/devices" || folder == "/dev"
}

// The numbers that Linux gives the device files.
const (
	deviceMajor    = 231
	firstUmadMinor = 0
	firstIsSMMinor = 64
	verbsMinor     = 192
)

// The versions of the kernel's interfaces.
const (
	umadABI     = "5"
	verbsABI    = "6"
	providerABI = "2"
)

// libibverbs shows only a device for which it has a provider. These name the
// adapters whose providers need nothing of the kernel but the common commands.
const (
	qibModalias  = "pci:v00001077d00007322sv00001077sd00007322bc0Csc06i00"
	hfi1Modalias = "pci:v00008086d000024F0sv00008086sd00002628bc02sc08i00"
)

// builder makes the tree of a node.
type builder struct {
	node    *umadsock.Conn
	class   *Entry // /sys/class
	parent  *Entry // in /sys/devices
	devices *Entry // /dev/infiniband
}

// class is a folder in /sys/class, and its namesake in the parent device.
type class struct {
	links   *Entry
	members *Entry
}

// New returns the files of a node.
func New(node *umadsock.Conn) *Tree {
	t := newTree()
	sys := t.Root.addShared("sys")
	b := &builder{
		node:    node,
		class:   sys.addShared("class"),
		parent:  sys.addShared("devices").addFolder(parentName),
		devices: t.Root.addShared("dev").addFolder("infiniband"),
	}
	b.describeParent()
	b.addRDMADevice()
	b.addMADFiles()
	b.addVerbsFile()
	return t
}

func (b *builder) describeParent() {
	modalias := qibModalias
	if b.node.OmniPath {
		modalias = hfi1Modalias
	}
	b.parent.addText("modalias", modalias)
	b.parent.addText("uevent", "MODALIAS="+modalias)
	b.parent.addText("numa_node", "-1")
	addPower(b.parent)
}

// addPower adds what every device has that takes no part in power management.
func addPower(device *Entry) {
	power := device.addFolder("power")
	power.addText("async", "disabled")
	power.addFile("autosuspend_delay_ms", failWith(errNoAutosuspend))
	power.addText("control", "auto")
	power.addText("runtime_active_kids", "0")
	power.addText("runtime_active_time", "0")
	power.addText("runtime_enabled", "disabled")
	power.addText("runtime_status", "unsupported")
	power.addText("runtime_suspended_time", "0")
	power.addText("runtime_usage", "0")
}

func (b *builder) addClass(name string) class {
	return class{links: b.class.addFolder(name), members: b.parent.addFolder(name)}
}

// addMember adds a device to a class.
func (b *builder) addMember(c class, name string) *Entry {
	member := c.members.addFolder(name)
	c.links.addLink(name, member)
	member.addLink("device", b.parent)
	member.addLink("subsystem", c.links)
	addPower(member)
	return member
}

// addDeviceFile adds a member that has a file in /dev/infiniband.
func (b *builder) addDeviceFile(c class, name string, d Device) *Entry {
	d.Major = deviceMajor
	b.devices.add(&Entry{Name: name, Mode: deviceMode, Device: d})
	member := b.addMember(c, name)
	member.addText("dev", fmt.Sprintf("%d:%d", d.Major, d.Minor))
	member.addText("ibdev", b.node.DeviceName)
	uevent := []string{fmt.Sprint("MAJOR=", d.Major), fmt.Sprint("MINOR=", d.Minor), "DEVNAME=infiniband/" + name}
	if d.Kind == umadsock.Verbs {
		uevent = append(uevent, "DEVMODE=0666")
	}
	member.addText("uevent", uevent...)
	return member
}

func (b *builder) addMADFiles() {
	c := b.addClass("infiniband_mad")
	c.links.addText("abi_version", umadABI)
	for i := range int(b.node.NumPorts) {
		umad := Device{Kind: umadsock.Umad, Port: i, Minor: firstUmadMinor + uint32(i)}
		issm := Device{Kind: umadsock.IsSM, Port: i, Minor: firstIsSMMinor + uint32(i)}
		b.addDeviceFile(c, fmt.Sprint("umad", i), umad).addText("port", b.portName(i))
		b.addDeviceFile(c, fmt.Sprint("issm", i), issm).addText("port", b.portName(i))
	}
}

func (b *builder) portName(index int) string { return strconv.Itoa(int(b.node.FirstPort) + index) }

func (b *builder) addVerbsFile() {
	c := b.addClass("infiniband_verbs")
	c.links.addText("abi_version", verbsABI)
	member := b.addDeviceFile(c, "uverbs0", Device{Kind: umadsock.Verbs, Minor: verbsMinor})
	member.addText("abi_version", providerABI)
}

var nodeTypeNames = map[attrs.NodeType]string{attrs.CA: "CA", attrs.Switch: "switch", attrs.Router: "router"}

func (b *builder) addRDMADevice() {
	device := b.addMember(b.addClass("infiniband"), b.node.DeviceName)
	device.addText("uevent", "NAME="+b.node.DeviceName)
	device.addText("node_type", fmt.Sprintf("%d: %s", b.node.Type, nodeTypeNames[b.node.Type]))
	device.addText("board_id", "smad")
	device.addText("hca_type", "smad")
	device.addText("hw_rev", fmt.Sprintf("%x", b.node.Revision))
	device.addText("fw_ver", "")
	device.addFile("node_guid", b.fromState(0, nodeGUIDText))
	device.addFile("sys_image_guid", b.fromState(0, systemImageGUIDText))
	device.addFile("node_desc", b.fromState(0, descriptionText))
	ports := device.addFolder("ports")
	for i := range int(b.node.NumPorts) {
		b.addPort(ports.addFolder(b.portName(i)), i)
	}
}

// fromState returns the reader of a file that shows part of a port's state.
func (b *builder) fromState(port int, text func(umadsock.State) string) func() (string, error) {
	return func() (string, error) {
		state, err := b.node.State(port)
		return text(state), err
	}
}

func failWith(err error) func() (string, error) {
	return func() (string, error) { return "", err }
}

func nodeGUIDText(s umadsock.State) string        { return guidText(s.NodeGUID) }
func systemImageGUIDText(s umadsock.State) string { return guidText(s.SystemImageGUID) }

func descriptionText(s umadsock.State) string {
	text, _, _ := bytes.Cut(s.Description[:], []byte{0})
	return string(text)
}

func guidText(g attrs.GUID) string { return hexGroups(binary.BigEndian.AppendUint64(nil, uint64(g))) }

// hexGroups writes b in hexadecimal, with a colon after every two bytes.
func hexGroups(b []byte) string {
	var groups []string
	for i := 0; i < len(b); i += 2 {
		groups = append(groups, fmt.Sprintf("%x", b[i:i+2]))
	}
	return strings.Join(groups, ":")
}
