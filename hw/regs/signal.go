package regs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/regs/internal/window"
	"github.com/smad/smad/internal/closers"
)

const (
	defaultPoll = time.Millisecond
	// retryInterval is the time between looks at a chip that is lost.
	retryInterval = 250 * time.Millisecond
	// uioCountSize is the only length in which a UIO device is read and written.
	uioCountSize = 4
	pipeReadSize = 4096
)

// signal wakes the agent when the chip interrupts, or when it is time to poll.
type signal struct {
	ready        wake.Signal
	fired        atomic.Bool // since the interrupt was last served
	hasInterrupt bool

	done   chan struct{}
	later  *time.Timer
	opened closers.List

	doorbell *window.Line // with a simulated chip
	uio      *os.File
	pci      *pciFunction // may be nil
	// refusesUnmask says that the UIO driver takes no write.
	refusesUnmask bool
}

func newSignal(o Options, pci *pciFunction) (*signal, error) {
	s := &signal{ready: wake.NewSignal(), done: make(chan struct{}), pci: pci}
	s.later = time.AfterFunc(0, s.ready.Notify)
	if o.Interrupt != "" {
		if err := s.openInterrupt(&o); err != nil {
			s.Close()
			return nil, fmt.Errorf("interrupt: %w", err)
		}
		s.hasInterrupt = true
	}
	if bus, ok := o.Bus.(hw.Notifier); ok {
		go s.forward(bus.Ready())
		s.hasInterrupt = true
	}
	if o.Poll > 0 {
		go s.poll(o.Poll)
	} else if !s.hasInterrupt {
		go s.poll(defaultPoll)
	}
	return s, nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().Type() == fs.ModeNamedPipe
}

func (s *signal) openInterrupt(o *Options) error {
	if _, err := os.Stat(o.Interrupt); err != nil {
		return err
	}
	// Unmasking writes to the file, so it had better be what it is said to be.
	isUIO := window.UIOFolder(o.Interrupt) != ""
	if !isUIO && !isPipe(o.Interrupt) {
		return fmt.Errorf("%s is neither a UIO device nor a named pipe", o.Interrupt)
	}
	file, err := o.openDevice(o.Interrupt)
	if s.opened.Keep(file, err) != nil {
		return err
	}
	if isUIO {
		s.uio = file
		go s.listen(file, uioCountSize, o.Log)
		return nil
	}
	s.doorbell, err = window.OpenLine(o.Interrupt + window.DoorbellSuffix)
	if s.opened.Keep(s.doorbell, err) != nil {
		return err
	}
	go s.listen(file, pipeReadSize, o.Log)
	return nil
}

func (s *signal) isSimulated() bool { return s.doorbell != nil }

// fire is what an interrupt does.
func (s *signal) fire() {
	s.fired.Store(true)
	s.ready.Notify()
}

func (s *signal) listen(interrupt *os.File, readSize int, log *slog.Logger) {
	buffer := make([]byte, readSize)
	for {
		_, err := interrupt.Read(buffer)
		if errors.Is(err, os.ErrClosed) {
			return
		}
		if err != nil {
			log.Error("the interrupt is lost, so the chip is polled from now on", "err", err)
			s.poll(defaultPoll)
			return
		}
		s.fire()
	}
}

func (s *signal) forward(interrupts <-chan struct{}) {
	for {
		select {
		case _, isOpen := <-interrupts:
			if !isOpen {
				s.poll(defaultPoll)
				return
			}
			s.fire()
		case <-s.done:
			return
		}
	}
}

func (s *signal) poll(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.ready.Notify()
		case <-s.done:
			return
		}
	}
}

func (s *signal) retry() { s.later.Reset(retryInterval) }

// ringDoorbell tells a simulated chip that a register was written.
func (s *signal) ringDoorbell() {
	if s.doorbell != nil {
		s.doorbell.Ring()
	}
}

// unmask undoes what a UIO driver does to silence an interrupt. Most take a 1
// written to the device. uio_pci_generic does not, and leaves it to us.
func (s *signal) unmask() error {
	if s.uio == nil {
		return nil
	}
	if !s.refusesUnmask {
		var one [uioCountSize]byte
		binary.NativeEndian.PutUint32(one[:], 1)
		_, err := s.uio.Write(one[:])
		if !errors.Is(err, unix.ENOSYS) {
			return err
		}
		s.refusesUnmask = true
	}
	if s.pci == nil {
		return nil // the driver masks nothing
	}
	return s.pci.changeCommand(pciInterruptDisable, 0)
}

func (s *signal) Close() error {
	close(s.done)
	s.later.Stop()
	return s.opened.Close()
}
