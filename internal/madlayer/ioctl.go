package madlayer

import (
	"syscall"

	"github.com/smad/smad/attrs"
)

// The ioctls of a umad file, by the low 16 bits of their numbers. The rest
// holds a direction and a size, in a layout that depends on the CPU.
const (
	registerAgent   = 0x1b01
	unregisterAgent = 0x1b02
	enablePKey      = 0x1b03
	registerAgent2  = 0x1b04
)

// The sizes of their arguments.
const (
	registerAgentSize   = 28
	unregisterAgentSize = 4
	registerAgent2Size  = 40
)

// Ioctl carries out a request on the bytes that its argument points to, which
// it may change even when it fails.
func (f *File) Ioctl(request uint32, arg []byte) error {
	number := uint16(request)
	switch {
	case number == enablePKey && len(arg) == 0:
		return f.enablePKey()
	case number == registerAgent && len(arg) == registerAgentSize:
		return f.registerAgent(arg)
	case number == registerAgent2 && len(arg) == registerAgent2Size:
		return f.registerAgent2(arg)
	case number == unregisterAgent && len(arg) == unregisterAgentSize:
		return f.unregisterAgent(native.Uint32(arg))
	}
	return syscall.ENOTTY
}

func (f *File) enablePKey() error {
	if f.used {
		return syscall.EINVAL
	}
	f.headerSize = headerSize
	return nil
}

// registerAgent takes a struct ib_user_mad_reg_req.
func (f *File) registerAgent(arg []byte) error {
	return f.register(arg, registration{
		methods:      [2]uint64{native.Uint64(arg[4:]), native.Uint64(arg[12:])},
		qp:           attrs.QP(arg[20]),
		class:        attrs.Class(arg[21]),
		classVersion: arg[22],
		oui:          parseOUI(arg[23:]),
		rmppVersion:  arg[26],
	})
}

// registerAgent2 takes a struct ib_user_mad_reg_req2.
func (f *File) registerAgent2(arg []byte) error {
	const flagsOffset = 12
	r := registration{
		qp:           attrs.QP(native.Uint32(arg[4:])),
		class:        attrs.Class(arg[8]),
		classVersion: arg[9],
		flags:        native.Uint32(arg[flagsOffset:]),
		methods:      [2]uint64{native.Uint64(arg[16:]), native.Uint64(arg[24:])},
		oui:          native.Uint32(arg[32:]),
		rmppVersion:  arg[36],
	}
	if r.flags&^userRMPP != 0 {
		native.PutUint32(arg[flagsOffset:], userRMPP)
		return syscall.EINVAL
	}
	first := !f.used
	if err := f.register(arg, r); err != nil {
		return err
	}
	if first {
		f.headerSize = headerSize
	}
	return nil
}

func (f *File) unregisterAgent(id uint32) error {
	if id >= maxAgents || f.agents[id] == nil {
		return syscall.EINVAL
	}
	f.agents[id].unregister()
	return nil
}
