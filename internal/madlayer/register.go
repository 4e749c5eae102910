package madlayer

import (
	"encoding/binary"
	"slices"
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

// userRMPP is the one registration flag: the program segments for itself.
const userRMPP = 1

// registration is what an agent asks for. Class 0 takes no requests.
type registration struct {
	qp           attrs.QP
	class        attrs.Class
	classVersion uint8
	oui          uint32
	methods      [2]uint64
	rmppVersion  uint8
	flags        uint32
}

// agent is one registration on a file.
type agent struct {
	registration
	file      *File
	id        uint32 // within the file
	number    uint32 // within the port
	sends     map[sendKey]*send
	transfers map[transferKey]*transfer
}

// Ioctl carries out a request on the bytes that its argument points to, which
// it may change even when it fails.
func (f *File) Ioctl(request uint32, arg []byte) error {
	host := binary.NativeEndian
	switch request := uint16(request); {
	case request == enablePKey && len(arg) == 0:
		if f.used {
			return syscall.EINVAL
		}
		f.headerSize = headerSize
		return nil

	case request == registerAgent && len(arg) == 28:
		return f.register(arg, registration{
			methods: [2]uint64{host.Uint64(arg[4:]), host.Uint64(arg[12:])},
			qp:      attrs.QP(arg[20]), class: attrs.Class(arg[21]), classVersion: arg[22],
			oui: ouiAt(arg[23:]), rmppVersion: arg[26],
		})

	case request == registerAgent2 && len(arg) == 40:
		r := registration{
			qp: attrs.QP(host.Uint32(arg[4:])), class: attrs.Class(arg[8]), classVersion: arg[9],
			flags:   host.Uint32(arg[12:]),
			methods: [2]uint64{host.Uint64(arg[16:]), host.Uint64(arg[24:])},
			oui:     host.Uint32(arg[32:]), rmppVersion: arg[36],
		}
		if r.flags&^userRMPP != 0 {
			host.PutUint32(arg[12:], userRMPP)
			return syscall.EINVAL
		}
		first := !f.used
		err := f.register(arg, r)
		if err == nil && first {
			f.headerSize = headerSize
		}
		return err

	case request == unregisterAgent && len(arg) == 4:
		id := host.Uint32(arg)
		if id >= maxAgents || f.agents[id] == nil {
			return syscall.EINVAL
		}
		f.agents[id].unregister()
		return nil
	}
	return syscall.ENOTTY
}

func ouiAt(b []byte) uint32 { return uint32(b[0])<<16 | uint32(b[1])<<8 | uint32(b[2]) }

// register adds an agent, and stores its ID at the start of arg.
func (f *File) register(arg []byte, r registration) error {
	p := f.port
	id := slices.Index(f.agents[:], nil)
	switch {
	case id < 0 || len(p.agents) > lastAgentNumber-firstAgentNumber:
		return syscall.ENOMEM
	case !r.valid() || slices.ContainsFunc(p.servers, r.clashes):
		return syscall.EINVAL
	}
	a := &agent{
		registration: r, file: f, id: uint32(id), number: p.nextNumber(),
		sends: map[sendKey]*send{}, transfers: map[transferKey]*transfer{},
	}
	f.agents[id], f.used, p.agents[a.number] = a, true, a
	if r.class != 0 && r.methods != [2]uint64{} {
		p.servers = append(p.servers, a)
	}
	binary.NativeEndian.PutUint32(arg, a.id)
	return nil
}

// nextNumber goes round, so that a late response does not find a newcomer.
func (p *Port) nextNumber() uint32 {
	for {
		if p.lastNumber++; p.lastNumber > lastAgentNumber {
			p.lastNumber = firstAgentNumber
		}
		if p.agents[p.lastNumber] == nil {
			return p.lastNumber
		}
	}
}

func (r *registration) valid() bool {
	switch {
	case r.qp > 1 || r.rmppVersion > rmppVersion:
		return false
	case r.class == 0:
		return r.flags == 0
	case r.class >= 0x50 && r.class != attrs.ClassSubnDirected, r.classVersion >= 0x83:
		return false
	case r.oui >= 1<<24, hasOUI(r.class) && r.oui == 0:
		return false
	}
	return r.qp == queuePair(r.class) && (r.rmppVersion == 0 || hasRMPP(r.class))
}

func (r *registration) isFor(class attrs.Class, version uint8, oui uint32) bool {
	return r.class == class && r.classVersion == version && (!hasOUI(class) || r.oui == oui)
}

// clashes reports whether a holds one of the methods that r asks for.
func (r *registration) clashes(a *agent) bool {
	return a.isFor(r.class, r.classVersion, r.oui) && (r.methods[0]&a.methods[0] != 0 || r.methods[1]&a.methods[1] != 0)
}

// serves reports whether the agent has registered for request m.
func (a *agent) serves(m attrs.MAD) bool {
	var oui uint32
	if len(m) >= 40 {
		oui = ouiAt(m[37:])
	}
	return a.isFor(m.Class(), m.ClassVersion(), oui) && a.takes(m.Method())
}

func (r *registration) takes(request attrs.Method) bool {
	return r.methods[request/64]>>(request%64)&1 != 0
}

// kernelRMPP reports whether the program reads and writes whole messages.
func (a *agent) kernelRMPP() bool { return a.rmppVersion != 0 && a.flags&userRMPP == 0 }

func (a *agent) unregister() {
	p := a.file.port
	for _, s := range a.sends {
		s.finish()
	}
	for _, t := range a.transfers {
		t.forget()
	}
	a.file.agents[a.id] = nil
	delete(p.agents, a.number)
	p.servers = slices.DeleteFunc(p.servers, func(other *agent) bool { return other == a })
}
