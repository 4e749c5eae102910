package sysfs

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
)

// pollInterval is how often an Overlay looks: sysfs announces no change.
const pollInterval = time.Second

// Devices returns the directory of every RDMA device.
func Devices() ([]Dir, error) {
	entries, err := os.ReadDir(Class)
	dirs := make([]Dir, len(entries))
	for i, entry := range entries {
		dirs[i] = Dir(Class + "/" + entry.Name())
	}
	return dirs, err
}

// Overlay is an adapter that has a kernel driver. What the host decides comes
// from sysfs: the GUIDs, the description, and the services that its software
// offers. All that a manager can set stays with the device below.
type Overlay struct {
	hw.Device
	dir       Dir
	info      hw.Info
	anonymous bool // the device below knows no GUIDs
	seen      observation
	events    []hw.Event
	due       atomic.Bool // it is time to look again
	ready     wake.Bell
	closed    chan struct{}
}

type observation struct {
	node  Node
	ports []hostPort // from port 1
}

type hostPort struct {
	guid     attrs.GUID
	services attrs.CapMask
}

// Overlay lays the directory over the device that it describes.
func (d Dir) Overlay(below hw.Device) (*Overlay, error) {
	o := &Overlay{Device: below, dir: d, info: below.Info(), ready: wake.NewBell(), closed: make(chan struct{})}
	o.info.Features &^= hw.SetDescription
	own, err := below.Node()
	if err == nil {
		o.seen, err = o.observe()
	}
	switch node := o.seen.node; {
	case err != nil:
		return nil, err
	case node.Type != o.info.Type || own.GUID != 0 && own.GUID != node.GUID:
		return nil, fmt.Errorf("%s is %v %v, but the device is %v %v", d, node.Type, node.GUID, o.info.Type, own.GUID)
	}
	o.anonymous = own.GUID == 0
	go o.watch()
	return o, nil
}

func (o *Overlay) observe() (seen observation, err error) {
	if seen.node, err = o.dir.Node(); err != nil {
		return seen, err
	}
	for n := range o.info.Ports() {
		r := o.dir.port(n)
		gid := r.gid("gids/0")
		seen.ports = append(seen.ports, hostPort{attrs.GUID(binary.BigEndian.Uint64(gid[8:])), attrs.CapMask(r.number("cap_mask", 32))})
		if r.err != nil {
			return seen, r.err
		}
	}
	return seen, nil
}

func (o *Overlay) watch() {
	var below <-chan struct{}
	if n, ok := o.Device.(hw.Notifier); ok {
		below = n.Ready()
	}
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-o.closed:
			return
		case <-below:
		case <-tick:
			o.due.Store(true)
		}
		o.ready.Ring()
	}
}

// Close stops the watching. It leaves the device below open.
func (o *Overlay) Close() error {
	close(o.closed)
	return nil
}

// Ready implements hw.Notifier.
func (o *Overlay) Ready() <-chan struct{} { return o.ready }

// Commit implements hw.Committer for the device below.
func (o *Overlay) Commit() error {
	if c, ok := o.Device.(hw.Committer); ok {
		return c.Commit()
	}
	return nil
}

// Info implements hw.Device.
func (o *Overlay) Info() hw.Info { return o.info }

// Node implements hw.Device.
func (o *Overlay) Node() (hw.Node, error) {
	n, err := o.Device.Node()
	if err != nil {
		return n, err
	}
	host, err := o.dir.Node()
	n.GUID, n.SystemImageGUID, n.Description = host.GUID, host.SystemImageGUID, host.Description
	return n, err
}

// Port implements hw.Device. Every SMP needs it, so it uses the last look at sysfs.
func (o *Overlay) Port(n attrs.PortNum) (hw.Port, error) {
	p, err := o.Device.Port(n)
	if err == nil {
		host := o.seen.ports[n-o.info.FirstPort()]
		if p.Services = host.services; o.anonymous {
			p.GUID = host.guid
		}
	}
	return p, err
}

// NextEvent implements hw.Device.
func (o *Overlay) NextEvent() (hw.Event, bool) {
	if e, ok := o.Device.NextEvent(); ok {
		if e.Kind == hw.DescriptionChanged || e.Kind == hw.SystemImageGUIDChanged || e.Kind == hw.ServicesChanged {
			o.look() // the change must show before it is reported, and be reported once
			o.events = slices.DeleteFunc(o.events, func(own hw.Event) bool { return own.Kind == e.Kind && (own.Port == 0 || own.Port == e.Port) })
		}
		return e, true
	}
	if o.due.Swap(false) {
		o.look()
	}
	if len(o.events) == 0 {
		return hw.Event{}, false
	}
	e := o.events[0]
	o.events = o.events[1:]
	return e, true
}

// look reads sysfs again, and queues an event for each change. If that fails the
// device is going away, which its transport reports.
func (o *Overlay) look() {
	now, err := o.observe()
	if err != nil {
		return
	}
	raise := func(changed bool, kind hw.EventKind, port attrs.PortNum) {
		if changed {
			o.events = append(o.events, hw.Event{Kind: kind, Port: port})
		}
	}
	raise(now.node.Description != o.seen.node.Description, hw.DescriptionChanged, 0)
	raise(now.node.SystemImageGUID != o.seen.node.SystemImageGUID, hw.SystemImageGUIDChanged, 0)
	for i, port := range now.ports {
		raise(port.services != o.seen.ports[i].services, hw.ServicesChanged, o.info.FirstPort()+attrs.PortNum(i))
	}
	o.seen = now
}
