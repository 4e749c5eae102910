// Package madlayer behaves as the Linux kernel's MAD layer and its umad device
// do for one port: agent registration, transaction IDs, time-outs and retries,
// routing by class and method, RMPP, and issm.
//
// It makes no system calls and reads no clock. Its errors are the errno values
// that the kernel would return. Nothing here is safe for concurrent use.
package madlayer

import (
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Host is the hardware and the clock under a Port.
type Host interface {
	// Send transmits a MAD, which it must neither change nor keep. It may call
	// Deliver before it returns. Stepping a directed route is the host's work.
	Send(*hw.Packet)
	// After calls f once, d from now, unless stop is called first.
	After(d time.Duration, f func()) (stop func())
	// SetSM sets or clears IsSM in the port's capability mask.
	SetSM(bool)
	// Address returns the port's base LID and its LMC.
	Address() (attrs.LID, uint8)
	// PKeys returns the start of the port's P_Key table: count entries, or all if
	// there are fewer. They are valid until the next call.
	PKeys(count int) []attrs.PKey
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

// madSize returns the most bytes that one packet with m's base version holds.
func (p *Port) madSize(m attrs.MAD) int {
	if p.OmniPath && m.BaseVersion() == attrs.VersionSTL {
		return attrs.MaxMADSize
	}
	return attrs.MADSize
}

// pathBitsMask returns the bits of a LID that choose among a port's LIDs.
func pathBitsMask(lmc uint8) uint8 { return 1<<lmc - 1 }

// transmit sends one packet to the address in h.
func (p *Port) transmit(h *header, m attrs.MAD) {
	const slMask = 0xf
	lid, lmc := p.host.Address()
	packet := hw.Packet{
		MAD:   m,
		SLID:  lid | attrs.LID(h.pathBits&pathBitsMask(lmc)),
		DLID:  h.lid,
		SL:    h.sl & slMask,
		QP:    queuePair(m.Class()),
		Port:  p.Number,
		Local: true,
	}
	if isZeroHop(m) {
		packet.DLID = attrs.PermissiveLID // the kernel does not look at its address
	}
	if packet.DLID == attrs.PermissiveLID {
		packet.SLID = attrs.PermissiveLID
	}
	if !m.Class().IsSMP() {
		packet.QKey = attrs.GeneralQKey
	}
	index := int(h.pkeyIndex)
	if table := p.host.PKeys(index + 1); index < len(table) {
		packet.PKey = table[index]
	}
	p.host.Send(&packet)
}
