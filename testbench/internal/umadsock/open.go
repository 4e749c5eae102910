package umadsock

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
	"github.com/smad/smad/testbench/internal/fabric"
)

// lastPort is the highest port number that libibumad accepts. A device that
// showed a higher one would be lost to it altogether.
const lastPort = 9

// file is what a connection has open. Its methods run under the fabric's lock.
type file interface {
	Read(size int) ([]byte, error)
	Write([]byte) error
	Ioctl(request uint32, arg []byte) error
	Readable() bool
	Close()
}

// inert is a file that can do nothing, and the base of those that do little.
type inert struct{}

func (inert) Read(int) ([]byte, error)   { return nil, syscall.EINVAL }
func (inert) Write([]byte) error         { return syscall.EINVAL }
func (inert) Ioctl(uint32, []byte) error { return syscall.ENOTTY }
func (inert) Readable() bool             { return false }
func (inert) Close()                     {}

type issm struct {
	inert
	layer *madlayer.Port
}

func (f issm) Close() { f.layer.CloseSM() }

// open returns the file that a first request asks for, and the reply's body.
func (s *Server) open(request []byte, onReadable func()) (file, []byte, error) {
	var o opening
	if json.Unmarshal(request, &o) != nil || o.Version != version {
		return nil, nil, refusal{"the bench is another version of smad", syscall.EPROTO}
	}
	ports, err := s.visiblePorts(o.Node)
	if err != nil {
		return nil, nil, refusal{err.Error(), syscall.ENODEV}
	}
	node, err := s.describe(ports)
	if err != nil {
		return nil, nil, refusal{err.Error(), syscall.EIO}
	}
	body, _ := json.Marshal(node) // plain strings and numbers
	switch hasPort := o.Index >= 0 && o.Index < len(ports); {
	case o.Kind == Sysfs:
		return &sysfs{ports: ports}, body, nil
	case o.Kind == Events:
		return newEvents(ports, onReadable), body, nil
	case o.Kind == Umad && hasPort:
		return s.layer(ports[o.Index]).Open(onReadable), body, nil
	case o.Kind == IsSM && hasPort:
		layer := s.layer(ports[o.Index])
		if err := layer.OpenSM(); err != nil {
			return nil, nil, err
		}
		return issm{layer: layer}, body, nil
	}
	return nil, nil, syscall.ENOENT
}

// visiblePorts returns the end ports of the node that a client names, or just
// the one that it picks.
func (s *Server) visiblePorts(name string) ([]*fabric.Port, error) {
	port, err := s.fabric.HostPort(name)
	if err != nil {
		return nil, err
	}
	n := port.Node
	picked := strings.HasSuffix(name, "]") && name != n.ID && name != n.State().Description.String()
	switch {
	case picked && port.Num > lastPort:
		return nil, fmt.Errorf("%v: libibumad cannot use a port above %d", port, lastPort)
	case picked || n.IsSwitch():
		return []*fabric.Port{port}, nil
	}
	return n.Ports()[:min(n.Info.NumPorts, lastPort)], nil
}

func (s *Server) describe(ports []*fabric.Port) (Node, error) {
	n := ports[0].Node
	if n.Info.Has(hw.OmniPath) && s.scratch[n] == "" {
		dir, err := os.MkdirTemp("", "smad-node-")
		if err != nil {
			return Node{}, err
		}
		s.scratch[n] = dir
	}
	node := Node{ID: n.ID, OmniPath: n.Info.Has(hw.OmniPath), Scratch: s.scratch[n]}
	for _, p := range ports {
		node.Ports = append(node.Ports, p.Num)
	}
	return node, nil
}
