// Package umadsock offers the umad, issm and verbs event files of a node, and
// what its sysfs shows, on a socket. The server holds the MAD layer of each port;
// a Provider, such as the bench or the daemon, gives it the ports.
//
// A connection is to one node, and has any number of open files, which end with
// it. Each request gets one reply.
package umadsock

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
)

// Provider has the nodes that a Server offers. The server calls everything else
// in a Provider and its ports from inside Do.
type Provider interface {
	// Do runs fn while nothing else uses the nodes. It fails, without running
	// fn, once the provider has stopped.
	Do(fn func()) error
	// After runs fn as Do would, d from now, unless stop is called first.
	After(d time.Duration, fn func()) (stop func())
	// Find returns the node that a client names. The name may be empty.
	Find(name string) (Node, error)
}

// Node is a host's view of a device.
type Node struct {
	ID string
	// DeviceName is its name in sysfs. The default is smad0 or, on Omni-Path, hfi1_0.
	DeviceName string
	// Ports has at least one end port, and umadN is Ports[N].
	Ports []Port
	// ManagerDir, if set, takes the place of /var/lib/opa-fm.
	ManagerDir string
}

// LastPort is the highest port number that libibumad accepts. A device that
// showed a higher one would be lost to it altogether.
const LastPort = 9

// Port is an end port. The same port must always be the same comparable value.
type Port interface {
	Device() hw.Device
	Number() attrs.PortNum
	// Attach is called once, before the first Send. From then on the provider
	// gives the layer's Deliver each MAD that is for the port's software.
	Attach(*madlayer.Port)
	// Send transmits a MAD from software, and must neither change nor keep it.
	// It may be called from inside Deliver. A directed route is not stepped yet.
	Send(*hw.Packet)
	// SetSM sets or clears IsSM in the port's capability mask.
	SetSM(bool)
	// Query answers a Get as a driver's own is answered: at once, past the
	// M_Key and leaving no trace. The Get is for PortInfo, or for the
	// performance agent. It returns nil if there is no answer.
	Query(get attrs.MAD) attrs.MAD
	// Watch calls fn whenever the port may have changed, until stop is called.
	// reregister says that a manager has set ClientReregister.
	Watch(fn func(reregister bool)) (stop func())
}
