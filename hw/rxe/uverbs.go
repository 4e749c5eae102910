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
)

var native = binary.NativeEndian

// uverbs is an open verbs device. It tells what sysfs does not: the MTU, the key
// violations, and when something changes.
type uverbs struct {
	file, events *os.File
	node         fs.FileInfo
}

func openUverbs(device string) (*uverbs, error) {
	names, _ := filepath.Glob("/sys/class/infiniband_verbs/uverbs*/ibdev") // the pattern is valid
	for _, name := range names {
		if owner, _ := os.ReadFile(name); strings.TrimSpace(string(owner)) == device {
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
	response, err := u.call(commandGetContext, nil, 8)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	fd := int(native.Uint32(response))
	err = unix.SetNonblock(fd, true) // so that Close ends a Read
	u.events = os.NewFile(uintptr(fd), path+" events")
	if err == nil {
		u.node, err = file.Stat()
	}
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

// call writes a command, whose first argument is where its response goes.
func (u *uverbs) call(command uint32, arguments []byte, size int) ([]byte, error) {
	response := make([]byte, size)
	var pinner runtime.Pinner
	pinner.Pin(&response[0])
	defer pinner.Unpin()
	request := native.AppendUint32(nil, command)
	request = native.AppendUint16(request, uint16(16+len(arguments))/4)
	request = native.AppendUint16(request, uint16(size)/4)
	request = native.AppendUint64(request, uint64(uintptr(unsafe.Pointer(&response[0]))))
	_, err := u.file.Write(append(request, arguments...))
	return response, err
}

type vendor struct {
	id, revision uint32
	part         uint16
}

func (u *uverbs) queryDevice() (vendor, error) {
	r, err := u.call(commandQueryDevice, nil, 176)
	return vendor{id: native.Uint32(r[40:]), part: uint16(native.Uint32(r[44:])), revision: native.Uint32(r[48:])}, err
}

type portAttributes struct {
	badPKeys, badQKeys uint16 // rxe stops them at 0xffff
	mtu                attrs.MTU
	width              attrs.Width
	speed              attrs.Speed
}

func (u *uverbs) queryPort() (portAttributes, error) {
	r, err := u.call(commandQueryPort, []byte{port, 7: 0}, 40)
	return portAttributes{
		badPKeys: uint16(native.Uint32(r[8:])), badQKeys: uint16(native.Uint32(r[12:])),
		mtu: attrs.MTU(r[28]), width: attrs.Width(r[34]), speed: attrs.Speed(r[35]),
	}, err
}

// listen calls event with the type of each event, until Close.
func (u *uverbs) listen(event func(kind uint32)) {
	var b [16]byte
	for {
		if _, err := u.events.Read(b[:]); err != nil {
			return
		}
		event(native.Uint32(b[8:]))
	}
}
