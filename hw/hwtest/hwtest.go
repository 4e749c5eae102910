// Package hwtest is the contract suite that every hw.Device and hw.Transport
// must pass.
package hwtest

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/wrapping"
)

// Fixture is a device at power-on and the test's hand on its cables.
type Fixture struct {
	Device hw.Device
	// SetLink gives an external port a working cable, or takes it away. The
	// link may follow a little later. All ports start without one.
	SetLink func(port attrs.PortNum, up bool)
	// Count, if set, makes a hw.Counting device count n more of something. The
	// suite then checks that each counter wraps, sticks or clears as promised.
	Count func(port attrs.PortNum, c hw.Counter, n uint64)
}

// Run checks the contract. It calls open for a fresh device in each subtest.
// The device may refuse a value with hw.ErrInvalid or hw.ErrUnsupported, unless
// a manager cannot do without it; go test -v lists what it refused.
func Run(t *testing.T, open func(*testing.T) Fixture) {
	for _, c := range []struct {
		name  string
		check func(suite)
	}{
		{name: "PowerOn", check: suite.powerOn},
		{name: "NodeConfig", check: suite.nodeConfig},
		{name: "PortConfig", check: suite.portConfig},
		{name: "Tables", check: suite.tables},
		{name: "PortStates", check: suite.portStates},
		{name: "LinkDrops", check: suite.linkDrops},
		{name: "OmniPathLink", check: suite.opaLink},
		{name: "Counters", check: suite.counters},
	} {
		t.Run(c.name, func(t *testing.T) {
			fixture := open(t)
			info := fixture.Device.Info()
			s := suite{T: t, Fixture: fixture, info: &info, random: rand.New(rand.NewPCG(1, 2))}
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
	must(s.T, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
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
	const junk = 0x5a // shows the bytes that the device leaves unwritten
	data := bytes.Repeat([]byte{junk}, size)
	s.must(s.Device.ReadTable(t, offset, data))
	return data
}

// patience is how long hardware may take over anything.
const patience = 10 * time.Second

// eventually waits for something that hardware does in its own time.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for !done() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(time.Millisecond)
	}
}

func (s suite) powerOn() {
	s.must(wrapping.Check(s.Device))
	if s.node().GUID == 0 {
		s.Error("the node GUID is 0")
	}
	for n := range s.info.Ports() {
		s.portPowerOn(n)
		if n == s.info.EndPort(n) {
			s.endPortPowerOn(n)
		}
		if s.info.Has(hw.OmniPath) {
			s.opaPowerOn(n)
		}
	}
	linear := hw.Table{Kind: hw.Linear}
	size := s.info.TableSize(linear)
	if size > 0 && bytes.Count(s.read(linear, 0, size), []byte{byte(attrs.NoRoute)}) != size {
		s.Error("the linear forwarding table starts with routes")
	}
}

func (s suite) portPowerOn(n attrs.PortNum) {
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
}

func (s suite) endPortPowerOn(n attrs.PortNum) {
	p := s.port(n)
	if p.GUID == 0 || p.MKey != 0 {
		s.Errorf("end port %d has GUID %v and M_Key %v", n, p.GUID, p.MKey)
	}
	want := []byte{0xff, 0xff}
	if s.info.Has(hw.OmniPath) {
		want = []byte{0x80, 0x01, 0x7f, 0xff}
	}
	keys := s.read(hw.Table{Kind: hw.PKeys, Port: n}, 0, len(want))
	if !bytes.Equal(keys, want) {
		s.Errorf("end port %d starts with P_Keys %x, want %x", n, keys, want)
	}
}
