package testbench

import (
	"errors"
	"fmt"
	"sync"

	"github.com/smad/smad/testbench/internal/capture"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/groups"
	"github.com/smad/smad/testbench/internal/ibsim"
	"github.com/smad/smad/testbench/internal/kernelhost"
	"github.com/smad/smad/testbench/internal/umadhost"
	"github.com/smad/smad/testbench/internal/wait"
)

// service is what surrounds the fabric: its sockets, waits and logging. It
// implements console.Bench, and is guarded by the fabric's lock.
type service struct {
	fabric  *fabric.Fabric
	options Options
	ibsim   *ibsim.Server
	waiter  *wait.Waiter
	groups  *groups.Registry
	hosts   uint16 // attached so far
	// closers stop what runs beside the fabric. They run without the lock.
	closers []func()

	verbosity     int
	stopDropLog   func()
	started, done chan struct{}
	err           error // what ended the bench
	quit          func()
}

func newService(f *fabric.Fabric, o Options) *service {
	s := &service{
		fabric:      f,
		options:     o,
		groups:      groups.NewRegistry(f),
		waiter:      wait.NewWaiter(f),
		stopDropLog: func() {},
		started:     make(chan struct{}),
		done:        make(chan struct{}),
	}
	s.quit = sync.OnceFunc(func() { close(s.done) })
	return s
}

func (s *service) Start() error {
	o := s.options
	switch {
	case s.ibsim != nil:
		return nil
	case !o.RealTime:
		return errors.New("sockets need the RealTime option")
	case o.UDP.IsValid() && !o.UDP.Addr().Is4():
		return errors.New("ibsim's clients speak only IPv4")
	}
	server, err := ibsim.Listen(s.fabric, o.SocketName, o.UDP, s.note)
	if err != nil {
		return err
	}
	devices, err := umadhost.Listen(s.fabric, o.SocketName)
	if err != nil {
		server.Close()
		return err
	}
	adapters, err := kernelhost.Listen(s.fabric, o.SocketName, o.Log)
	if err != nil {
		s.closers = append(s.closers, devices.Close) // it needs the lock to be free
		server.Close()
		return err
	}
	s.ibsim = server
	s.closers = append(s.closers, adapters.Close, devices.Close, func() {
		s.fabric.Do(server.Close)
		server.Wait()
	})
	close(s.started)
	return nil
}

func (s *service) Waiter() *wait.Waiter { return s.waiter }

func (s *service) Groups() *groups.Registry { return s.groups }

func (s *service) Quit() { s.quit() }

func (s *service) close() {
	var closers []func()
	s.fabric.Do(func() { closers, s.closers = s.closers, nil })
	for _, stop := range closers {
		stop()
	}
	s.fabric.Do(s.fabric.Stop)
	s.quit()
}

// The verbosities from which clients and dropped packets are logged.
const (
	logClients = 1
	logDrops   = 2
)

func (s *service) note(message string, args ...any) {
	if s.verbosity >= logClients {
		s.options.Log.Info(message, args...)
	}
}

func (s *service) Verbosity() int { return s.verbosity }

func (s *service) SetVerbosity(level int) {
	s.stopDropLog()
	s.verbosity = level
	if level < logDrops {
		return
	}
	s.stopDropLog = s.fabric.Tap(func(at *fabric.Port, p *fabric.Packet, dropped fabric.Reason) {
		if dropped != "" {
			s.note("dropped", "node", at.Node.ID, "port", at.Num, "packet", capture.Summary(p), "why", dropped)
		}
	})
}

func (s *service) Clients() []string {
	if s.ibsim == nil {
		return nil
	}
	return s.ibsim.Clients()
}

func (s *service) Disconnect(slot int) error {
	if s.ibsim == nil {
		return fmt.Errorf("no client is in slot %d", slot)
	}
	return s.ibsim.Disconnect(slot)
}
