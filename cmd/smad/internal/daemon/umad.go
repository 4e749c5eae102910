package daemon

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/hw/umad"
)

// umadSection is an adapter whose kernel driver passes SMPs up.
type umadSection struct {
	Device string `toml:"device"`
}

func (s *umadSection) provides() (device, transport bool) { return false, true }

func (s *umadSection) check(c *Config, _ io.Writer) error {
	if strings.Contains(s.Device, "/") {
		return fmt.Errorf("%s: [umad] device is a name in %s, not a path", c.path, sysfs.Class)
	}
	return nil
}

func (s *umadSection) open(_ *Config, b *backEnd) error {
	if info := b.device.Info(); info.Has(hw.OmniPath) {
		return errors.New("[umad] carries only InfiniBand SMPs; use the register mailbox for Omni-Path")
	}
	dir, err := s.find(b.device)
	if err != nil {
		return err
	}
	transport, err := umad.Open(umad.Options{Device: filepath.Base(string(dir))})
	if err != nil {
		return err
	}
	b.transport, b.closers = transport, append(b.closers, transport)
	device, err := dir.Overlay(b.device)
	if err != nil {
		return err
	}
	b.device, b.closers = device, append(b.closers, device)
	return nil
}

// find returns the named RDMA device, or else the one with the chip's GUID.
func (s *umadSection) find(chip hw.Device) (sysfs.Dir, error) {
	if s.Device != "" {
		return sysfs.Dir(filepath.Join(sysfs.Class, s.Device)), nil
	}
	own, err := chip.Node()
	if err != nil {
		return "", err
	}
	dirs, err := sysfs.Devices()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	for _, dir := range dirs {
		if node, err := dir.Node(); err == nil && node.GUID == own.GUID {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no device in %s has the chip's node GUID %v: load its driver, or on a bench use smad exec --node", sysfs.Class, own.GUID)
}
