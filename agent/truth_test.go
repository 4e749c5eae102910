package agent_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// A setCase is one Set, and the node that it is sent to.
type setCase struct {
	name    string
	info    hw.Info
	prepare func(*hw.Port) // changes port 1 and port 2, if it is set
	request func(*node) attrs.MAD
}

// small cuts a switch's tables, so that a snapshot is quick.
func small(info hw.Info) hw.Info {
	info.LinearCap = 192
	info.MulticastCap = 32
	info.PortGroupForwardingCap = min(info.PortGroupForwardingCap, info.LinearCap)
	return info
}

var junk = bytes.Repeat([]byte{0x01, 0x83}, 900)

func ibSet(id attrs.ID, modifier uint32) func(*node) attrs.MAD {
	return func(n *node) attrs.MAD { return n.smp(set, id, modifier, junk) }
}

func ibEdit(id attrs.ID, modifier uint32, changes bytesAt) func(*node) attrs.MAD {
	return func(n *node) attrs.MAD {
		if id == portInfo {
			return n.portEdit(modifier, changes)
		}
		return n.smp(set, id, modifier, patch(n.get(id, modifier), changes))
	}
}

func inState(state attrs.PortState) func(*hw.Port) {
	return func(p *hw.Port) {
		p.State = state
		p.PKeyViolations = 3
		p.QKeyViolations = 4
	}
}

func ibSetCases() []setCase {
	hca := mem.HCA(2)
	sw := small(mem.Switch(3))
	random := sw
	random.LinearCap = 0
	random.RandomCap = 16
	newAccess := func(state string) bytesAt {
		return bytesAt{
			atMKey: "00000000000000aa fec0", atLID: "0040", atLease: "0009", atState: state, atProtect: "c1",
			atMKeyViolations: "0000 0000 0000", atSubnetTimeout: "92",
		}
	}
	return []setCase{
		{name: "new key and Arm", info: hca, prepare: inState(attrs.Init), request: ibEdit(portInfo, 0, newAccess("03"))},
		{name: "new key and Activate", info: hca, prepare: inState(attrs.Armed), request: ibEdit(portInfo, 0, newAccess("04"))},
		{name: "new key and Down", info: hca, request: ibEdit(portInfo, 0, newAccess("01"))},
		{name: "new key and a bad state", info: hca, request: ibEdit(portInfo, 0, newAccess("02"))},
		{name: "new key on a switch", info: sw, request: ibEdit(portInfo, 0, newAccess("00"))},
		{name: "disable the reply's port", info: sw, request: ibEdit(portInfo, 1, bytesAt{atPhysState: "30"})},
		{name: "disable another port", info: sw, request: ibEdit(portInfo, 2, bytesAt{atPhysState: "30"})},
		{name: "SwitchInfo", info: sw, request: ibEdit(switchInfo, 0, bytesAt{6: "0040", 11: "94"})},
		{name: "Notice", info: hca, request: ibSet(notice, 0)},
		{name: "NodeDescription", info: sw, request: ibSet(nodeDescription, 0)},
		{name: "GUIDInfo", info: hca, request: ibSet(guidInfo, 0)},
		{name: "P_Keys", info: hca, request: ibSet(pkeyTable, 1)},
		{name: "SLtoVL", info: hca, request: ibSet(slToVL, 0)},
		{name: "SLtoVL for all ports", info: sw, request: ibSet(slToVL, 0x30000)},
		{name: "VLArbitration", info: sw, request: ibSet(vlArbitration, 0x10002)},
		{name: "linear table", info: sw, request: ibSet(linearTable, 1)},
		{name: "random table", info: random, request: ibSet(randomTable, 0)},
		{name: "multicast table", info: sw, request: ibSet(multicastTable, 0)},
		{name: "LED", info: hca, request: ibEdit(ledInfo, 0, bytesAt{0: "80"})},
		{name: "FEC", info: sw, request: ibSet(portInfoExtended, 2)},
		{name: "FDR10", info: sw, request: ibEdit(mellanoxPortInfo, 2, bytesAt{3: "01"})},
	}
}

func stlSet(id attrs.ID, modifier uint32, data []byte) func(*node) attrs.MAD {
	return func(n *node) attrs.MAD { return stlSMP(set, id, modifier, n.key, data) }
}

func stlEdit(id attrs.ID, modifier uint32, changes bytesAt) func(*node) attrs.MAD {
	return func(n *node) attrs.MAD {
		held := n.wantReply(success, stlSMP(get, id, modifier, n.key, nil)).Data()
		return stlSMP(set, id, modifier, n.key, patch(held, changes))
	}
}

var stlNewAccess = bytesAt{
	stlAtLID: "00000040", stlAtStates: "03", stlAtProtect: "c1", stlAtMKey: "00000000000000aa",
	stlAtPKeyViolations: "0000 0000", stlAtDownReason: "00 00 92",
}

// stlAggregateOfThree sets a LED, then port 0's key, and then a block of routes.
func stlAggregateOfThree(n *node) attrs.MAD {
	data := unhex("0031 0001 01000001 8000000000000000  0015 001f 01000000")
	data = append(data, stlEdit(portInfo, oneUnit, bytesAt{stlAtStates: "00", stlAtMKey: "00000000000000aa"})(n).Data()...)
	data = append(data, unhex("0019 0008 01000001")...)
	data = append(data, junk[:64]...)
	return stlSMP(set, aggregate, 3, n.key, data)
}

func stlSetCases() []setCase {
	hfi := mem.HFI(1)
	sw := small(mem.OPASwitch(3))
	trained := func(p *hw.Port) {
		inState(attrs.Init)(p)
		p.DownReason = 36
		p.NeighborDownReason = 39
	}
	const allPorts, startsConfiguration = 1 << 8, 1 << 9
	return []setCase{
		{name: "new key and Arm", info: hfi, prepare: trained, request: stlEdit(portInfo, oneUnit|startsConfiguration, stlNewAccess)},
		{name: "disable two ports", info: sw, request: stlEdit(portInfo, 2*oneUnit|1, bytesAt{stlAtStates: "30", 248 + stlAtStates: "30"})},
		{name: "Arm two ports", info: sw, prepare: trained, request: stlSet(portStateInfo, 2*oneUnit|startsConfiguration|1, unhex("00000003 00000000 00000003 00000000"))},
		{name: "Aggregate", info: sw, request: stlAggregateOfThree},
		{name: "SwitchInfo", info: sw, request: stlEdit(switchInfo, 0, bytesAt{12: "00000040", 67: "9c"})},
		{name: "P_Keys", info: sw, request: stlSet(pkeyTable, oneUnit|2<<16, junk)},
		{name: "SLtoSC", info: hfi, request: stlSet(slToSC, 0, junk)},
		{name: "SCtoSL", info: hfi, request: stlSet(scToSL, 0, junk)},
		{name: "SCtoSC", info: sw, request: stlSet(scToSC, oneUnit|3<<16|0x0101, junk)},
		{name: "SCtoSC for many", info: sw, request: stlSet(scToSCMultiSet, oneUnit, bytes.Repeat([]byte{0x0e}, 96))},
		{name: "SCtoVLr", info: sw, request: stlSet(scToVLr, oneUnit|allPorts|1, junk)},
		{name: "SCtoVLt", info: sw, prepare: trained, request: stlSet(scToVLt, 2*oneUnit|1, junk)},
		{name: "SCtoVLnt", info: sw, prepare: trained, request: stlSet(scToVLnt, 3*oneUnit|1, junk)},
		{name: "VLArbitration", info: sw, request: stlSet(vlArbitration, 2*oneUnit|1, junk)},
		{name: "buffers", info: sw, request: stlSet(bufferControl, 2*oneUnit|1, junk)},
		{name: "linear table", info: sw, request: stlSet(linearTable, 2*oneUnit|1, junk)},
		{name: "multicast table", info: sw, request: stlSet(multicastTable, 2*oneUnit, junk)},
		{name: "port group forwarding", info: sw, request: stlSet(portGroupForwarding, 2*oneUnit, junk)},
		{name: "port groups", info: sw, request: stlSet(portGroupTable, 2*oneUnit, junk)},
		{name: "LED", info: sw, request: stlSet(ledInfo, 2*oneUnit|1, junk[1:])},
		{name: "switch congestion", info: sw, request: stlSet(stlSwitchCongestion, 0, junk)},
		{name: "port congestion", info: sw, request: stlSet(stlPortCongestion, 2*oneUnit|1, junk[1:])},
		{name: "HFI congestion", info: hfi, request: stlSet(hfiCongestionSetting, 0, junk)},
		{name: "control table", info: hfi, request: stlSet(hfiControlTable, oneUnit, patch(junk, bytesAt{0: "003f"}))},
	}
}

func ccSet(id attrs.ID, data []byte) func(*node) attrs.MAD {
	return func(n *node) attrs.MAD { return n.cc(set, id, 0, data) }
}

func ccSetCases() []setCase {
	hca := withCongestion(mem.HCA(1))
	sw := withCongestion(small(mem.Switch(3)))
	return []setCase{
		{name: "new CC_Key", info: hca, request: ccSet(ccKeyInfo, unhex("00000000000000aa 8000 0009"))},
		{name: "CC trap address", info: hca, request: ccSet(classPortInfo, trapsToManager)},
		{name: "CC Notice", info: hca, request: ccSet(notice, junk)},
		{name: "CA congestion", info: hca, request: ccSet(ccCASetting, junk)},
		{name: "CC table", info: hca, request: ccSet(ccControlTable, patch(junk, bytesAt{0: "003f"}))},
		{name: "CC of a switch", info: sw, request: ccSet(ccSwitchSetting, junk)},
		{name: "CC of its ports", info: sw, request: ccSet(ccPortSetting, junk[1:])},
	}
}

func allSetCases() []setCase { return slices.Concat(ibSetCases(), stlSetCases(), ccSetCases()) }

// start returns a locked node, and the request for it.
func (c *setCase) start(t testing.TB) (*node, attrs.MAD) {
	d := activeDevice(c.info)
	if c.prepare != nil {
		d.UpdatePort(1, c.prepare)
		d.UpdatePort(min(2, c.info.NumPorts), c.prepare)
	}
	n := newNodeWith(t, d, agent.Options{})
	n.dev.lock(c.info.EndPort(1), 2, 0)
	if c.info.Has(hw.CongestionManagement) {
		n.wantReply(success, n.cc(set, ccKeyInfo, 0, unhex(rightKeyBytes+"8000")))
	}
	n.key = rightKey
	return n, c.request(n)
}

// outcome is what a Set comes to on a device that does not fail.
type outcome struct {
	reply    attrs.MAD
	device   string
	lastTrap int
	calls    int // to the device, by the Set and by the Poll after it
}

func (c *setCase) runUnharmed(t *testing.T) outcome {
	n, request := c.start(t)
	var want outcome
	n.dev.fault = func(string) error {
		want.calls++
		return nil
	}
	want.reply = n.exchange(request)
	n.advance(0)
	if want.reply == nil || want.reply.Status() != success && want.reply.Status() != invalidField {
		t.Fatalf("with no fault, the reply is %v", want.reply)
	}
	want.device = snapshot(n.dev.Device)
	want.lastTrap = lastTrap(n)
	return want
}

// A failure is one way for a device to go wrong, from one of its calls on.
type failure struct {
	name         string
	lasts        bool // until the Poll after the reply has run
	writesAnyway bool
}

var failures = []failure{
	{name: "one call fails"},
	{name: "all calls fail", lasts: true},
	{name: "one call fails after its write", writesAnyway: true},
}

// TestWhatIsAnsweredIsWhatHappened fails each device call of each Set in turn.
// Either the reply is the usual one, and all that it says comes true; or it is
// Busy, and the same request, with the same key, then has the usual result.
func TestWhatIsAnsweredIsWhatHappened(t *testing.T) {
	for _, c := range allSetCases() {
		t.Run(c.name, func(t *testing.T) {
			want := c.runUnharmed(t)
			for _, f := range failures {
				for call := 1; call <= want.calls; call++ {
					if problem := c.runFailing(t, f, call, &want); problem != "" {
						t.Errorf("%s, at call %d: %s", f.name, call, problem)
					}
				}
			}
		})
	}
}

// runFailing returns what is wrong, if anything, when the device fails at a call.
func (c *setCase) runFailing(t *testing.T, f failure, failingCall int, want *outcome) string {
	n, request := c.start(t)
	end := c.info.EndPort(1)
	before := n.dev.port(end)
	calls := 0
	n.dev.writesAnyway = f.writesAnyway
	n.dev.fault = func(string) error {
		calls++
		if calls == failingCall || f.lasts && calls > failingCall {
			return errStuck
		}
		return nil
	}
	reply := n.exchange(request)
	n.advance(0)
	n.dev.fault = nil
	n.advance(3 * time.Second)
	switch {
	case reply == nil && request.Class().IsSMP(): // QP 1 cannot answer if it cannot read its P_Keys
		return "no reply"
	case len(n.reported(agent.Failed)) == 0:
		return "the failure was not reported"
	}
	if reply == nil || reply.Status() == busy {
		after := n.dev.port(end)
		if after.MKey != before.MKey || after.MKeyProtect != before.MKeyProtect || after.LID != before.LID {
			return "Busy left a new key or LID in force"
		}
		if n.dev.port(1).State == attrs.Down {
			return "Busy took the manager's link down"
		}
		reply = n.exchange(request)
		n.advance(0)
	}
	return want.compare(n, reply, !f.writesAnyway)
}

func (want *outcome) compare(n *node, reply attrs.MAD, withTraps bool) string {
	switch {
	case !bytes.Equal(reply, want.reply):
		return fmt.Sprintf("the reply is\n%x, want\n%x", []byte(reply), []byte(want.reply))
	case snapshot(n.dev.Device) != want.device:
		return "the device is not as the reply says"
	case n.dev.uncommitted:
		return "a write was answered, but not committed"
	case withTraps && lastTrap(n) != want.lastTrap:
		return fmt.Sprintf("raised %v, which does not end in trap %d", n.raised(), want.lastTrap)
	}
	return ""
}

// lastTrap returns the node's last word on its GIDs, or 0.
func lastTrap(n *node) int {
	raised := n.raised()
	if len(raised) == 0 {
		return 0
	}
	return raised[len(raised)-1]
}

// TestEverySetHasACase keeps the test above whole as attributes are added.
func TestEverySetHasACase(t *testing.T) {
	type key struct {
		version uint8
		class   attrs.Class
		id      attrs.ID
	}
	keyOf := func(m attrs.MAD) key { return key{version: m[0], class: m.Class(), id: m.AttributeID()} }
	covered := map[key]bool{}
	for _, c := range allSetCases() {
		_, request := c.start(t)
		covered[keyOf(request)] = true
	}
	for _, c := range allSetCases() {
		for id := range attrs.ID(0x100) {
			n, request := c.start(t)
			request.SetAttributeID(id)
			if n.exchange(request).Status() != unsupported && !covered[keyOf(request)] {
				t.Fatalf("%+v takes a Set, and has no case", keyOf(request))
			}
		}
	}
}

func TestNoSetAllocates(t *testing.T) {
	for _, c := range allSetCases() {
		n, request := c.start(t)
		a := newAgent(t, n.dev.Device, agent.Options{Watch: func(agent.Report) {}})
		end := c.info.EndPort(1)
		start := n.dev.port(end)
		p := arriving(request)
		ccKey := hw.Table{Kind: hw.CongestionKey, Port: end}
		locked := unhex(rightKeyBytes)
		allocations := testing.AllocsPerRun(10, func() {
			n.dev.UpdatePort(end, func(p *hw.Port) { *p = start })
			if request.Class() == ccClass {
				_ = n.dev.Device.WriteTable(ccKey, 0, locked)
			}
			*p = hw.Packet{MAD: append(p.MAD[:0], request...), SLID: managerLID, DLID: firstLID, Port: 1, PKey: 0xffff, QKey: 0x80010000}
			if !a.Handle(0, p) {
				t.Fatalf("%s: no reply", c.name)
			}
			a.Poll(0, p)
		})
		if allocations != 0 {
			t.Errorf("%s: %v allocations", c.name, allocations)
		}
	}
}

func TestBusyAggregateShowsWhichSegmentsApplied(t *testing.T) {
	c := setCase{info: small(mem.OPASwitch(3)), request: stlAggregateOfThree}
	n, request := c.start(t)
	n.dev.fault = func(call string) error {
		if call == "WriteTable" && n.dev.port(0).MKey != rightKey {
			return errStuck
		}
		return nil
	}
	// The routes fail, which takes the new key back. The LED stays on.
	const led, key, routes = 0, 16, 272
	data := n.wantReply(busy, request).Data()
	wantBytes(t, data, bytesAt{led: "0031 0001 01000001 80", key: "0015 801f 01000000", routes: "0019 8008 01000001 00"})
	if !n.dev.port(1).LED || n.dev.port(0).MKey != rightKey {
		t.Error("the device is not as the segments say")
	}
}

func TestOnlyTheReplysOwnLinkWaits(t *testing.T) {
	const arrival, towardManager, other = 3, 1, 2
	directed := func(m attrs.MAD) attrs.MAD {
		data := bytes.Clone(m.Data())
		m.Direct(1).SetHopPointer(1)
		copy(m.Data(), data)
		return m
	}
	byLID := func(m attrs.MAD) attrs.MAD { return m }
	for _, tt := range []struct {
		route func(attrs.MAD) attrs.MAD
		port  attrs.PortNum
		waits bool
	}{
		{route: byLID, port: towardManager, waits: true},
		{route: byLID, port: arrival, waits: true},
		{route: byLID, port: other},
		{route: directed, port: arrival, waits: true},
		{route: directed, port: towardManager},
	} {
		n := newNode(t, mem.Switch(3))
		n.port = arrival
		request := tt.route(n.portEdit(uint32(tt.port), bytesAt{atPhysState: "30"}))
		wantBytes(t, n.wantReply(success, request).Data(), bytesAt{atPhysState: "32"})
		waited := n.dev.port(tt.port).Phys != attrs.Disabled
		n.advance(0)
		if waited != tt.waits || n.dev.port(tt.port).Phys != attrs.Disabled {
			t.Errorf("port %d: waited is %v, and it is now %v", tt.port, waited, n.dev.port(tt.port).Phys)
		}
	}
}

func TestALaterSetReplacesADropThatIsStillOwed(t *testing.T) {
	n := newNode(t, mem.Switch(3))
	n.wantReply(success, n.portEdit(1, bytesAt{atPhysState: "30"}))
	n.dev.failing(errStuck, "Control")
	n.advance(5 * time.Second)
	if tries := len(n.reported(agent.Failed)); tries != 6 {
		t.Errorf("%d tries in 5 s, want one each second", tries)
	}
	n.dev.fault = nil
	if err := n.ControlPort(1, hw.Poll); err != nil {
		t.Fatal(err)
	}
	n.advance(5 * time.Second)
	if got := n.dev.port(1).Phys; got != attrs.Polling {
		t.Errorf("the port is %v", got)
	}
}
