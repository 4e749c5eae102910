package backends

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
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
	if counters, ok := hw.As[hw.Counting](device); ok && dir.AnswersPerformance(1) {
		s.Device = uncounted{Overlay: device, Counting: counters}
	}
	return registerClasses(s, transport)
}

// uncounted leaves a chip's counters to its driver, from which even a read may take them.
type uncounted struct {
	*sysfs.Overlay
	hw.Counting
}

func (uncounted) CounterSet() hw.CounterSet { return hw.CounterSet{} }

// registerClasses asks the kernel for the classes on QP 1 that the agent will answer.
func registerClasses(s *daemon.Setup, transport *umad.Transport) error {
	const performanceVersion, congestionVersion = 1, 2
	var classes []agent.Class
	if counters, ok := hw.As[hw.Counting](s.Device); ok && len(counters.CounterSet().Counters) > 0 {
		classes = append(classes, agent.Class{Class: attrs.ClassPerformance, Version: performanceVersion})
	}
	if info := s.Device.Info(); info.Has(hw.CongestionManagement) {
		classes = append(classes, agent.Class{Class: attrs.ClassCongestion, Version: congestionVersion})
	}
	for _, class := range classes {
		if err := transport.Register(class.Class, class.Version, 0); err != nil {
			return err
		}
	}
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
	dir, err := sysfs.Find(own.GUID)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no device in %s has the chip's node GUID %v: load its driver, or on a bench use smad exec --node", sysfs.Class, own.GUID)
	}
	return dir, err
}
