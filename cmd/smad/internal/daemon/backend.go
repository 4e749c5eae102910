package daemon

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"slices"
	"strings"

	"github.com/VictoriaMetrics/metrics"

	"github.com/smad/smad/hw"
)

// section is a back end's part of the configuration. To add one, give Config a
// field that points to it.
type section interface {
	// provides says what open sets. One section must provide the device. If
	// none provides a transport, the device's mailbox is used.
	provides() (device, transport bool)
	// check validates the section and the files that it names, and touches no
	// hardware. It may write remarks to notes.
	check(c *Config, notes io.Writer) error
	open(c *Config, b *backEnd) error
}

// backEnd is what the sections put together.
type backEnd struct {
	log       *slog.Logger
	device    hw.Device
	transport hw.Transport
	closers   []io.Closer  // closed last to first
	metrics   *metrics.Set // a section may add its own, which are read from another goroutine
}

// sections returns the sections that the file has, and the names of all.
func (c *Config) sections() (present []section, names []string) {
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if field.Type.Implements(reflect.TypeFor[section]()) {
			names = append(names, "["+field.Tag.Get("toml")+"]")
			if !value.IsNil() {
				present = append(present, value.Interface().(section))
			}
		}
	}
	return present, names
}

// Check validates the configuration and the files that it names, without
// touching the hardware. It writes remarks to notes.
func (c *Config) Check(notes io.Writer) error {
	present, names := c.sections()
	devices, transports := 0, 0
	for _, s := range present {
		if err := s.check(c, notes); err != nil {
			return err
		}
		device, transport := s.provides()
		if device {
			devices++
		}
		if transport {
			transports++
		}
	}
	if devices != 1 || transports > 1 {
		return fmt.Errorf("%s: want one device and at most one transport from the sections %s, but they give %d and %d",
			c.path, strings.Join(names, ", "), devices, transports)
	}
	return nil
}

func (b *backEnd) open(c *Config) (err error) {
	present, _ := c.sections()
	for _, s := range present {
		if err := s.open(c, b); err != nil {
			return err
		}
	}
	if b.transport != nil {
		return nil
	}
	device, ok := b.device.(interface{ Mailbox() (hw.Transport, error) })
	if !ok {
		return errors.New("the device has no mailbox, and no section gives a transport")
	}
	b.transport, err = device.Mailbox()
	return err
}

func (b *backEnd) close() (err error) {
	for _, closer := range slices.Backward(b.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}
