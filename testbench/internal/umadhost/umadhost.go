// Package umadhost offers the nodes of a fabric to smad exec.
package umadhost

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/sock"
	"github.com/smad/smad/internal/umadsock"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Service is the socket for smad exec.
type Service struct {
	provider  *provider
	server    *umadsock.Server
	listener  *net.UnixListener
	accepting sync.WaitGroup
}

// Listen serves clients with this IBSIM_SOCKNAME.
func Listen(f *fabric.Fabric, socketName string) (*Service, error) {
	listener, err := sock.Listen(umadsock.BenchAddress(socketName))
	if err != nil {
		return nil, fmt.Errorf("the socket for smad exec: %w", err)
	}
	p := &provider{fabric: f, ports: map[*fabric.Port]*port{}, managerDirs: map[*fabric.Node]string{}}
	s := &Service{provider: p, server: umadsock.NewServer(p, umadsock.Options{Leases: true}), listener: listener}
	s.accepting.Go(func() { sock.AcceptAll(listener.AcceptUnix, s.welcome) })
	return s, nil
}

func (s *Service) welcome(socket *net.UnixConn) {
	if !sock.Trusted(socket) {
		socket.Close()
		return
	}
	go s.server.ServeConn(socket)
}

// Close hangs up on every client. Call it without the fabric's lock.
func (s *Service) Close() {
	s.listener.Close()
	s.accepting.Wait()
	s.server.Close()
	s.provider.scratch.close()
}

// provider implements umadsock.Provider. The fabric's lock guards it.
type provider struct {
	fabric      *fabric.Fabric
	ports       map[*fabric.Port]*port
	managerDirs map[*fabric.Node]string
	scratch     scratch // holds them
}

func (p *provider) Do(fn func()) error {
	p.fabric.Do(fn)
	return nil
}

func (p *provider) After(d time.Duration, fn func()) (stop func()) { return p.fabric.After(d, fn).Stop }

func (p *provider) Find(name string) (umadsock.Node, error) {
	ports, err := p.visiblePorts(name)
	if err != nil {
		return umadsock.Node{}, err
	}
	n := ports[0].Node
	node := umadsock.Node{ID: n.ID, DeviceName: n.Device, ManagerDir: p.managerDir(n)}
	for _, end := range ports {
		if p.ports[end] == nil {
			p.ports[end] = &port{provider: p, end: end}
		}
		node.Ports = append(node.Ports, p.ports[end])
	}
	return node, nil
}

// visiblePorts returns the end ports of the node that a client names, or just
// the one that it picks.
func (p *provider) visiblePorts(name string) ([]*fabric.Port, error) {
	end, err := p.fabric.HostPort(name)
	if err != nil {
		return nil, err
	}
	n := end.Node
	picked := strings.HasSuffix(name, "]") && name != n.ID && name != n.State().Description.String()
	if picked && end.Num > umadsock.LastPort {
		return nil, fmt.Errorf("%v: libibumad cannot use a port above %d", end, umadsock.LastPort)
	}
	if picked || n.IsSwitch() {
		return []*fabric.Port{end}, nil
	}
	return n.Ports()[:min(n.Info.NumPorts, umadsock.LastPort)], nil
}

// managerDir returns an Omni-Path node's own folder for opa-fm, which lasts as
// long as the bench. While the disk is full there is none.
func (p *provider) managerDir(n *fabric.Node) string {
	if n.Info.Has(hw.OmniPath) && p.managerDirs[n] == "" {
		if dir, err := p.scratch.newFolder(); err == nil {
			p.managerDirs[n] = dir
		}
	}
	return p.managerDirs[n]
}
