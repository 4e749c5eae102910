package remote

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/smad/smad/hw"
)

var (
	errFailed  = errors.New("the remote device reports a failure")
	errStalled = errors.New("the remote device does not answer")
	errReset   = errors.New("the remote device has been reset")
)

// call is the request that awaits its reply. There is at most one, so that a
// stalled process wakes to no backlog of writes that were answered Busy.
type call struct {
	kind      messageType // 0 if there is none
	id        uint32
	replySize int
	late      bool // the caller has given up
}

func (c *call) isAnsweredBy(h header) bool {
	return c.kind != 0 && h.kind == c.kind|typeReply && h.id == c.id
}

// unavailable returns why no request can be made now, or nil. It needs d.mu.
func (d *Device) unavailable() error {
	switch {
	case d.conn == nil:
		return d.lost
	case d.call.late:
		return errStalled
	case d.reset:
		return errReset
	}
	return nil
}

// newBody returns an empty message to append a body to.
func (d *Device) newBody() []byte {
	var room [headerSize]byte
	return append(d.request[:0], room[:]...)
}

// ask sends a message from newBody as a request, and waits for a reply with a
// body of replySize bytes. That body lasts until the next call.
func (d *Device) ask(h header, message []byte, replySize int) ([]byte, error) {
	d.request = message
	d.lastID++
	h.id = d.lastID
	h.put(message)
	conn, err := d.begin(call{kind: h.kind, id: h.id, replySize: replySize})
	if err != nil {
		return nil, err
	}
	_ = d.write(conn, message) // a failure ends the connection, and so the call
	d.timer.Reset(d.options.Timeout)
	defer d.timer.Stop()
	select {
	case err = <-d.replied:
	case <-d.timer.C:
		err = d.giveUp()
	}
	if err != nil {
		return nil, err
	}
	return d.reply, nil
}

// change is ask for a request that changes the device, and has an empty reply.
func (d *Device) change(h header, message []byte) error {
	d.cache.clear()
	_, err := d.ask(h, message, 0)
	return err
}

func (d *Device) begin(c call) (net.Conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.unavailable(); err != nil {
		return nil, err
	}
	d.call = c
	return d.conn, nil
}

// write ends a connection that stays full. Its deadline is never a short one,
// which could pass while this process waits for the CPU, before it has even tried.
func (d *Device) write(conn net.Conn, message []byte) error {
	err := conn.SetWriteDeadline(time.Now().Add(max(d.options.Timeout, time.Second)))
	if err == nil {
		_, err = conn.Write(message)
	}
	if err != nil {
		conn.Close()
		// The cause is not wrapped: net.ErrClosed would end the agent's service.
		return errors.New("writing to the remote device: " + err.Error())
	}
	return nil
}

// giveUp leaves the connection open for a while, so that the agent's Busy can
// leave through it when the other process wakes.
func (d *Device) giveUp() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.call.kind == 0 {
		return <-d.replied // it came just now
	}
	d.call.late = true
	d.stats.Timeouts++
	_ = d.conn.SetReadDeadline(time.Now().Add(patience)) // it fails only if the connection has
	return errStalled
}

// takeReply ends the call. It needs d.mu.
func (d *Device) takeReply(h header, body []byte) error {
	if d.call.late {
		d.call = call{}
		d.ready.Notify() // events may wait
		return d.conn.SetReadDeadline(time.Time{})
	}
	switch {
	case h.status == statusInvalid:
		d.finish(hw.ErrInvalid)
	case h.status == statusUnsupported:
		d.finish(hw.ErrUnsupported)
	case h.status != statusOK:
		d.finish(errFailed)
	case len(body) != d.call.replySize:
		d.finish(fmt.Errorf("the remote device replied with %d bytes, not %d", len(body), d.call.replySize))
	default:
		d.reply = append(d.reply[:0], body...)
		d.finish(nil)
	}
	return nil
}

// finish hands the caller, if one waits, the outcome of its call. It needs d.mu.
func (d *Device) finish(err error) {
	if d.call.kind != 0 && !d.call.late {
		d.replied <- err
	}
	d.call = call{}
}
