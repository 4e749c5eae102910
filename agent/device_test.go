package agent_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// These tests are of what a device may say besides "done".

func TestDeviceErrorIsBusyAndOneLogLine(t *testing.T) {
	var log strings.Builder
	d := &flaky{Device: activeDevice(mem.Switch(4))}
	a := newAgent(t, d, agent.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	d.failing(errStuck, "WriteTable")
	for range 3 {
		p := arriving(attrs.NewSMP(set, linearTable, 0))
		if !a.Handle(time.Second, p) || p.MAD.Status() != busy {
			t.Errorf("got %v", p.MAD)
		}
	}
	if strings.Count(log.String(), errStuck.Error()) != 1 {
		t.Errorf("the log is %q", log.String())
	}
}

func TestADeviceCanRefuse(t *testing.T) {
	for reason, status := range map[error]attrs.Status{hw.ErrInvalid: invalidField, hw.ErrUnsupported: unsupported} {
		n := newNode(t, mem.HCA(1))
		n.dev.failing(fmt.Errorf("entry 1: %w", reason), "WriteTable")
		wantOnly(t, n.wantReply(status, n.smp(set, pkeyTable, 0, unhex("ffff 8001"))).Data(), "ffff")
		n.dev.failing(reason, "ReadTable")
		wantOnly(t, n.wantReply(status, n.smp(get, pkeyTable, 0, junk)).Data(), "")
		if failed := n.reported(agent.Failed); len(failed) > 0 {
			t.Errorf("a refusal was reported as %v", failed)
		}
	}
}

// lacking is a device that has no such command.
type lacking struct {
	*mem.Device
	command hw.Command
}

func (d lacking) CheckCommand(_ attrs.PortNum, c hw.Command) error {
	if c == d.command {
		return hw.ErrUnsupported
	}
	return nil
}

func (d lacking) Control(n attrs.PortNum, c hw.Command) error {
	if err := d.CheckCommand(n, c); err != nil {
		return err
	}
	return d.Device.Control(n, c)
}

func TestALinkDropThatTheDeviceLacksIsRefused(t *testing.T) {
	n := newNode(t, mem.Switch(3))
	n.Agent = newAgent(t, lacking{Device: n.dev.Device, command: hw.Disable}, agent.Options{})
	for _, port := range []uint32{1, 2} { // the reply leaves by port 1
		reply := n.wantReply(invalidField, n.portEdit(port, bytesAt{atPhysState: "30", atVLHighLimit: "07"}))
		wantBytes(t, reply.Data(), bytesAt{atPhysState: "52", atVLHighLimit: "07"})
	}
}

// The manager has been told that the link went down, so it must hear that it did not.
func TestALinkDropThatIsRefusedAfterItsReplyRaisesATrap(t *testing.T) {
	n := newNode(t, mem.Switch(3))
	n.wantReply(success, n.portEdit(1, bytesAt{atPhysState: "30"}))
	n.dev.failing(hw.ErrUnsupported, "Control")
	sent := n.advance(0)
	if len(sent) != 1 || trapNumber(sent[0].MAD) != trapLinkState || len(n.reported(agent.Failed)) != 1 {
		t.Errorf("sent %v, and the reports are %v", sent, n.reports)
	}
	const atPortStateChange = 11
	wantBytes(t, n.get(switchInfo, 0), bytesAt{atPortStateChange: "05"})
	wantBytes(t, n.get(portInfo, 1), bytesAt{atPhysState: "52"})
}

func TestADeviceThatRefusesItsOldSettingsIsStillServed(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.UpdatePort(1, inState(attrs.Init))
	request := n.portEdit(0, bytesAt{atLID: "0040", atState: "03"})
	n.dev.fault = func(call string) error {
		switch {
		case call == "Control":
			return errStuck
		case call == "SetPort" && n.dev.port(1).LID == 0x40:
			return hw.ErrInvalid
		}
		return nil
	}
	n.wantReply(busy, request)
	wantBytes(t, n.get(portInfo, 0), bytesAt{atLID: "0040"})
	if failed := n.reported(agent.Failed); len(failed) != 2 {
		t.Errorf("reported %v, want the command and the refusal", failed)
	}
}

func TestAPortArmsThoughItsViolationsCannotBeCleared(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.UpdatePort(1, inState(attrs.Init))
	n.Agent = newAgent(t, lacking{Device: n.dev.Device, command: hw.ClearPKeyViolations}, agent.Options{})
	reply := n.wantReply(invalidField, n.portEdit(0, bytesAt{atState: "03", atPKeyViolations: "0000 0000"}))
	wantBytes(t, reply.Data(), bytesAt{atState: "73", atPKeyViolations: "0003 0000"})
}

// mute is a device that cannot deliver its events while err is set.
type mute struct {
	*mem.Device
	err error
}

func (d *mute) NextEvent() (hw.Event, bool) {
	if d.err != nil {
		return hw.Event{}, false
	}
	return d.Device.NextEvent()
}

func (d *mute) EventErr() error { return d.err }

// wrapper hides all but the methods of hw.Device, unless it is unwrapped.
type wrapper struct{ hw.Device }

func (w wrapper) Unwrap() hw.Device { return w.Device }

func TestEventsThatCouldNotBeDeliveredAreAskedForAgain(t *testing.T) {
	var log strings.Builder
	n := newNode(t, mem.Switch(2))
	d := &mute{Device: n.dev.Device, err: errStuck}
	n.Agent = newAgent(t, wrapper{d}, agent.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	d.Raise(hw.Event{Kind: hw.LinkChanged, Port: 2})
	n.advance(0)
	d.err = nil
	at, wakes := n.NextWake()
	if !wakes || at != n.now+time.Second || !strings.Contains(log.String(), errStuck.Error()) {
		t.Fatalf("wakes is %v at %v, and the log is %q", wakes, at, log.String())
	}
	if sent := n.advance(time.Second); len(sent) == 0 || trapNumber(sent[0].MAD) != trapLinkState {
		t.Errorf("sent %v", sent)
	}
}

func TestAWrappedDeviceIsCommitted(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.Agent = newAgent(t, wrapper{n.dev}, agent.Options{})
	n.wantReply(success, n.smp(set, pkeyTable, 0, unhex("ffff 8001")))
	if n.dev.uncommitted {
		t.Error("the Set was answered, but not committed")
	}
}

// wholesale is a device that takes a wildcard in one call.
type wholesale struct {
	*mem.Device
	tablesPerCall []int
}

func (d *wholesale) WriteTables(set hw.TableSet, offset int, src []byte) error {
	d.tablesPerCall = append(d.tablesPerCall, len(slices.Collect(set.All())))
	return hw.WriteTables(d.Device, set, offset, src)
}

func TestADeviceCanTakeAWildcardWhole(t *testing.T) {
	ports1And3 := strings.Repeat("00", 31) + "0a"
	for _, tt := range []struct {
		info    hw.Info
		request attrs.MAD
		tables  int
	}{
		{info: mem.Switch(36), request: attrs.NewSMP(set, slToVL, 0x30000), tables: 36 * 36},
		{info: mem.Switch(36), request: attrs.NewSMP(set, slToVL, 0x20005), tables: 36},
		{info: mem.OPASwitch(48), request: stlSMP(set, scToSC, oneUnit|0x30101, 0, junk), tables: 48 * 48},
		{info: mem.OPASwitch(48), request: stlSMP(set, scToSCMultiSet, oneUnit, 0, unhex(strings.Repeat(ports1And3, 3))), tables: 4},
	} {
		d := &wholesale{Device: activeDevice(tt.info)}
		p := arriving(tt.request)
		newAgent(t, d, agent.Options{}).Handle(0, p)
		if p.MAD.Status() != success || !slices.Equal(d.tablesPerCall, []int{tt.tables}) {
			t.Errorf("%v: the calls wrote %v tables, want %d in one", p.MAD, d.tablesPerCall, tt.tables)
		}
	}
}

func TestCapabilitiesFollowTheSupportedSpeeds(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	wantBytes(t, n.get(portInfo, 0), bytesAt{atCapMask2: "0432"})
	n.dev.UpdatePort(1, func(p *hw.Port) { p.SpeedSupported |= attrs.XDR })
	n.dev.Raise(hw.Event{Kind: hw.SpeedEnabledChanged, Port: 1})
	sent := n.advance(0)
	wantBytes(t, n.get(portInfo, 0), bytesAt{atCapMask2: "1c32"})
	wantBytes(t, sent[0].MAD.Data(), bytesAt{atTrapNumber: "0090", atDetails + 10: "0004 1c32"})
}

func TestAFailedReadOnAMixedRouteIsReported(t *testing.T) {
	n := newNode(t, mem.Switch(2))
	m := n.smp(get, nodeInfo, 0, nil).Direct(1)
	m.SetHopPointer(1)
	m.SetDrDLID(7)
	n.dev.failing(errStuck, "Port")
	n.wantSilence(m)
	if len(n.reported(agent.Failed)) != 1 {
		t.Errorf("the reports are %v", n.reports)
	}
}

func TestInjectedStatusComesAfterTheKey(t *testing.T) {
	refuseLED := func(class attrs.Class, id attrs.ID) attrs.Status {
		if class == 0x01 && id == ledInfo {
			return busy
		}
		return success
	}
	n := newNodeWith(t, activeDevice(mem.OPASwitch(2)), agent.Options{Refuse: refuseLED})
	n.dev.lock(0, 1, 0)
	on := unhex("8000000000000000")
	n.wantSilence(stlSMP(set, ledInfo, oneUnit|1, wrongKey, on))
	wantOnly(t, n.wantReply(busy, stlSMP(set, ledInfo, oneUnit|1, rightKey, on)).Data(), "")
	reply := n.wantReply(busy, stlSMP(set, aggregate, 1, rightKey, unhex("0031 0001 01000001 8000000000000000")))
	wantOnly(t, reply.Data(), "0031 8001 01000001")
	if n.dev.port(1).LED {
		t.Error("a refused Set was applied")
	}
}
