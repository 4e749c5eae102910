// Package madlayer behaves as the Linux kernel's MAD layer and its umad device
// do for one port: agent registration, transaction IDs, time-outs and retries,
// routing by class and method, RMPP, and issm.
//
// It makes no system calls and reads no clock. Its errors are the errno values
// that the kernel would return. Nothing here is safe for concurrent use.
package madlayer

import (
	"slices"
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Host is the hardware and the clock under a Port.
type Host interface {
	// Send transmits a MAD, and may keep it. It may call Deliver before it
	// returns. Stepping a directed route is the host's work.
	Send(*hw.Packet)
	// After calls f once, d from now, unless stop is called first.
	After(d time.Duration, f func()) (stop func())
	// SetSM sets or clears IsSM in the port's capability mask.
	SetSM(bool)
	// Address returns the port's base LID and its LMC.
	Address() (attrs.LID, uint8)
	// PKeys returns the port's P_Key table, which is valid until the next call.
	PKeys() []attrs.PKey
}

// Config is what is fixed about a port.
type Config struct {
	Number   attrs.PortNum // 0 on a switch
	OmniPath bool          // base version 0x80 is understood
}

// The numbers that mark an agent's requests, in bits 47 to 32 of their TIDs.
// Clients of the ibsim socket use those below, and bits 63 to 48.
const (
	firstAgentNumber = 32
	lastAgentNumber  = 0xffff
)

// Port is the MAD layer of one end port, shared by all who open it.
type Port struct {
	Config
	host       Host
	agents     map[uint32]*agent // by number
	servers    []*agent          // those that take requests
	lastNumber uint32
	smOpen     bool
}

// New returns the MAD layer of a port.
func New(host Host, config Config) *Port {
	return &Port{Config: config, host: host, agents: map[uint32]*agent{}, lastNumber: lastAgentNumber}
}

// OpenSM opens the port's issm device, which sets IsSM. It fails with EAGAIN
// while another holds it.
func (p *Port) OpenSM() error {
	if p.smOpen {
		return syscall.EAGAIN
	}
	p.smOpen = true
	p.host.SetSM(true)
	return nil
}

// CloseSM undoes OpenSM.
func (p *Port) CloseSM() {
	p.smOpen = false
	p.host.SetSM(false)
}

// Deliver offers the layer a MAD that has reached the port's software, and
// reports whether it belongs to one of its agents. It keeps no reference to it.
func (p *Port) Deliver(packet *hw.Packet) bool {
	m := packet.MAD
	if !m.Valid() || m.BaseVersion() == attrs.VersionSTL && !p.OmniPath {
		return false
	}
	if m.Method() == attrs.MethodTrapRepress && m.TID()>>32 < firstAgentNumber {
		m = p.mendRepress(m)
	}
	a := p.addressee(m)
	if a == nil {
		return false
	}
	in := &message{header: p.arrival(packet), mad: slices.Clone(m)}
	in.Agent = a.id
	if len(m) < rmppHeaderEnd {
		in.mad = padded(in.mad, rmppHeaderEnd)
	}
	if a.kernelRMPP() && isSegment(in.mad) {
		a.receiveSegment(in)
	} else {
		a.receive(in)
	}
	return true
}

// mendRepress gives a TrapRepress its trap's TID back. ibsim's preload library
// takes it for a request, and writes a number of its own over the agent's.
func (p *Port) mendRepress(m attrs.MAD) attrs.MAD {
	for _, a := range p.servers {
		if tid := a.stamp(m.TID()); a.sends[sendKey{tid: tid, class: m.Class()}] != nil {
			m = slices.Clone(m)
			m.SetTID(tid)
			break
		}
	}
	return m
}

// addressee finds a response's agent by its TID, and a request's by registration.
func (p *Port) addressee(m attrs.MAD) *agent {
	if isResponse(m) {
		return p.agents[uint32(m.TID()>>32)]
	}
	for _, a := range p.servers {
		if a.serves(m) {
			return a
		}
	}
	return nil
}

// arrival returns the header that tells a program where a packet came from.
func (p *Port) arrival(packet *hw.Packet) header {
	h := header{SL: packet.SL, PKeyIndex: p.pkeyIndex(packet.PKey)}
	h.setPeer(packet.SLID, queuePair(packet.MAD.Class()))
	if _, lmc := p.host.Address(); packet.DLID.IsUnicast() {
		h.PathBits = uint8(packet.DLID) & (1<<lmc - 1)
	}
	return h
}

// pkeyIndex returns the table entry that took a packet. An Omni-Path manager
// tells full members from limited ones by it, so the same key comes first there.
func (p *Port) pkeyIndex(key attrs.PKey) uint16 {
	table := p.host.PKeys()
	if i := slices.Index(table, key); i >= 0 && (p.OmniPath || key.Admits(key)) {
		return uint16(i)
	}
	return uint16(max(slices.IndexFunc(table, key.Admits), 0))
}

// transmit sends one packet to the address in h.
func (p *Port) transmit(h *header, m attrs.MAD) {
	if h.queuePair() != queuePair(m.Class()) {
		return // the receiver would drop it
	}
	lid, lmc := p.host.Address()
	packet := hw.Packet{
		MAD:  slices.Clone(m),
		SLID: lid | attrs.LID(h.PathBits&(1<<lmc-1)), DLID: h.lid(), SL: h.SL & 0xf,
		Port: p.Number, Local: true,
	}
	if packet.DLID == attrs.PermissiveLID {
		packet.SLID = attrs.PermissiveLID
	}
	if table := p.host.PKeys(); int(h.PKeyIndex) < len(table) {
		packet.PKey = table[h.PKeyIndex]
	}
	p.host.Send(&packet)
}

// madSize returns the most bytes that one packet with m's base version holds.
func (p *Port) madSize(m attrs.MAD) int {
	if p.OmniPath && m.BaseVersion() == attrs.VersionSTL {
		return attrs.MaxMADSize
	}
	return attrs.MADSize
}

// padded returns m, lengthened with zeros to at least size bytes.
func padded(m attrs.MAD, size int) attrs.MAD {
	return append(m, make([]byte, max(size-len(m), 0))...)
}
