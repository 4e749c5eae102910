package umad

import (
	"context"
	"errors"
	"math"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/umadfile"
)

const (
	// probeTID is far from those of traps, which count up from 1.
	probeTID = math.MaxUint32
	// probePatience is ours to keep: the kernel never times a zero-hop SMP out.
	// See local_completions in Linux's mad.c.
	probePatience = 3 * time.Second
	// maxEarly bounds the SMPs that are kept from before the probe came back.
	maxEarly = 1024
)

// allMethods includes the unknown ones, which get an answer too.
var allMethods = [2]uint64{math.MaxUint64, math.MaxUint64}

// becomeAgent registers for both classes of SMPs, and checks that they come up.
func (f *file) becomeAgent(ctx context.Context, device sysfs.Dir) error {
	if f.port == 0 {
		return ErrSwitch
	}
	methods := allMethods
	methods[0] &^= 1 << attrs.MethodTrap // those are for a manager
	for _, class := range []attrs.Class{attrs.ClassSubnRouted, attrs.ClassSubnDirected} {
		if err := f.register(umadfile.Registration{Class: class, ClassVersion: 1, Methods: methods}); err != nil {
			return f.explainRefusal(err, device)
		}
	}
	return f.probe(ctx)
}

func (f *file) explainRefusal(err error, device sysfs.Dir) error {
	if errors.Is(err, unix.EPROTONOSUPPORT) {
		return ErrNoQP0
	}
	if !errors.Is(err, unix.EINVAL) {
		return err
	}
	state, err := device.Port(f.port)
	if err == nil && state.CapMask&attrs.CapIsSM != 0 {
		return ErrManager
	}
	return ErrTaken
}

// probe sends the port's own agent a Get. A driver that passes SMPs up hands it
// straight back. Any other answers it, or consumes it, as for a wrong M_Key.
func (f *file) probe(ctx context.Context) error {
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct()
	get.SetTID(probeTID)
	if err := f.send(&hw.Packet{MAD: get, DLID: attrs.PermissiveLID, Resend: probePatience}); err != nil {
		return err
	}
	deadline := time.Now().Add(probePatience)
	for {
		err := f.readBefore(ctx, deadline)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return ErrAnsweredBelow
		}
		if err != nil {
			return err
		}
		m := f.buffer.mad()
		isProbe := f.buffer.tid() == probeTID && m.IsDirected() && m.HopCount() == 0
		switch {
		case isProbe && m.Method() == attrs.MethodGet && !f.buffer.timedOut():
			return nil
		case isProbe, time.Now().After(deadline):
			return ErrAnsweredBelow
		case len(f.early) < maxEarly:
			f.early = append(f.early, f.buffer)
		}
	}
}

// readBefore waits for a message. One that is there already is never too late.
func (f *file) readBefore(ctx context.Context, deadline time.Time) error {
	const pauseMS = 20 // between two looks at the context
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		late := time.Now().After(deadline)
		err := f.read()
		if !errors.Is(err, unix.EAGAIN) {
			return err
		}
		if late {
			return os.ErrDeadlineExceeded
		}
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(f.fd), Events: unix.POLLIN}}, pauseMS) // read reports any error
	}
}
