package agent_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestLocalPortControlTellsTheManager(t *testing.T) {
	n := newNode(t, mem.Switch(3))
	if err := n.ControlPort(2, hw.Disable); err != nil {
		t.Fatal(err)
	}
	if sent := n.advance(0); len(sent) != 1 || trapNumber(sent[0].MAD) != trapLinkState {
		t.Errorf("sent %v", sent)
	}
	wantBytes(t, n.get(portInfo, 2), bytesAt{atState: "71 32"})
	info := n.get(switchInfo, 0)
	if info[atStateChange]&stateChange == 0 {
		t.Error("a light sweep would miss the change")
	}
	if n.wantReply(success, n.smp(set, switchInfo, 0, info)).Data()[atStateChange]&stateChange != 0 {
		t.Error("the manager could not clear PortStateChange")
	}

	// A link that is down already changes nothing that the manager knows.
	n.reports = nil
	if err := n.ControlPort(2, hw.Poll); err != nil || len(n.raised()) > 0 {
		t.Errorf("enabling it gave %v, and raised %v", err, n.raised())
	}
	wantBytes(t, n.get(portInfo, 2), bytesAt{atState: "71 22"})
}

func TestLocalPortControlRefuses(t *testing.T) {
	n := newNode(t, mem.Switch(3))
	n.dev.failing(errStuck, "Control")
	for _, tt := range []struct {
		port    attrs.PortNum
		command hw.Command
		want    string
	}{
		{port: 0, command: hw.Disable, want: "1 to 3"},
		{port: 4, command: hw.Disable, want: "1 to 3"},
		{port: 1, command: hw.Activate, want: "only a manager"},
		{port: 1, command: hw.Disable, want: errStuck.Error()},
	} {
		err := n.ControlPort(tt.port, tt.command)
		if err == nil || !strings.Contains(err.Error(), tt.want) || len(n.raised()) > 0 {
			t.Errorf("%+v: got %v, and raised %v", tt, err, n.raised())
		}
	}
}

func TestDescribeSendsTrap144FromEachPort(t *testing.T) {
	n := newNode(t, mem.HCA(2))
	for range 2 { // the second changes nothing
		if err := n.Describe(attrs.NewNodeDescription("new")); err != nil {
			t.Fatal(err)
		}
	}
	wantOnly(t, n.get(nodeDescription, 0), "6e6577")
	sent := n.advance(0)
	if len(sent) != 2 || len(n.raised()) != 2 {
		t.Fatalf("raised %v, and sent %v", n.raised(), sent)
	}
	wantBytes(t, sent[1].MAD.Data(), bytesAt{atTrapNumber: "0090 000c", atDetails + 10: "0001"})
}

// deaf is a device that takes no description, and does not say so.
type deaf struct{ *mem.Device }

func (deaf) SetNode(hw.NodeConfig) error { return nil }

func TestDescribeReadsBack(t *testing.T) {
	a := newAgent(t, deaf{activeDevice(mem.HCA(1))}, agent.Options{})
	if err := a.Describe(attrs.NewNodeDescription("new")); !errors.Is(err, hw.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestALocalManagerOnPort0(t *testing.T) {
	n := newNode(t, mem.Switch(2))
	n.wantReply(unsupported, n.smp(get, smInfo, 0, nil))
	if err := n.SetServices(0, attrs.CapIsSM); err != nil || n.Services(1) != attrs.CapIsSM {
		t.Fatalf("got %v and %v", err, n.Services(1))
	}
	wantBytes(t, n.advance(0)[0].MAD.Data(), bytesAt{atTrapNumber: "0090", atDetails + 6: "6460da4e"})
	wantBytes(t, n.get(portInfo, 0), bytesAt{atCapMask: "6460da4e"})
	n.wantPassedUp(arriving(n.smp(set, smInfo, 1, unhex("c0ffee"))))

	if n.SetServices(1, attrs.CapIsSM) == nil || n.SetServices(0, attrs.CapLedInfo) == nil {
		t.Error("an external port or one of the agent's own bits was taken")
	}
	if err := n.SetServices(0, 0); err != nil {
		t.Fatal(err)
	}
	n.wantReply(unsupported, n.smp(get, smInfo, 0, nil))
}

func TestQueryNeedsNoKeyAndShowsNone(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.lock(1, 2, 10)
	reply := n.Query(n.now, 1, attrs.NewSMP(get, portInfo, 0))
	if reply == nil {
		t.Fatal("no reply")
	}
	wantBytes(t, reply.Data(), bytesAt{atMKey: hiddenKey, atLID: "000b"})
	for _, m := range []attrs.MAD{nil, attrs.NewSMP(set, ledInfo, 0), attrs.NewSMP(get, switchInfo, 0), vendorMAD(get, temperature)} {
		if reply := n.Query(n.now, 1, m); reply != nil {
			t.Errorf("got %v", reply)
		}
	}
	if len(n.reports) > 0 {
		t.Errorf("the reports are %v", n.reports)
	}
}

func TestGIDTrapsCanBeTurnedOn(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	for _, on := range []bool{false, true} {
		n.SetGIDTraps(on)
		n.dev.Raise(hw.Event{Kind: hw.GIDAdded, Port: 1})
		if sent := n.advance(0); len(sent) > 0 != on {
			t.Errorf("with GID traps %v, sent %v", on, sent)
		}
	}
}

func TestQueryDoesNotTurnTheClockBack(t *testing.T) {
	n := newNode(t, withCongestion(mem.HCA(1)))
	n.now = 0x100 * 1024 * time.Nanosecond
	n.advance(0)
	wantOnly(t, n.Query(0, 1, n.cc(get, ccTimestamp, 0, nil))[atData:], "00000100")
}
