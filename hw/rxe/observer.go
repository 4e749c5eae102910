package rxe

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cilium/ebpf"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/closers"
)

const (
	// pollInterval is how soon a change is seen that the kernel has no event for:
	// a description, a violation, a device that goes or returns.
	pollInterval = time.Second
	// quietInterval replaces it for the port's attributes while the netdev's
	// speed is unknown. Each query of the port then puts a warning in the kernel's
	// log; see ib_get_eth_speed in Linux.
	quietInterval = 10 * time.Minute

	filterName = "smad-rxe"
)

// view is the device as the kernel showed it at one time. One that is gone
// keeps its identity, and has no netdev, link or GIDs.
type view struct {
	node    sysfs.Node
	vendor  vendor
	port    portAttributes
	queried time.Time // when port was read
	gids    []attrs.GID
	link    netdev.Link
}

// gone returns what remains of v without its device.
func (v *view) gone() *view {
	return &view{
		node:   v.node,
		vendor: v.vendor,
		port:   portAttributes{mtu: v.port.mtu, width: v.port.width, speed: v.port.speed},
	}
}

// observer follows the kernel from a goroutine of its own, so that reading a
// thousand GID files keeps no SMP waiting.
type observer struct {
	config  Config
	program *ebpf.Program
	latest  atomic.Pointer[view]
	watcher *netdev.Watcher
	stop    chan struct{}
	stopped chan error

	// Reasons to look again.
	look        wake.Signal
	gidsChanged atomic.Bool
	portChanged atomic.Bool
	violation   atomic.Bool

	// While the device is there:
	verbs  *uverbs
	index  int // of the netdev that has the program
	opened closers.List
}

// observe takes the first view, and calls ready after each later one.
func observe(c Config, program *ebpf.Program, ready func()) (*observer, error) {
	o := &observer{
		config:  c,
		program: program,
		look:    wake.NewSignal(),
		stop:    make(chan struct{}),
		stopped: make(chan error),
	}
	o.latest.Store(&view{})
	var err error
	o.watcher, err = netdev.Watch(o.look.Notify)
	if err != nil {
		return nil, err
	}
	if err := o.refresh(); err != nil {
		return nil, errors.Join(err, o.watcher.Close())
	}
	go o.run(ready)
	return o, nil
}

func (o *observer) Close() error {
	close(o.stop)
	return errors.Join(<-o.stopped, o.watcher.Close())
}

// noteViolation has the violation counts read. Any goroutine may call it.
func (o *observer) noteViolation() {
	o.violation.Store(true)
	o.look.Notify()
}

// noteEvent takes an event of the verbs device.
func (o *observer) noteEvent(eventType uint32) {
	if eventType == eventGIDChange {
		o.gidsChanged.Store(true)
	} else {
		o.portChanged.Store(true)
	}
	o.look.Notify()
}

func (o *observer) run(ready func()) {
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
		err := o.refresh()
		isThere := o.verbs != nil
		if wasThere && !isThere {
			o.config.Log.Warn("the RDMA device is gone; waiting for it", "device", o.config.Device, "err", err)
		}
		if isThere && !wasThere {
			o.config.Log.Info("the RDMA device is back", "device", o.config.Device)
		}
		ready()
	}
}

// refresh publishes a new view. After an error the device counts as gone, unless
// it was there and we merely had no descriptor to look with.
func (o *observer) refresh() error {
	last := o.latest.Load()
	wasThere := o.verbs != nil
	next := *last
	err := o.read(&next)
	switch {
	case err == nil:
		o.latest.Store(&next)
		return nil
	case wasThere && (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)):
		o.gidsChanged.Store(true)
		o.portChanged.Store(true)
		return err
	}
	err = errors.Join(err, o.release())
	o.latest.Store(last.gone())
	return err
}

// read updates a copy of the last view.
func (o *observer) read(v *view) error {
	if o.verbs != nil && o.verbs.removed() {
		return errMissing
	}
	parent, err := findParent(o.config.Device)
	if err != nil {
		return err
	}
	link, err := netdev.Find(parent)
	if err != nil {
		return err
	}
	if link != v.link {
		v.link = link
		o.portChanged.Store(true)
	}
	if o.verbs == nil {
		err = o.attach(parent, v)
	} else {
		err = o.keepFilter(parent)
	}
	if err != nil {
		return err
	}
	if err := o.readSysfs(v); err != nil {
		return err
	}
	if !o.portQueryIsDue(parent, time.Since(v.queried)) {
		return nil
	}
	v.queried = time.Now()
	v.port, err = o.verbs.queryPort()
	return err
}

// readSysfs reads only files that make the kernel query no port.
func (o *observer) readSysfs(v *view) error {
	dir := sysfs.Dir(filepath.Join(sysfs.Class, o.config.Device))
	var err error
	v.node, err = dir.Node()
	if err != nil || !o.gidsChanged.Swap(false) {
		return err
	}
	v.gids, err = dir.GIDs(port)
	return err
}

// portQueryIsDue asks the kernel about a port of unknown speed only for a reason.
// Bad keys are one that others control, so they count once in a pollInterval.
func (o *observer) portQueryIsDue(parent string, sinceLast time.Duration) bool {
	if o.portChanged.Swap(false) || speedIsKnown(parent) || sinceLast >= quietInterval {
		return true
	}
	return sinceLast >= pollInterval && o.violation.Swap(false)
}

func speedIsKnown(netdevName string) bool {
	text, err := os.ReadFile(filepath.Join("/sys/class/net", netdevName, "speed"))
	if err != nil {
		return false // the netdev is down, or its driver has no such setting
	}
	megabits, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return err == nil && megabits >= 0
}

func (o *observer) attach(parent string, v *view) error {
	if err := o.opened.Keep(netdev.Claim(parent)); err != nil {
		return err
	}
	verbs, err := openUverbs(o.config.Device)
	if err != nil {
		return err
	}
	o.opened.Add(verbs)
	o.verbs = verbs
	o.gidsChanged.Store(true)
	go verbs.listen(o.noteEvent)
	v.vendor, err = verbs.queryDevice()
	if err != nil {
		return err
	}
	o.index = v.link.Index
	return tc.RXE.Attach(o.index, o.program, filterName)
}

// keepFilter puts the program back if somebody has removed it.
func (o *observer) keepFilter(parent string) error {
	held, err := tc.RXE.Holds(o.index, filterName)
	if err != nil || held {
		return err
	}
	o.config.Log.Warn("the tc filter was removed; putting it back", "netdev", parent)
	return tc.RXE.Attach(o.index, o.program, filterName)
}

func (o *observer) release() error {
	var err error
	if o.index != 0 {
		err = tc.RXE.Detach(o.index)
	}
	o.verbs = nil
	o.index = 0
	return errors.Join(err, o.opened.Close())
}

var errMissing = errors.New("it does not exist; `modprobe rdma_rxe` and `rdma link add NAME type rxe netdev NETDEV` make one")

// findParent returns the name of a device's netdev.
func findParent(device string) (string, error) {
	dir := filepath.Join(sysfs.Class, device)
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) != sysfs.Class {
		return "", errMissing
	}
	name, err := sysfs.Dir(dir).Parent()
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("it is not soft-RoCE; `rdma link add NAME type rxe netdev NETDEV` makes one that is")
	}
	return name, err
}
