package agent_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// A vendor's attributes, in the tests' own numbers.
const (
	vendorClass attrs.Class = 0x0b
	ouiClass    attrs.Class = 0x30

	temperature attrs.ID = 0x0050
	fanSpeed    attrs.ID = 0xff10
)

// firmware is the state behind a vendor's attributes.
type firmware struct {
	key      attrs.MKey
	fanSpeed byte
	err      error
}

func (f *firmware) classes() []agent.Class {
	attributes := []agent.Attribute{
		{ID: temperature, Name: "Temperature", Get: f.getTemperature},
		{ID: fanSpeed, Name: "FanSpeed", Size: 4, Get: f.getFan, Set: f.setFan},
	}
	key := func(hw.Device, attrs.PortNum) (attrs.MKey, error) { return f.key, nil }
	return []agent.Class{
		{Class: attrs.ClassSubnRouted, Attributes: attributes[1:]},
		{Class: vendorClass, Version: 1, Key: key, Attributes: attributes},
		{Class: ouiClass, Version: 1, OUI: 0x0a0b0c, Attributes: attributes},
	}
}

func (f *firmware) getTemperature(r *agent.Request) error {
	copy(r.Data, []byte{42, byte(r.Port), byte(r.EndPort), byte(r.Modifier)})
	return f.err
}

func (f *firmware) getFan(r *agent.Request) error {
	r.Data[0] = f.fanSpeed
	return nil
}

func (f *firmware) setFan(r *agent.Request) error {
	if r.Data[0] > 100 {
		return r.Refuse(invalidField, "Percent")
	}
	f.fanSpeed = r.Data[0]
	return nil
}

// generalMAD returns an InfiniBand request for QP 1.
func generalMAD(class attrs.Class, version byte, method attrs.Method, id attrs.ID) attrs.MAD {
	m := make(attrs.MAD, 256)
	copy(m, []byte{1, byte(class), version, byte(method)})
	binary.BigEndian.PutUint16(m[16:], uint16(id))
	return m
}

func vendorMAD(method attrs.Method, id attrs.ID) attrs.MAD {
	return generalMAD(vendorClass, 1, method, id)
}

func newVendorNode(t *testing.T, info hw.Info) (*node, *firmware) {
	f := new(firmware)
	return newNodeWith(t, activeDevice(info), agent.Options{Classes: f.classes()}), f
}

func TestAVendorsClass(t *testing.T) {
	const atVendorData = 32
	n, f := newVendorNode(t, mem.Switch(4))
	n.port = 3
	reply := n.wantReply(success, patch(vendorMAD(get, temperature), bytesAt{23: "07", 100: "ee"}))
	wantOnly(t, reply[atVendorData:], "2a 03 00 07")
	wantOnly(t, n.wantReply(success, patch(vendorMAD(set, fanSpeed), bytesAt{atVendorData: "32 ff"}))[atVendorData:], "32")
	wantOnly(t, n.wantReply(invalidField, patch(vendorMAD(set, fanSpeed), bytesAt{atVendorData: "65"}))[atVendorData:], "32")
	const refusal = "refused Vendor(0x0b) Set(FanSpeed) modifier 0x0: InvalidField Percent"
	if got := n.reports[len(n.reports)-1].String(); got != refusal {
		t.Errorf("the report is %q", got)
	}

	n.wantReply(unsupported, vendorMAD(set, temperature))
	n.wantReply(unsupported, vendorMAD(get, noSuchAttribute))
	n.wantReply(unknownMethod, vendorMAD(noSuchMethod, temperature))
	n.wantReply(badVersion, generalMAD(vendorClass, 2, get, temperature))
	for err, status := range map[error]attrs.Status{hw.ErrInvalid: invalidField, hw.ErrUnsupported: unsupported, errStuck: busy} {
		f.err = err
		wantOnly(t, n.wantReply(status, vendorMAD(get, temperature))[atVendorData:], "")
	}
	if got := n.Classes(); !slices.Equal(got, []attrs.Class{vendorClass, ouiClass}) {
		t.Errorf("the classes are %v", got)
	}
}

func TestAVendorsKeyIsChecked(t *testing.T) {
	n, f := newVendorNode(t, mem.HCA(1))
	f.key = rightKey
	n.wantSilence(patch(vendorMAD(set, fanSpeed), bytesAt{24: wrongKeyBytes + "32"}))
	if f.fanSpeed != 0 || len(n.reported(agent.Dropped)) != 1 {
		t.Errorf("the fan is at %d, and the reports are %v", f.fanSpeed, n.reports)
	}
	n.wantReply(success, patch(vendorMAD(set, fanSpeed), bytesAt{24: rightKeyBytes + "32"}))
}

func TestAnotherVendorsOUIIsForSoftware(t *testing.T) {
	const atOUI, atOUIData = 37, 40
	n, _ := newVendorNode(t, mem.HCA(1))
	request := generalMAD(ouiClass, 1, get, temperature)
	wantBytes(t, n.wantReply(success, patch(request, bytesAt{atOUI: "0a0b0c"})), bytesAt{atOUI: "0a0b0c", atOUIData: "2a"})
	n.wantPassedUp(arriving(patch(request, bytesAt{atOUI: "001405"})))
}

func TestAVendorsSMPHasTheMKeyAndTheRoute(t *testing.T) {
	n, f := newVendorNode(t, mem.Switch(4))
	n.dev.lock(0, 1, 0)
	n.port = 2
	request := n.smp(set, fanSpeed, 0, unhex("32")).Direct(1)
	request.SetHopPointer(1)
	n.wantSilence(request)
	request.SetMKey(rightKey)
	wantBytes(t, n.wantReply(success, request), bytesAt{atMethod: "81 8000 01 01", atData: "32", 193: "02"})
	if f.fanSpeed != 0x32 {
		t.Errorf("the fan is at %d", f.fanSpeed)
	}
}

func TestAVendorsAttributesOnOmniPath(t *testing.T) {
	n, _ := newVendorNode(t, mem.OPASwitch(4))
	if got := n.wantReply(success, stlSMP(set, fanSpeed, 0, 0, unhex("32ffffff"))).Data(); !bytes.Equal(got, unhex("32000000 00000000")) {
		t.Errorf("the reply holds %x", got)
	}
	reply := n.wantReply(success, stlSMP(get, aggregate, 1, 0, unhex("ff10 0001 00000000")))
	wantOnly(t, reply.Data(), "ff10 0001 00000000 32")

	request := patch(vendorMAD(get, temperature), bytesAt{0: "80"})
	n.wantReply(success, request)
	n.wantReply(invalidField, request[:24])
}

func TestAVendorsCounterAttributeNeverSeesAShortMAD(t *testing.T) {
	f := new(firmware)
	classes := []agent.Class{{Class: attrs.ClassPerformance, Attributes: f.classes()[0].Attributes}}
	n := newNode(t, mem.HFI(1))
	n.Agent = newAgent(t, newCountingNode(t, mem.HFI(1)), agent.Options{Classes: classes})
	request := patch(generalMAD(attrs.ClassPerformance, 0x80, get, fanSpeed), bytesAt{0: "80"})
	n.wantReply(success, request)
	n.wantReply(invalidField, request[:24])
	if reply := n.Query(0, 1, request[:24]); reply != nil {
		t.Errorf("the node's own driver got %v", reply)
	}
}

func TestAVendorCanTestAHandlerAlone(t *testing.T) {
	err := new(firmware).setFan(&agent.Request{Data: []byte{101}})
	if err == nil || err.Error() != "InvalidField Percent" {
		t.Errorf("got %v", err)
	}
}

func TestAVendorsKeyIsNeverIgnored(t *testing.T) {
	keyed := new(firmware).classes()[1]
	inCongestion := keyed
	inCongestion.Class = ccClass
	for want, classes := range map[string][]agent.Class{
		"listed twice": {{Class: vendorClass, Version: 1}, keyed},
		"takes no Key": {inCongestion},
	} {
		_, err := agent.New(activeDevice(withCongestion(mem.HCA(1))), agent.Options{Classes: classes})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestBadVendorClassesAreRefused(t *testing.T) {
	getNothing := func(*agent.Request) error { return nil }
	twice := []agent.Attribute{{ID: 1, Get: getNothing}, {ID: 1, Get: getNothing}}
	for want, class := range map[string]agent.Class{
		"no such class":       {},
		"ClassSubnRouted":     {Class: attrs.ClassSubnDirected},
		"OUI":                 {Class: ouiClass},
		"from 24 to 255":      {Class: vendorClass, DataOffset: 256},
		"neither Get nor Set": {Class: vendorClass, Attributes: []agent.Attribute{{ID: 1}}},
		"does not fit":        {Class: vendorClass, Attributes: []agent.Attribute{{ID: 1, Get: getNothing, Size: -1}}},
		"twice":               {Class: vendorClass, Attributes: twice},
	} {
		_, err := agent.New(activeDevice(mem.HCA(1)), agent.Options{Classes: []agent.Class{class}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
