// Package kernelhost is the bench's side of `smad attach`: it makes a node the
// silicon of the driver in hw/kernel.
package kernelhost

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/sock"
	"github.com/smad/smad/testbench/internal/fabric"
)

// requestPatience is how long a client has to say which node it wants.
const requestPatience = 10 * time.Second

// Server takes the clients of one bench.
type Server struct {
	fabric   *fabric.Fabric
	log      *slog.Logger
	listener *net.UnixListener
	stop     context.CancelFunc
	running  sync.WaitGroup

	attached map[*fabric.Node]bool // under the fabric's lock
}

// Listen opens the socket of the bench with this base name.
func Listen(f *fabric.Fabric, benchName string, log *slog.Logger) (*Server, error) {
	listener, err := sock.Listen(kernelmsg.SocketAddress(benchName))
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{fabric: f, log: log, listener: listener, stop: stop, attached: map[*fabric.Node]bool{}}
	s.running.Go(func() {
		sock.AcceptAll(listener.AcceptUnix, func(socket *net.UnixConn) {
			s.running.Go(func() { s.serve(ctx, socket) })
		})
	})
	return s, nil
}

// Close detaches every node. Call it without the fabric's lock.
func (s *Server) Close() {
	_ = s.listener.Close() // an abstract name leaves nothing behind
	s.stop()
	s.running.Wait()
}

func (s *Server) serve(ctx context.Context, socket *net.UnixConn) {
	defer socket.Close()
	if !sock.Trusted(socket) {
		return
	}
	stopWatching := context.AfterFunc(ctx, func() { socket.Close() })
	defer stopWatching()
	reader := framed.NewReader(socket)
	a, err := s.welcome(socket, reader)
	if err != nil {
		_, _ = socket.Write(framed.Append(nil, []byte(err.Error()))) // the client's loss
		return
	}
	err = s.receive(a, reader)
	s.fabric.Do(func() {
		a.detach()
		delete(s.attached, a.node)
	})
	a.driver.Close()
	hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if !hungUp && ctx.Err() == nil {
		s.log.Warn("smad attach was cut off", "node", a.node.ID, "err", err)
	}
}

// welcome reads a client's request, and attaches its node.
func (s *Server) welcome(socket net.Conn, reader *framed.Reader) (*adapter, error) {
	// A deadline fails only on a closed socket, which the next read reports.
	_ = socket.SetReadDeadline(time.Now().Add(requestPatience))
	request, err := reader.Next()
	if err != nil {
		return nil, err
	}
	_ = socket.SetReadDeadline(time.Time{})
	name, err := kernelmsg.ParseRequest(request)
	if err != nil {
		return nil, err
	}
	var a *adapter
	s.fabric.Do(func() {
		var n *fabric.Node
		n, err = s.find(name)
		if err == nil {
			s.attached[n] = true
			a = attach(n, framed.NewWriter(socket))
		}
	})
	return a, err
}

// find returns a node that the driver can take.
func (s *Server) find(name string) (*fabric.Node, error) {
	n, _, err := s.fabric.Find(name)
	switch {
	case err != nil:
		return nil, err
	case n.IsSwitch():
		return nil, fmt.Errorf("%q is a switch, and the driver is for adapters", n.ID)
	case n.Info.Has(hw.OmniPath):
		return nil, errors.New("the driver is for InfiniBand, not Omni-Path")
	case n.Info.NumPorts > kernelmsg.MaxPorts:
		return nil, fmt.Errorf("%q has %d ports, and the driver takes %d", n.ID, n.Info.NumPorts, kernelmsg.MaxPorts)
	case len(n.Device) >= kernelmsg.NameSize:
		return nil, fmt.Errorf("the device name %q is longer than the driver's %d bytes", n.Device, kernelmsg.NameSize-1)
	case s.attached[n]:
		return nil, fmt.Errorf("%q is attached already", n.ID)
	}
	return n, nil
}

func (s *Server) receive(a *adapter, reader *framed.Reader) error {
	for {
		message, err := reader.Next()
		if err != nil {
			return err
		}
		s.fabric.Do(func() { err = a.take(message) })
		if err != nil {
			return err
		}
	}
}
