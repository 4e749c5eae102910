package hw

import "github.com/smad/smad/attrs"

// As returns the outermost of a device or transport, and of those that it
// wraps, that implements the optional interface T. Always look for an optional
// interface with As, since embedding a Device or a Transport hides its other
// methods.
//
// A wrapper shows what it wraps with one of these methods:
//
//	Unwrap() Device
//	Unwrap() Transport
//
// A wrapper that implements an optional interface itself passes the call on.
// Package hwtest fails a wrapper that hides one.
func As[T any](outermost any) (T, bool) {
	layer := outermost
	for {
		found, ok := layer.(T)
		if ok {
			return found, true
		}
		switch wrapper := layer.(type) {
		case interface{ Unwrap() Device }:
			layer = wrapper.Unwrap()
		case interface{ Unwrap() Transport }:
			layer = wrapper.Unwrap()
		default:
			return found, false
		}
	}
}

// Committer is implemented by a device that makes its table writes durable in
// batches. The agent calls Commit after each Set, before it answers.
type Committer interface {
	Commit() error
}

// Notifier is implemented by a device whose events can come at any time, and
// by every transport.
type Notifier interface {
	// Ready returns a channel that receives after something new has become
	// available. One signal may stand for many items, or for none.
	Ready() <-chan struct{}
}

// EventFailer is implemented by a device that can fail to deliver its events.
type EventFailer interface {
	// EventErr is called after NextEvent has returned false. It returns nil if
	// no event waits, and otherwise why none was delivered. The agent reports
	// the error and calls NextEvent again a second later, with no signal on Ready.
	EventErr() error
}

// Diagnoser is implemented by a device that has VendorDiag records.
type Diagnoser interface {
	// VendorDiag copies record index into data. It returns the index of the
	// next record, 0 after the last; ok is false if there is no such record.
	VendorDiag(index uint16, data []byte) (next uint16, ok bool)
}

// CommandChecker is implemented by a device that lacks some commands. The agent
// asks it before it promises a command that must wait until the reply has left.
type CommandChecker interface {
	// CheckCommand returns ErrUnsupported if Control can never carry c out on
	// this port. It changes nothing. A device whose Control refuses Poll, Sleep
	// or Disable needs it, or the manager may be told that a link went down.
	CheckCommand(port attrs.PortNum, c Command) error
}
