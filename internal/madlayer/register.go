package madlayer

import (
	"slices"
	"syscall"

	"github.com/smad/smad/attrs"
)

// userRMPP is the one registration flag: the program segments for itself.
const userRMPP = 1

// The most that the kernel's tables of registrations hold.
const (
	lastClass        = 0x4f // but for directed-route SMPs
	lastClassVersion = 0x82
	lastOUI          = 0xffffff
)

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

// register adds an agent, and stores its ID at the start of arg.
func (f *File) register(arg []byte, r registration) error {
	p := f.port
	id := slices.Index(f.agents[:], nil)
	if id < 0 || len(p.agents) > lastAgentNumber-firstAgentNumber {
		return syscall.ENOMEM
	}
	if !r.valid() || slices.ContainsFunc(p.servers, r.clashes) {
		return syscall.EINVAL
	}
	a := &agent{
		registration: r,
		file:         f,
		id:           uint32(id),
		number:       p.nextNumber(),
		sends:        map[sendKey]*send{},
		transfers:    map[transferKey]*transfer{},
	}
	f.agents[id] = a
	f.used = true
	p.agents[a.number] = a
	if r.class != 0 && r.methods != [2]uint64{} {
		p.servers = append(p.servers, a)
	}
	native.PutUint32(arg, a.id)
	return nil
}

// nextNumber goes round, so that a late response does not find a newcomer.
func (p *Port) nextNumber() uint32 {
	for {
		p.lastNumber++
		if p.lastNumber > lastAgentNumber {
			p.lastNumber = firstAgentNumber
		}
		if p.agents[p.lastNumber] == nil {
			return p.lastNumber
		}
	}
}

// valid follows ib_register_mad_agent.
func (r *registration) valid() bool {
	switch {
	case r.qp > 1, r.rmppVersion > rmppVersion:
		return false
	case r.class == 0:
		return r.flags == 0
	case r.class > lastClass && r.class != attrs.ClassSubnDirected:
		return false
	case r.classVersion > lastClassVersion, r.oui > lastOUI:
		return false
	case hasOUI(r.class) && r.oui == 0:
		return false
	case r.rmppVersion != 0 && !hasRMPP(r.class):
		return false
	}
	return r.qp == queuePair(r.class)
}

func (r *registration) isFor(class attrs.Class, version uint8, oui uint32) bool {
	if r.class != class || r.classVersion != version {
		return false
	}
	return !hasOUI(class) || r.oui == oui
}

// clashes reports whether a holds one of the methods that r asks for.
func (r *registration) clashes(a *agent) bool {
	if !a.isFor(r.class, r.classVersion, r.oui) {
		return false
	}
	return r.methods[0]&a.methods[0] != 0 || r.methods[1]&a.methods[1] != 0
}

func (r *registration) takes(request attrs.Method) bool {
	return r.methods[request/64]&(1<<(request%64)) != 0
}

// serves reports whether the agent has registered for request m.
func (a *agent) serves(m attrs.MAD) bool {
	var oui uint32
	if len(m) >= vendorHeaderSize {
		oui = parseOUI(m[ouiOffset:])
	}
	return a.isFor(m.Class(), m.ClassVersion(), oui) && a.takes(m.Method())
}

// kernelRMPP reports whether the program reads and writes whole messages.
func (a *agent) kernelRMPP() bool { return a.rmppVersion != 0 && a.flags&userRMPP == 0 }

// ownTID puts the agent's number in the upper half of a TID.
func (a *agent) ownTID(tid uint64) uint64 { return uint64(a.number)<<32 | uint64(uint32(tid)) }

// agentNumber returns the upper half of m's TID.
func agentNumber(m attrs.MAD) uint32 { return uint32(m.TID() >> 32) }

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
