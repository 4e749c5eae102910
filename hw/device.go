// Package hw says what a device and a packet transport must offer to the
// agent. It speaks of ports and tables, never of MADs. Package hwtest checks a
// device against this contract.
package hw

import (
	"errors"

	"github.com/smad/smad/attrs"
)

// A device's method may return these errors, or wrap them, to refuse a request.
// It has then changed nothing, and the agent neither logs nor repeats the call.
var (
	// ErrInvalid is answered with status 0x001C: the hardware cannot take this value.
	ErrInvalid = errors.New("the device cannot take this value")
	// ErrUnsupported is answered with status 0x000C: the hardware cannot do this at all.
	ErrUnsupported = errors.New("the device does not support this")
)

// Device is one adapter, switch or router. It holds all the state that a
// manager can set, so an agent may be restarted on it.
//
// The agent calls it from one goroutine at a time, and only with ports and
// table ranges that Info allows. A write that returns nil is in force: the next
// read shows it. After an error other than ErrInvalid and ErrUnsupported, the
// agent answers Busy and tries again with the next SMP.
//
// A device may also be a [Committer], [Notifier], [EventFailer], [Diagnoser],
// [CommandChecker], [WildcardWriter] or [Counting]. One that wraps another
// needs an Unwrap method: see [As].
type Device interface {
	// Info returns what is fixed for the life of the device.
	Info() Info

	// Node reads the state that is not tied to a port.
	Node() (Node, error)
	// SetNode replaces its writable part.
	SetNode(NodeConfig) error

	// Port reads one port.
	Port(attrs.PortNum) (Port, error)
	// SetPort replaces a port's writable part. It never disturbs the link:
	// widths and speeds count from the next training.
	SetPort(attrs.PortNum, PortConfig) error
	// Control carries out a command, with the effect that [Port.Apply] gives.
	Control(attrs.PortNum, Command) error

	// ReadTable fills dst from a table, starting at a byte offset.
	ReadTable(t Table, offset int, dst []byte) error
	// WriteTable stores src in a table, starting at a byte offset.
	WriteTable(t Table, offset int, src []byte) error

	// NextEvent removes and returns the oldest event. It never blocks.
	NextEvent() (Event, bool)
}

// Node is the state that is not tied to a port.
type Node struct {
	GUID            attrs.GUID
	SystemImageGUID attrs.GUID
	// PortStateChange is latched by a switch when a link comes up or is lost,
	// but not when a Command takes it down.
	PortStateChange bool
	NodeConfig
}

// NodeConfig is the writable part of a Node.
type NodeConfig struct {
	Description attrs.NodeDescription
	LED         bool

	// The rest is for switches.
	LinearTop                      attrs.LID
	MulticastTop                   attrs.LID
	DefaultPort                    attrs.PortNum
	DefaultMulticastPrimaryPort    attrs.PortNum
	DefaultMulticastNotPrimaryPort attrs.PortNum
	LifeTime                       uint8

	// For Omni-Path switches with port groups.
	PortGroupTop    uint8
	AdaptiveRouting uint16 // as in stl.SwitchInfo
}
