package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

const (
	// The pause between two attempts to connect doubles from the first to the longest.
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond

	// patience is how long a late reply, or that to a hello, is waited for.
	patience = 5 * time.Second
)

// connect tries until it has a connection, and logs each new reason why it has none.
func (d *Device) connect(ctx context.Context) (net.Conn, error) {
	pause := firstPause
	logged := ""
	for {
		conn, err := d.dial(ctx)
		if err == nil {
			return conn, nil
		}
		if d.description == nil && isHopeless(err) {
			return nil, err
		}
		if ctx.Err() == nil && err.Error() != logged {
			logged = err.Error()
			d.options.Log.Warn("waiting for the remote device", "socket", d.options.Socket, "err", err)
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		pause = min(2*pause, longestPause)
	}
}

// isHopeless reports whether err is a mistake that waiting will not mend.
func isHopeless(err error) bool {
	return errors.Is(err, errUnusable) || errors.Is(err, os.ErrPermission) ||
		errors.Is(err, syscall.EPROTOTYPE) || errors.Is(err, syscall.EINVAL)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (d *Device) dial(ctx context.Context) (net.Conn, error) {
	conn, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: d.options.Socket})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	description, session, err := greet(conn)
	if err == nil {
		err = d.adopt(conn, description, session)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

var errTurnedAway = errors.New("it hung up; it may be serving another daemon")

func greet(conn net.Conn) (*description, uint64, error) {
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return nil, 0, err
	}
	var message []byte
	_, err := conn.Write(helloMessage())
	if err == nil {
		message, err = readMessage(conn, make([]byte, maxMessage+1))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		err = errTurnedAway
	}
	if err != nil {
		return nil, 0, err
	}
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return nil, 0, err
	}
	return parseDescription(message)
}

// readMessage needs a buffer longer than any message, to notice one that is too long.
func readMessage(conn net.Conn, buffer []byte) ([]byte, error) {
	size, err := conn.Read(buffer)
	if err != nil {
		return nil, err
	}
	if size < headerSize || size > maxMessage {
		return nil, fmt.Errorf("it sent a message of %d bytes", size)
	}
	return buffer[:size], nil
}

// adopt puts a new connection to use.
func (d *Device) adopt(conn net.Conn, description *description, session uint64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.description == nil:
		d.description = description
		d.events = mem.New(description.info, 0)
	case !d.description.equal(description):
		return errors.New("it has come back as another kind of device; restart the daemon to serve that")
	default:
		d.reset = d.reset || session != d.session
		// An event may have been lost with the old connection. These make the manager look again.
		for n := range description.info.NumPorts {
			d.events.Raise(hw.Event{Kind: hw.LinkChanged, Port: n + 1})
		}
	}
	d.conn = conn
	d.session = session
	d.stats.Connections++
	d.ready.Notify()
	return nil
}

// keepConnected reads from the other process until ctx ends.
func (d *Device) keepConnected(ctx context.Context, conn net.Conn) {
	defer close(d.stopped)
	defer d.drop(net.ErrClosed)
	pause := firstPause
	for {
		started := time.Now()
		err := d.readAll(ctx, conn)
		if ctx.Err() != nil {
			return
		}
		d.options.Log.Error("lost the remote device", "socket", d.options.Socket, "err", err)
		// The cause is not wrapped: net.ErrClosed would end the agent's service.
		d.drop(errors.New("the remote device is away: " + err.Error()))

		// A process that breaks every connection at once must not keep us busy.
		if time.Since(started) > patience {
			pause = firstPause
		}
		if sleep(ctx, pause) != nil {
			return
		}
		pause = min(2*pause, longestPause)
		conn, err = d.connect(ctx)
		if err != nil {
			return
		}
		d.options.Log.Info("the remote device is back", "socket", d.options.Socket)
	}
}

// drop forgets the connection, and what was under way on it.
func (d *Device) drop(why error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conn = nil
	d.lost = why
	d.finish(why)
	d.smps.clear()
	d.general.clear()
	d.ready.Notify()
}

// readAll takes messages until the connection fails, and closes it.
func (d *Device) readAll(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	buffer := make([]byte, maxMessage+1)
	var event hw.Event // here, so that it is allocated once
	for {
		message, err := readMessage(conn, buffer)
		if err != nil {
			return err
		}
		if err := d.take(parseHeader(message), message[headerSize:], &event); err != nil {
			return err
		}
	}
}

// take returns an error for a message that breaks the protocol.
func (d *Device) take(h header, body []byte, event *hw.Event) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	madSize := len(body) - addressRecord.size
	switch {
	case d.call.isAnsweredBy(h):
		return d.takeReply(h, body)
	case h.kind == typePacket && madSize >= attrs.HeaderSize && madSize <= attrs.MaxMADSize:
		d.takePacket(body)
	case h.kind == typeEvent && len(body) == eventRecord.size:
		eventRecord.parse(body, event)
		if event.Kind == 0 || event.Kind > lastEvent || event.Kind == hw.Reset || event.Port > d.description.info.NumPorts {
			return fmt.Errorf("it sent event %d for port %d", event.Kind, event.Port)
		}
		d.events.Raise(*event)
	default:
		return fmt.Errorf("it sent an unexpected message of type %#x, with %d bytes", uint8(h.kind), len(body))
	}
	d.ready.Notify()
	return nil
}
