package backends

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/hw/umad"
)

// umadSection is an adapter whose kernel driver passes SMPs up.
type umadSection struct {
	Device string `toml:"device"`
}

func (c *umadSection) Check(s *daemon.Setup) error {
	if strings.Contains(c.Device, "/") {
		return s.Errorf("[umad] device is a name in %s, not a path", sysfs.Class)
	}
	return nil
}

func (c *umadSection) Open(s *daemon.Setup) error {
	if info := s.Device.Info(); info.Has(hw.OmniPath) {
		return errors.New("[umad] carries only InfiniBand SMPs; use the register mailbox for Omni-Path")
	}
	dir, err := c.find(s.Device)
	if err != nil {
		return err
	}
	transport, err := umad.OpenContext(s.Context, umad.Options{Device: filepath.Base(string(dir))})
	if err != nil {
		return err
	}
	s.OnClose(transport)
	s.Transport = transport
	s.KernelPort = true
	device, err := dir.Overlay(s.Device)
	if err != nil {
		return err
	}
	s.OnClose(device)
	s.Device = device
	return nil
}

// find returns the named RDMA device, or else the one with the chip's GUID.
func (c *umadSection) find(chip hw.Device) (sysfs.Dir, error) {
	if c.Device != "" {
		return sysfs.Dir(filepath.Join(sysfs.Class, c.Device)), nil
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
