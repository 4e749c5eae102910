package rxe

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/cilium/ebpf"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/closers"
)

// pollInterval is how soon a change is seen that the kernel has no event for:
// a description, a violation, a device that goes or returns.
const pollInterval = time.Second

// view is the device as the kernel showed it at one time. One that is gone
// keeps its identity, and has no netdev, link or GIDs.
type view struct {
	at     time.Time
	node   sysfs.Node
	vendor vendor
	port   sysfs.Port
	portAttributes
	gids []attrs.GID
	link netdev.Link
}

// observer follows the kernel from a goroutine of its own, so that reading a
// thousand GID files keeps no SMP waiting.
type observer struct {
	config  Config
	program *ebpf.Program
	latest  atomic.Pointer[view]
	look    wake.Bell
	newGIDs atomic.Bool
	watch   io.Closer
	stop    chan struct{}
	stopped chan error

	// While the device is there:
	verbs  *uverbs
	index  int // of the netdev that has the program
	opened closers.List
}

// observe takes the first view, and rings the bell after each later one.
func observe(c Config, program *ebpf.Program, bell wake.Bell) (o *observer, err error) {
	o = &observer{config: c, program: program, look: wake.NewBell(), stop: make(chan struct{}), stopped: make(chan error)}
	o.latest.Store(&view{})
	if o.watch, err = netdev.Watch(o.look.Ring); err != nil {
		return nil, err
	}
	if err := o.refresh(); err != nil {
		return nil, errors.Join(err, o.watch.Close())
	}
	go o.run(bell)
	return o, nil
}

func (o *observer) Close() error {
	close(o.stop)
	return errors.Join(<-o.stopped, o.watch.Close())
}

func (o *observer) run(bell wake.Bell) {
	ticks := time.Tick(pollInterval)
	for {
		select {
		case <-o.stop:
			o.stopped <- o.release()
			return
		case <-o.look:
		case <-ticks:
		}
		wasThere := o.verbs != nil
		switch err := o.refresh(); {
		case err != nil && wasThere:
			o.config.Log.Warn("the RDMA device is gone; waiting for it", "device", o.config.Device, "err", err)
		case err == nil && !wasThere:
			o.config.Log.Info("the RDMA device is back", "device", o.config.Device)
		}
		bell.Ring()
	}
}

// refresh publishes a new view. After any error the device counts as gone.
func (o *observer) refresh() error {
	last := o.latest.Load()
	v := *last
	err := o.read(&v)
	if err != nil {
		v = view{node: last.node, vendor: last.vendor, portAttributes: portAttributes{mtu: last.mtu, width: last.width, speed: last.speed}}
		err = errors.Join(err, o.release())
	}
	o.latest.Store(&v)
	return err
}

func (o *observer) read(v *view) error {
	if o.verbs != nil && o.verbs.removed() {
		return errMissing
	}
	parent, err := findParent(o.config.Device)
	if err != nil {
		return err
	}
	if v.link, err = netdev.Find(parent); err != nil {
		return err
	}
	if o.verbs == nil {
		if err := o.attach(parent, v); err != nil {
			return err
		}
	}
	dir := sysfs.Dir(filepath.Join(sysfs.Class, o.config.Device))
	if o.newGIDs.Swap(false) {
		if v.gids, err = dir.GIDs(port); err != nil {
			return err
		}
	}
	if v.node, err = dir.Node(); err != nil {
		return err
	}
	if v.port, err = dir.Port(port); err != nil {
		return err
	}
	v.at = time.Now()
	v.portAttributes, err = o.verbs.queryPort()
	return err
}

func (o *observer) attach(parent string, v *view) (err error) {
	if err := o.opened.Keep(netdev.Claim(parent)); err != nil {
		return err
	}
	if o.verbs, err = openUverbs(o.config.Device); o.opened.Keep(o.verbs, err) != nil {
		return err
	}
	o.newGIDs.Store(true)
	go o.verbs.listen(func(kind uint32) {
		if kind == eventGIDChange {
			o.newGIDs.Store(true)
		}
		o.look.Ring()
	})
	if v.vendor, err = o.verbs.queryDevice(); err != nil {
		return err
	}
	o.index = v.link.Index
	return tc.RXE.Attach(o.index, o.program, "smad-rxe")
}

func (o *observer) release() (err error) {
	if o.index != 0 {
		err = tc.RXE.Detach(o.index)
	}
	o.verbs, o.index = nil, 0
	return errors.Join(err, o.opened.Close())
}

var errMissing = errors.New("it does not exist; `modprobe rdma_rxe` and `rdma link add NAME type rxe netdev NETDEV` make one")

// findParent returns the name of a device's netdev.
func findParent(device string) (string, error) {
	dir := filepath.Join(sysfs.Class, device)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) != sysfs.Class {
		return "", errMissing
	}
	name, err := sysfs.Dir(dir).Parent()
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("it is not soft-RoCE; `rdma link add NAME type rxe netdev NETDEV` makes one that is")
	}
	return name, err
}
