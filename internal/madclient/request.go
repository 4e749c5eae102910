package madclient

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// ErrNoReply is the error of a request that went unanswered at every try.
var ErrNoReply = errors.New("no reply")

// Where a performance MAD's attribute starts.
const (
	ibPerformanceData  = 64
	stlPerformanceData = attrs.HeaderSize
)

// Request is a MAD and where it goes.
type Request struct {
	MAD attrs.MAD
	// LID is attrs.PermissiveLID for a directed route.
	LID attrs.LID
	// Once turns retries off, for a request that leaves a mark each time.
	Once bool
	// Remark ends the request's name, if the header does not tell it all.
	Remark string
}

// String names a request. It never shows the key.
func (r Request) String() string {
	m := r.MAD
	where := fmt.Sprint("LID ", r.LID)
	if m.IsDirected() {
		var route Route
		for _, port := range m.InitialPath()[1 : m.HopCount()+1] {
			route = append(route, attrs.PortNum(port))
		}
		where = fmt.Sprint("route ", route)
	}
	method := m.Class().MethodName(m.Method())
	name := fmt.Sprintf("%s(%s) modifier %#x at %s %s", method, m.AttributeName(), m.Modifier(), where, r.Remark)
	return strings.TrimSpace(name)
}

// Data returns the attribute, to be filled in.
func (r Request) Data() []byte { return data(r.MAD) }

func data(m attrs.MAD) []byte {
	switch {
	case m.Class().IsSMP():
		return m.Data()
	case m.BaseVersion() == attrs.VersionSTL:
		return m[stlPerformanceData:]
	}
	return m[ibPerformanceData:]
}

// Reply is how a request ended.
type Reply struct {
	// MAD has the request's base version and class, and its dialect's full
	// size, so any attribute can be read from it. It is nil if Err is not.
	MAD     attrs.MAD
	Err     error
	Elapsed time.Duration // of the try that was answered
}

// Data returns the attribute.
func (r Reply) Data() []byte { return data(r.MAD) }

// Failure returns nil for a reply with a good status.
func (r Reply) Failure() error {
	if r.Err != nil {
		return r.Err
	}
	if r.MAD.Status() != attrs.StatusOK {
		return fmt.Errorf("status %#04x (%v)", uint16(r.MAD.Status()), r.MAD.Status())
	}
	return nil
}

func (c *Client) newSMP(method attrs.Method, id attrs.ID, modifier uint32) attrs.MAD {
	m := attrs.NewSMP(method, id, modifier)
	if c.omniPath {
		m = stl.NewSMP(method, id, modifier)
	}
	m.SetMKey(c.options.MKey)
	return m
}

// Get returns a directed-route Get in the fabric's dialect, with the M_Key.
func (c *Client) Get(route Route, id attrs.ID, modifier uint32) Request {
	m := c.newSMP(attrs.MethodGet, id, modifier).Direct(route...)
	return Request{MAD: c.headerOnly(m), LID: attrs.PermissiveLID}
}

// GetByLID is Get for a LID-routed SMP.
func (c *Client) GetByLID(lid attrs.LID, id attrs.ID, modifier uint32) Request {
	m := c.newSMP(attrs.MethodGet, id, modifier)
	return Request{MAD: c.headerOnly(m), LID: lid}
}

// headerOnly cuts an Omni-Path Get short, as opa-fm does.
func (c *Client) headerOnly(m attrs.MAD) attrs.MAD {
	const shortest = 40 // ib_umad_write wants 36 bytes, and the link whole words of 8
	if c.omniPath {
		return m[:max(m.DataOffset(), shortest)]
	}
	return m
}

// Set returns a directed-route Set with the M_Key.
func (c *Client) Set(route Route, id attrs.ID, modifier uint32, attribute []byte) Request {
	m := c.newSMP(attrs.MethodSet, id, modifier).Direct(route...)
	copy(m.Data(), attribute)
	return Request{MAD: m, LID: attrs.PermissiveLID}
}

// GetPerformance returns a Get for a port's performance agent.
func (c *Client) GetPerformance(lid attrs.LID, id attrs.ID, modifier uint32) Request {
	m := c.newSMP(attrs.MethodGet, id, modifier)
	m.SetClass(attrs.ClassPerformance)
	m.SetMKey(0) // only an SMP has one
	return Request{MAD: m, LID: lid}
}
