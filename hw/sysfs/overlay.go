package sysfs

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
)

// pollInterval is how often an Overlay looks: sysfs announces no change.
const pollInterval = time.Second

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
	ready     wake.Signal
	closed    chan struct{}
}

type observation struct {
	node  Node
	ports []hostPort // from port 1
}

type hostPort struct {
	guid     attrs.GUID
	services attrs.CapMask
	unread   error // why there has never been a good reading
}

// Overlay lays the directory over the device that it describes.
func (d Dir) Overlay(below hw.Device) (*Overlay, error) {
	o := &Overlay{
		Device: below,
		dir:    d,
		info:   below.Info(),
		ready:  wake.NewSignal(),
		closed: make(chan struct{}),
	}
	o.info.Features &^= hw.SetDescription
	own, err := below.Node()
	if err != nil {
		return nil, err
	}
	o.anonymous = own.GUID == 0
	o.seen, err = o.observe()
	if err != nil {
		return nil, err
	}
	host := o.seen.node
	if host.Type != o.info.Type || (!o.anonymous && own.GUID != host.GUID) {
		return nil, fmt.Errorf("%s is %v %v, but the device is %v %v", d, host.Type, host.GUID, o.info.Type, own.GUID)
	}
	go o.watch()
	return o, nil
}

// observe reads sysfs. A port that the driver cannot report on keeps its last
// good reading, and holds up no other.
func (o *Overlay) observe() (observation, error) {
	node, err := o.dir.Node()
	if err != nil {
		return observation{}, err
	}
	now := observation{node: node}
	for n := range o.info.Ports() {
		port := o.readPort(n)
		if errors.Is(port.unread, fs.ErrNotExist) {
			return observation{}, port.unread
		}
		if port.unread != nil && o.seen.ports != nil {
			port = o.hostPort(n)
		}
		now.ports = append(now.ports, port)
	}
	return now, nil
}

func (o *Overlay) readPort(n attrs.PortNum) hostPort {
	r := o.dir.port(n)
	guid := guidOf(r.gid("gids/0"))
	services := attrs.CapMask(r.number("cap_mask", 32))
	return hostPort{guid: guid, services: services, unread: r.err}
}

// hostPort returns the last reading of port n.
func (o *Overlay) hostPort(n attrs.PortNum) hostPort { return o.seen.ports[n-o.info.FirstPort()] }

func (o *Overlay) watch() {
	var below <-chan struct{}
	if notifier, ok := hw.As[hw.Notifier](o.Device); ok {
		below = notifier.Ready()
	}
	ticks := time.Tick(pollInterval)
	for {
		select {
		case <-o.closed:
			return
		case <-below:
		case <-ticks:
			o.due.Store(true)
		}
		o.ready.Notify()
	}
}

// Close stops the watching. It leaves the device below open.
func (o *Overlay) Close() error {
	close(o.closed)
	return nil
}

// Unwrap returns the device below, for hw.As.
func (o *Overlay) Unwrap() hw.Device { return o.Device }

// Ready implements hw.Notifier.
func (o *Overlay) Ready() <-chan struct{} { return o.ready }

// Commit implements hw.Committer for the device below.
func (o *Overlay) Commit() error {
	if c, ok := hw.As[hw.Committer](o.Device); ok {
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
	n.GUID = host.GUID
	n.SystemImageGUID = host.SystemImageGUID
	n.Description = host.Description
	return n, err
}

// Port implements hw.Device. Every SMP needs it, so it uses the last look at sysfs.
func (o *Overlay) Port(n attrs.PortNum) (hw.Port, error) {
	p, err := o.Device.Port(n)
	if err != nil {
		return p, err
	}
	host := o.hostPort(n)
	p.Services = host.services
	if !o.anonymous {
		return p, nil
	}
	if host.guid == 0 && host.unread != nil {
		return p, host.unread
	}
	p.GUID = host.guid
	return p, nil
}

// NextEvent implements hw.Device.
func (o *Overlay) NextEvent() (hw.Event, bool) {
	if e, ok := o.Device.NextEvent(); ok {
		o.catchUp(e)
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

// catchUp takes an event of the device below. If it is about what the host
// decides, the change must show before it is reported, and be reported once.
func (o *Overlay) catchUp(e hw.Event) {
	if e.Kind != hw.DescriptionChanged && e.Kind != hw.SystemImageGUIDChanged && e.Kind != hw.ServicesChanged {
		return
	}
	o.look()
	o.events = slices.DeleteFunc(o.events, func(own hw.Event) bool {
		return own.Kind == e.Kind && (own.Port == 0 || own.Port == e.Port)
	})
}

// look reads sysfs again, and queues an event for each change. If that fails the
// device is going away, which its transport reports.
func (o *Overlay) look() {
	now, err := o.observe()
	if err != nil {
		return
	}
	if now.node.Description != o.seen.node.Description {
		o.events = append(o.events, hw.Event{Kind: hw.DescriptionChanged})
	}
	if now.node.SystemImageGUID != o.seen.node.SystemImageGUID {
		o.events = append(o.events, hw.Event{Kind: hw.SystemImageGUIDChanged})
	}
	for i, port := range now.ports {
		if port.services != o.seen.ports[i].services {
			o.events = append(o.events, hw.Event{Kind: hw.ServicesChanged, Port: o.info.FirstPort() + attrs.PortNum(i)})
		}
	}
	o.seen = now
}
