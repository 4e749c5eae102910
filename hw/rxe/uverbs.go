package rxe

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

// From the kernel's rdma/ib_user_verbs.h and rdma/ib_verbs.h.
const (
	commandGetContext  = 0
	commandQueryDevice = 1
	commandQueryPort   = 2
	eventGIDChange     = 18
	wordSize           = 4
)

// commandHeader is struct ib_uverbs_cmd_hdr, and the first argument of every command.
type commandHeader struct {
	Command         uint32
	RequestWords    uint16
	ResponseWords   uint16
	ResponseAddress uint64
}

// contextResponse is struct ib_uverbs_get_context_resp.
type contextResponse struct {
	EventFD uint32
	_       uint32
}

// deviceResponse is struct ib_uverbs_query_device_resp.
type deviceResponse struct {
	_        [40]byte
	VendorID uint32
	PartID   uint32
	Revision uint32
	_        [124]byte
}

// portResponse is struct ib_uverbs_query_port_resp.
type portResponse struct {
	CapMask  attrs.CapMask
	_        uint32
	BadPKeys uint32
	BadQKeys uint32
	_        [10]byte
	State    attrs.PortState
	_        uint8
	MTU      attrs.MTU // the active one
	_        [5]byte
	Width    attrs.Width
	Speed    uint8
	Phys     attrs.PhysState
	_        [3]byte
}

// asyncEvent is struct ib_uverbs_async_event_desc.
type asyncEvent struct {
	_    uint64
	Type uint32
	_    uint32
}

// uverbs is an open verbs device. It tells what sysfs does not: the MTU, the key
// violations, and when something changes.
type uverbs struct {
	file   *os.File
	events *os.File
	node   fs.FileInfo // of file, when it was opened
}

func openUverbs(device string) (*uverbs, error) {
	names, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*/ibdev") // the pattern is valid
	for _, name := range names {
		owner, _ := os.ReadFile(name) // its device may just have gone
		if strings.TrimSpace(string(owner)) == device {
			return openContext("/dev/infiniband/" + filepath.Base(filepath.Dir(name)))
		}
	}
	return nil, errors.New("it has no verbs device; run `modprobe ib_uverbs`")
}

func openContext(path string) (*uverbs, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("%w; a container or service needs access to /dev/infiniband", err)
	}
	u := &uverbs{file: file}
	u.node, err = file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	var context contextResponse
	if err := u.call(commandGetContext, nil, &context); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	err = unix.SetNonblock(int(context.EventFD), true) // so that Close ends a Read
	u.events = os.NewFile(uintptr(context.EventFD), path+" events")
	if err != nil {
		return nil, errors.Join(err, u.Close())
	}
	return u, nil
}

func (u *uverbs) Close() error { return errors.Join(u.events.Close(), u.file.Close()) }

// removed reports whether the kernel is removing the device. It does not finish
// while the device is open.
func (u *uverbs) removed() bool {
	node, err := os.Stat(u.file.Name())
	return err != nil || !os.SameFile(node, u.node)
}

// call writes a command, and decodes what the kernel answers into response.
func (u *uverbs) call(command uint32, arguments []byte, response any) error {
	buffer := make([]byte, binary.Size(response))
	var pinner runtime.Pinner
	pinner.Pin(&buffer[0])
	defer pinner.Unpin()
	requestSize := binary.Size(commandHeader{}) + len(arguments)
	request, err := binary.Append(nil, binary.NativeEndian, commandHeader{
		Command:         command,
		RequestWords:    uint16(requestSize / wordSize),
		ResponseWords:   uint16(len(buffer) / wordSize),
		ResponseAddress: uint64(uintptr(unsafe.Pointer(&buffer[0]))),
	})
	if err != nil {
		return err
	}
	if _, err := u.file.Write(append(request, arguments...)); err != nil {
		return err
	}
	_, err = binary.Decode(buffer, binary.NativeEndian, response)
	return err
}

type vendor struct {
	id       uint32
	part     uint16
	revision uint32
}

func (u *uverbs) queryDevice() (vendor, error) {
	var r deviceResponse
	err := u.call(commandQueryDevice, nil, &r)
	return vendor{id: r.VendorID, part: uint16(r.PartID), revision: r.Revision}, err
}

type portAttributes struct {
	state    attrs.PortState
	phys     attrs.PhysState
	capMask  attrs.CapMask
	badPKeys uint16 // rxe stops both counts at 0xffff
	badQKeys uint16
	mtu      attrs.MTU
	width    attrs.Width
	speed    attrs.Speed
}

func (u *uverbs) queryPort() (portAttributes, error) {
	var r portResponse
	arguments := [8]byte{port} // and padding
	err := u.call(commandQueryPort, arguments[:], &r)
	return portAttributes{
		state:    r.State,
		phys:     r.Phys,
		capMask:  r.CapMask,
		badPKeys: uint16(r.BadPKeys),
		badQKeys: uint16(r.BadQKeys),
		mtu:      r.MTU,
		width:    r.Width,
		speed:    attrs.Speed(r.Speed),
	}, err
}

// listen calls notify with the type of each event, until Close.
func (u *uverbs) listen(notify func(eventType uint32)) {
	for {
		var event asyncEvent
		if err := binary.Read(u.events, binary.NativeEndian, &event); err != nil {
			return
		}
		notify(event.Type)
	}
}
