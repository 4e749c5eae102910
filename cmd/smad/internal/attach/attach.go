// Package attach is `smad attach`: it passes messages between the driver in
// hw/kernel and a node of the bench, and knows next to nothing of them.
package attach

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"sync"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/sock"
)

// DriverFile is the driver's character device.
const DriverFile = "/dev/smad_ib"

// Options says what to attach.
type Options struct {
	// Bench is the base name of the bench's sockets.
	Bench string
	Node  string
	// Registered is called, from another goroutine, once the kernel has the adapter.
	Registered func(guid attrs.GUID, passUp bool)
}

var errBenchGone = errors.New("the bench has gone")

// Run returns nil when ctx ends, and otherwise why the adapter has gone.
func Run(ctx context.Context, o Options) error {
	driver, err := os.OpenFile(DriverFile, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; load the module smad_ib, which is built from hw/kernel", err)
	}
	if err != nil {
		return err
	}
	defer driver.Close()
	bench, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: kernelmsg.SocketAddress(o.Bench)})
	if err != nil {
		return fmt.Errorf("no bench is running under the name %q: %w", o.Bench, err)
	}
	defer bench.Close()
	if !sock.Trusted(bench) {
		return fmt.Errorf("the bench %q belongs to another user", o.Bench)
	}
	r := &relay{Options: o, driver: driver, bench: bench}
	return r.run(ctx)
}

type relay struct {
	Options
	driver  *os.File
	bench   net.Conn
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

func (r *relay) run(parent context.Context) error {
	ctx, end := context.WithCancelCause(parent)
	defer end(nil)
	r.end = end
	r.running.Go(func() { end(r.toDriver()) })
	<-ctx.Done()
	// Closing both ends the reads that wait.
	_ = r.bench.Close()
	_ = r.driver.Close()
	r.running.Wait()
	if parent.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

// request asks the bench for the node.
func (r *relay) request(reader *framed.Reader) error {
	if _, err := r.bench.Write(framed.Append(nil, kernelmsg.AppendRequest(nil, r.Node))); err != nil {
		return errBenchGone
	}
	refusal, err := reader.Next()
	if err != nil {
		return errBenchGone
	}
	if len(refusal) > 0 {
		return errors.New(string(refusal))
	}
	return nil
}

func (r *relay) toDriver() error {
	reader := framed.NewReader(r.bench)
	if err := r.request(reader); err != nil {
		return err
	}
	r.running.Go(func() { r.end(r.toBench()) })
	for {
		message, err := reader.Next()
		if err != nil {
			return errBenchGone
		}
		header, err := kernelmsg.ReadHeader(message)
		if err != nil {
			return err
		}
		if header.Type == kernelmsg.TypeRegister {
			err = r.startRegistering(message)
		} else {
			_, err = r.driver.Write(message)
		}
		if err != nil {
			return fmt.Errorf("a message of type %d: %w", header.Type, err)
		}
	}
}

// startRegistering does not wait: meanwhile the kernel asks questions, and needs their answers.
func (r *relay) startRegistering(message []byte) error {
	var identity kernelmsg.Register
	if err := kernelmsg.Decode(message, &identity); err != nil {
		return err
	}
	r.running.Go(func() {
		if err := r.register(&identity); err != nil {
			r.end(err)
			return
		}
		r.Registered(identity.NodeGUID, identity.PassUp)
	})
	return nil
}

// register goes round os.File.Write, which lets only one goroutine in at a time.
func (r *relay) register(identity *kernelmsg.Register) error {
	raw, err := r.driver.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) { _, refusal = syscall.Write(int(fd), kernelmsg.Encode(identity)) })
	switch {
	case errors.Is(refusal, syscall.EPROTONOSUPPORT):
		return errors.New("the module smad_ib is of another version; build it from this smad's hw/kernel")
	case errors.Is(refusal, syscall.ENFILE):
		return errors.New("another RDMA device has the name that the topology gives this node")
	case refusal != nil:
		return fmt.Errorf("registering the adapter: %w", refusal)
	}
	return err
}

func (r *relay) toBench() error {
	message := make([]byte, kernelmsg.MaxSize)
	var frame []byte
	for {
		n, err := r.driver.Read(message)
		if err != nil {
			return err
		}
		frame = framed.Append(frame[:0], message[:n])
		if _, err := r.bench.Write(frame); err != nil {
			return errBenchGone
		}
	}
}
