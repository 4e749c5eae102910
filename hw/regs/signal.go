package regs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/regs/internal/window"
)

const (
	defaultPoll = time.Millisecond
	// retryInterval is the time between looks at a chip that is lost.
	retryInterval = 250 * time.Millisecond
)

// signal wakes the agent when the chip interrupts, or when it is time to poll.
type signal struct {
	ready wake.Bell
	fired atomic.Bool // since the interrupt was last unmasked
	done  chan struct{}
	later *time.Timer

	interrupt *window.Line
	doorbell  *window.Line // with a simulated chip
	uio       string       // the device's folder in sysfs
	pciConfig *os.File     // with uio_pci_generic
}

func newSignal(o Options) (*signal, error) {
	s := &signal{ready: wake.NewBell(), done: make(chan struct{})}
	s.later = time.AfterFunc(0, s.ready.Ring)
	if o.Interrupt != "" {
		if err := s.openInterrupt(o.Interrupt); err != nil {
			s.close()
			return nil, fmt.Errorf("interrupt: %w", err)
		}
		go s.listen(o.Log)
	} else if o.Poll == 0 {
		o.Poll = defaultPoll
	}
	if o.Poll > 0 {
		go s.poll(o.Poll)
	}
	return s, nil
}

func (s *signal) openInterrupt(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Type() == fs.ModeNamedPipe {
		if s.doorbell, err = window.OpenLine(path + window.DoorbellSuffix); err != nil {
			return err
		}
	} else {
		// Unmasking writes to the file, so it had better be what it is said to be.
		number := uint64(info.Sys().(*syscall.Stat_t).Rdev) //nolint:unconvert // 32 bits on some CPUs
		s.uio = fmt.Sprintf("/sys/dev/char/%d:%d", unix.Major(number), unix.Minor(number))
		if _, err := os.Stat(s.uio + "/event"); err != nil || info.Mode()&fs.ModeCharDevice == 0 {
			return fmt.Errorf("%s is neither a UIO device nor a named pipe", path)
		}
	}
	if s.interrupt, err = window.OpenLine(path); err != nil {
		return err
	}
	return s.unmask()
}

func (s *signal) listen(log *slog.Logger) {
	buffer := make([]byte, 4096)
	if s.uio != "" {
		buffer = buffer[:4] // UIO refuses any other length
	}
	for {
		_, err := s.interrupt.Read(buffer)
		if errors.Is(err, os.ErrClosed) {
			return
		}
		if err != nil {
			log.Error("the interrupt is lost, so the chip is polled from now on", "err", err)
			s.poll(defaultPoll)
			return
		}
		s.fired.Store(true)
		s.ready.Ring()
	}
}

func (s *signal) poll(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.ready.Ring()
		case <-s.done:
			return
		}
	}
}

func (s *signal) retry() { s.later.Reset(retryInterval) }

// ring tells a simulated chip that a register was written.
func (s *signal) ring() {
	if s.doorbell != nil {
		s.doorbell.Ring()
	}
}

// unmask undoes what a UIO driver does to silence an interrupt. Most take a 1
// written to the device. uio_pci_generic does not, and leaves it to us to clear
// Interrupt Disable in the upper byte of the PCI command register.
func (s *signal) unmask() error {
	const command, interruptDisable = 4, 1 << 2
	if s.uio == "" {
		return nil
	}
	var data [4]byte
	if s.pciConfig == nil {
		binary.NativeEndian.PutUint32(data[:], 1)
		_, err := s.interrupt.Write(data[:])
		if !errors.Is(err, unix.ENOSYS) {
			return err
		}
		s.pciConfig, err = os.OpenFile(s.uio+"/device/config", os.O_RDWR, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // not PCI: the driver masks nothing
		}
		if err != nil {
			return err
		}
	}
	if _, err := s.pciConfig.ReadAt(data[:2], command); err != nil {
		return err
	}
	data[1] &^= interruptDisable
	_, err := s.pciConfig.WriteAt(data[:2], command) // qemu 7 misses a write of the upper byte alone
	return err
}

func (s *signal) close() {
	close(s.done)
	s.later.Stop()
	for _, line := range []*window.Line{s.interrupt, s.doorbell} {
		if line != nil {
			line.Close()
		}
	}
	if s.pciConfig != nil {
		s.pciConfig.Close()
	}
}
