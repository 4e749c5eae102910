// Package hwtest is the contract suite that every hw.Device must pass.
package hwtest

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Fixture is a device at power-on and the test's hand on its cables.
type Fixture struct {
	Device hw.Device
	// SetLink gives an external port a working cable, or takes it away. The
	// link may follow a little later. All ports start without one.
	SetLink func(port attrs.PortNum, up bool)
}

// Run checks the contract. It calls open for a fresh device in each subtest.
func Run(t *testing.T, open func(*testing.T) Fixture) {
	for _, c := range []struct {
		name  string
		check func(suite)
	}{
		{"PowerOn", suite.powerOn},
		{"NodeConfig", suite.nodeConfig},
		{"PortConfig", suite.portConfig},
		{"Tables", suite.tables},
		{"PortStates", suite.portStates},
		{"OmniPathLink", suite.opaLink},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := suite{T: t, Fixture: open(t), random: rand.New(rand.NewPCG(1, 2))}
			info := s.Device.Info()
			s.info = &info
			s.must(info.Validate())
			c.check(s)
		})
	}
}

type suite struct {
	*testing.T
	Fixture
	info   *hw.Info
	random *rand.Rand
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) node() hw.Node {
	s.Helper()
	n, err := s.Device.Node()
	s.must(err)
	return n
}

func (s suite) port(n attrs.PortNum) hw.Port {
	s.Helper()
	p, err := s.Device.Port(n)
	s.must(err)
	return p
}

func (s suite) read(t hw.Table, offset, size int) []byte {
	s.Helper()
	data := bytes.Repeat([]byte{0x5a}, size)
	s.must(s.Device.ReadTable(t, offset, data))
	return data
}

// eventually waits for something that hardware does in its own time.
func (s suite) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (s suite) powerOn() {
	if s.node().GUID == 0 {
		s.Error("the node GUID is 0")
	}
	firstKeys := "\xff\xff"
	if s.info.Has(hw.OmniPath) {
		firstKeys = "\x80\x01\x7f\xff"
		s.opaPowerOn()
	}
	for n := range s.info.Ports() {
		p := s.port(n)
		if p.MTUCap == 0 || p.NeighborMTU == 0 || p.NeighborMTU > p.MTUCap {
			s.Errorf("port %d: NeighborMTU %v with MTUCap %v would be refused when a manager echoes it", n, p.NeighborMTU, p.MTUCap)
		}
		if p.OperationalVLs == 0 || p.OperationalVLs > p.VLCap {
			s.Errorf("port %d: OperationalVLs %v with VLCap %v", n, p.OperationalVLs, p.VLCap)
		}
		if p.WidthEnabled&^p.WidthSupported != 0 || p.SpeedEnabled&^p.SpeedSupported != 0 {
			s.Errorf("port %d enables a width or speed that it does not support", n)
		}
		if n != 0 && p.State != attrs.Down {
			s.Errorf("port %d is %v without a cable", n, p.State)
		}
		if n != s.info.EndPort(n) {
			continue
		}
		if p.GUID == 0 || p.MKey != 0 {
			s.Errorf("end port %d has GUID %v and M_Key %v", n, p.GUID, p.MKey)
		}
		if keys := s.read(hw.Table{Kind: hw.PKeys, Port: n}, 0, len(firstKeys)); string(keys) != firstKeys {
			s.Errorf("end port %d starts with P_Keys %x, want %x", n, keys, firstKeys)
		}
	}
	if size := s.info.TableSize(hw.Table{Kind: hw.Linear}); size > 0 {
		if lft := s.read(hw.Table{Kind: hw.Linear}, 0, size); bytes.Count(lft, []byte{byte(attrs.NoRoute)}) != size {
			s.Error("the linear forwarding table starts with routes")
		}
	}
}
