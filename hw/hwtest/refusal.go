package hwtest

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// A device may refuse a value that its hardware cannot hold, if it then changes
// nothing. The suite logs each refusal, and goes on with what the device takes.

func isRefusal(err error) bool {
	return errors.Is(err, hw.ErrInvalid) || errors.Is(err, hw.ErrUnsupported)
}

// essentialSettings are those of which a manager may choose any value, and cannot do without.
var essentialSettings = []string{"MKey", "Prefix", "LID", "SMLID", "LinearTop"}

// settings is the writable part of a node or of a port.
type settings[Config comparable] struct {
	suite
	get func() Config
	set func(Config) error
}

func (s suite) nodeSettings() settings[hw.NodeConfig] {
	return settings[hw.NodeConfig]{
		suite: s,
		get:   func() hw.NodeConfig { return s.node().NodeConfig },
		set:   s.Device.SetNode,
	}
}

func (s suite) portSettings(n attrs.PortNum) settings[hw.PortConfig] {
	return settings[hw.PortConfig]{
		suite: s,
		get:   func() hw.PortConfig { return s.port(n).PortConfig },
		set:   func(c hw.PortConfig) error { return s.Device.SetPort(n, c) },
	}
}

// store writes as much of wanted as the device takes, and returns what it must now hold.
func (s settings[Config]) store(wanted Config) Config {
	s.Helper()
	held := s.get()
	if s.try(wanted) {
		return wanted
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Config]()) {
		if field.Anonymous {
			continue // its own fields follow
		}
		value := reflect.ValueOf(wanted).FieldByIndex(field.Index)
		next := held
		reflect.ValueOf(&next).Elem().FieldByIndex(field.Index).Set(value)
		switch {
		case s.try(next):
			held = next
		case slices.Contains(essentialSettings, field.Name):
			s.Fatalf("the device refuses %s %v, which a manager needs", field.Name, value)
		default:
			s.Logf("the device refuses %s %v", field.Name, value)
		}
	}
	return held
}

// try reports whether the device takes the settings.
func (s settings[Config]) try(wanted Config) bool {
	s.Helper()
	before := s.get()
	err := s.set(wanted)
	if !isRefusal(err) {
		s.must(err)
		return true
	}
	if after := s.get(); after != before {
		s.Fatalf("the device refused a write (%v), but it changed\n%+v to\n%+v", err, before, after)
	}
	return false
}

// storeEntries writes random entries at a place, by a call that may write other
// places too. If the device refuses them, it must take small ones. It returns those it took.
func (s suite) storeEntries(at block, size int, write func([]byte) error) []byte {
	s.Helper()
	before := s.read(at.table, at.offset, size)
	data := s.randomEntries(at.table, size)
	err := write(data)
	if !isRefusal(err) {
		s.must(err)
		return data
	}
	s.Logf("the device refuses random entries in %+v: %v", at.table, err)
	if !bytes.Equal(s.read(at.table, at.offset, size), before) {
		s.Fatalf("the device refused a write to %+v, but changed it", at.table)
	}
	for i := range data {
		data[i] &= 1
	}
	s.must(write(data))
	return data
}

// lacks reports whether the device says that port n has no such command.
func (s suite) lacks(n attrs.PortNum, c hw.Command) bool {
	checker, ok := hw.As[hw.CommandChecker](s.Device)
	return ok && isRefusal(checker.CheckCommand(n, c))
}

// linkDrops checks that the device says beforehand which of these commands it
// refuses. The agent may have to answer OK before it gives one.
func (s suite) linkDrops() {
	n := s.info.NumPorts
	commands := map[hw.Command]string{hw.Sleep: "Sleep", hw.Disable: "Disable", hw.Poll: "Poll"}
	if s.info.Has(hw.OmniPath) {
		delete(commands, hw.Sleep)
	}
	for _, c := range slices.Sorted(maps.Keys(commands)) {
		lacks := s.lacks(n, c)
		err := s.Device.Control(n, c)
		if isRefusal(err) != lacks {
			s.Errorf("hw.CommandChecker must refuse %s if Control does, and only then; Control returns %v", commands[c], err)
		}
	}
}
