package testbench_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// Attributes of the classes on QP 1.
const (
	portCounters   attrs.ID = 0x12
	portXmitDataSL attrs.ID = 0x36
	portRcvDataSL  attrs.ID = 0x37
	portVLOpPkts   attrs.ID = 0x19
	congestionInfo attrs.ID = 0x11
	generalInfo    attrs.ID = 0x17
)

const classMellanox attrs.Class = 0x0a

// perfData is where an attribute of class 0x04 starts.
const perfData = 64

func generalGet(class attrs.Class, id attrs.ID) attrs.MAD {
	m := attrs.NewSMP(attrs.MethodGet, id, 0)
	m.SetClass(class)
	if class == attrs.ClassCongestion {
		m.SetClassVersion(2)
	}
	return m
}

func counterGet(id attrs.ID, port attrs.PortNum) attrs.MAD {
	m := generalGet(attrs.ClassPerformance, id)
	m[perfData+1] = byte(port)
	return m
}

// requestsByClass has one Get of each class that a node answers, under the class's number.
var requestsByClass = map[attrs.Class]attrs.MAD{
	attrs.ClassSubnRouted:  attrs.NewSMP(attrs.MethodGet, attrs.IDSwitchInfo, 0),
	attrs.ClassPerformance: counterGet(portCounters, 1),
	attrs.ClassCongestion:  generalGet(attrs.ClassCongestion, congestionInfo),
	classMellanox:          generalGet(classMellanox, generalInfo),
}

func TestFaultsReachEveryClassOrTheNamedOne(t *testing.T) {
	for _, fault := range []string{"Mute S on %s", "Delay S 1s %s", "Error S 100 %s"} {
		r := newActiveRig(t, testbench.Options{})
		r.run(fmt.Sprintf(fault, ""))
		for _, request := range requestsByClass {
			r.wantNoReply(lidOfS, request)
		}
		for named := range requestsByClass {
			r := newActiveRig(t, testbench.Options{})
			r.run(fmt.Sprintf(fault, fmt.Sprintf("class=%d", named)))
			for class, request := range requestsByClass {
				if class == named {
					r.wantNoReply(lidOfS, request)
				} else {
					r.wantStatus(attrs.StatusOK, lidOfS, request)
				}
			}
		}
	}
}

func TestDelayedCounterRequestIsAnswered(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Delay C 1s")
	r.wantNoReply(lidOfC, counterGet(portCounters, 1))
	r.bench.Advance(time.Second)
	if len(r.host.Inbox()) != 1 {
		t.Errorf("%d replies came late", len(r.host.Inbox()))
	}
}

func TestFloodOnQP1LeavesRoomForDelayedSMPs(t *testing.T) {
	const room = 16384
	r := newActiveRig(t, testbench.Options{})
	r.run("Delay S 1s")
	for range room {
		peertest.Must(t, r.host.Send(lidOfS, requestsByClass[attrs.ClassPerformance]))
	}
	if err := r.host.Send(lidOfS, requestsByClass[attrs.ClassPerformance]); err == nil {
		t.Error("there is no limit")
	}
	peertest.Must(t, r.host.Send(lidOfS, requestsByClass[attrs.ClassSubnRouted]))
}

// SwitchInfo and PortCounters have the same number.
func TestStatusKeepsClassesApart(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Status S 0x12 0x1c")
	r.run("Status T 0x12 0x1c class=perf")
	r.wantStatus(attrs.StatusInvalidField, lidOfS, requestsByClass[attrs.ClassSubnRouted])
	r.wantStatus(attrs.StatusOK, lidOfS, requestsByClass[attrs.ClassPerformance])
	r.wantStatus(attrs.StatusOK, lidOfT, requestsByClass[attrs.ClassSubnRouted])
	r.wantStatus(attrs.StatusInvalidField, lidOfT, requestsByClass[attrs.ClassPerformance])
}

func TestCountersFollowTheSLAndTheVL(t *testing.T) {
	const (
		wordsInEmptyPacket = 8
		fromPort2ToPort3   = 2<<8 | 3
		firstCounter       = perfData + 4
	)
	r := newActiveRig(t, testbench.Options{})
	mapping := attrs.NewSMP(attrs.MethodSet, attrs.IDSLtoVLTable, fromPort2ToPort3)
	(*attrs.SLtoVLTable)(mapping.Data()).SetVL(5, 2)
	r.wantStatus(attrs.StatusOK, lidOfS, mapping)
	for range 3 {
		r.run(fmt.Sprintf("Send B %d sl=5", lidOfC))
	}
	sent := r.wantStatus(attrs.StatusOK, lidOfS, counterGet(portXmitDataSL, 3))
	received := r.wantStatus(attrs.StatusOK, lidOfC, counterGet(portRcvDataSL, 1))
	for name, reply := range map[string]attrs.MAD{"S sent": sent, "C received": received} {
		if got := binary.BigEndian.Uint32(reply[firstCounter+5*4:]); got != 3*wordsInEmptyPacket {
			t.Errorf("%s %d words on SL 5", name, got)
		}
	}
	lanes := r.wantStatus(attrs.StatusOK, lidOfT, counterGet(portVLOpPkts, 1))
	if got := binary.BigEndian.Uint16(lanes[firstCounter+2*2:]); got != 3 {
		t.Errorf("T received %d packets on VL 2", got)
	}
}

func TestPowerClearsTheCounters(t *testing.T) {
	const symbolErrors = perfData + 4
	r := newActiveRig(t, testbench.Options{})
	r.run("PerformanceSet A PortCounters.SymbolErrorCounter=9")
	r.run("Power A off")
	r.run("Power A on")
	peertest.Must(t, r.host.BringUp())
	errorCounters := r.wantStatus(attrs.StatusOK, lidOfA, counterGet(portCounters, 1))[symbolErrors:][:20]
	if !bytes.Equal(errorCounters, make([]byte, 20)) {
		t.Errorf("the error counters are %x", []byte(errorCounters))
	}
}

func TestHierarchyInfoHasTheTopologysLabels(t *testing.T) {
	const labelled = `
Hca 1 "A"
[1] "S"[2]
Switch 4 "S"
[2](1/17/2) "A"[1]
`
	const want = "\x02smad\x00\x00\x01" + "\x00\x00\x30\x00" + "\x00\x00\x00\x01\x00\x00\x00\x11\x00\x00\x00\x02\x00"
	r := newRig(t, labelled, testbench.Options{})
	r.run("Power S off")
	r.run("Power S on")
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDHierarchyInfo, 2)
	reply := r.wantStatus(attrs.StatusOK, attrs.PermissiveLID, get.Direct(1))
	if !bytes.HasPrefix(reply.Data(), []byte(want)) {
		t.Errorf("got %x", reply.Data())
	}
	r.wantStatus(attrs.StatusUnsupportedAttribute, attrs.PermissiveLID, get.Direct())
}
