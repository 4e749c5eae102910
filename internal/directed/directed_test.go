package directed_test

import (
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/directed"
)

func TestStep(t *testing.T) {
	const none, someLID = attrs.PermissiveLID, 9
	var (
		aSwitch  = directed.Node{IsSwitch: true, NumPorts: 8, Port: 4}
		sender   = directed.Node{NumPorts: 2, Port: 1, Sends: true}
		receiver = directed.Node{NumPorts: 2, Port: 1}
	)
	// Every SMP has the initial path 1,5 and the return path 7,1.
	tests := []struct {
		name        string
		at          directed.Node
		returning   bool
		pointer     uint8
		nextLID     attrs.LID
		wantHop     directed.Hop
		wantPort    attrs.PortNum
		wantPointer uint8
	}{
		{"an adapter starts a route", sender, false, 0, none, directed.ByPort, 1, 1},
		{"but not by another port", directed.Node{NumPorts: 2, Port: 2, Sends: true}, false, 0, none, directed.Discard, 0, 0},
		{"an adapter relays nothing", receiver, false, 0, none, directed.Discard, 0, 0},
		{"a switch relays", aSwitch, false, 1, none, directed.ByPort, 5, 2},
		{"but not to a port it lacks", directed.Node{IsSwitch: true, NumPorts: 4}, false, 1, none, directed.Discard, 0, 1},
		{"the path ends", receiver, false, 2, none, directed.Here, 0, 3},
		{"a switch goes on by LID", aSwitch, false, 2, someLID, directed.ByLID, 0, 3},
		{"an adapter does not", receiver, false, 2, someLID, directed.Discard, 0, 2},
		{"the trailing part ends", receiver, false, 3, someLID, directed.Here, 0, 3},
		{"the pointer is past the path", aSwitch, false, 4, none, directed.Discard, 0, 4},
		{"an adapter replies", sender, true, 3, none, directed.ByPort, 1, 2},
		{"a switch relays the reply", aSwitch, true, 2, none, directed.ByPort, 7, 1},
		{"the reply is home", receiver, true, 1, none, directed.Here, 0, 0},
		{"the reply goes on by LID", aSwitch, true, 1, someLID, directed.ByLID, 0, 0},
		{"its last part ends", receiver, true, 0, someLID, directed.Here, 0, 0},
	}
	for _, test := range tests {
		m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1, 5)
		copy(m.ReturnPath()[1:], []byte{7, 1})
		m.SetHopPointer(test.pointer)
		if test.returning {
			m.Answer(attrs.StatusOK)
			m.SetDrSLID(test.nextLID)
		} else {
			m.SetDrDLID(test.nextLID)
		}
		hop, port := directed.Step(m, test.at)
		if hop != test.wantHop || port != test.wantPort || m.HopPointer() != test.wantPointer {
			t.Errorf("%s: hop %d, port %d, pointer %d", test.name, hop, port, m.HopPointer())
		}
		if directed.NextLID(m) != test.nextLID {
			t.Errorf("%s: the next LID is %d", test.name, directed.NextLID(m))
		}
	}
}

func TestARequestNotesItsArrivalPort(t *testing.T) {
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1, 5)
	m.SetHopPointer(1)
	directed.Step(m, directed.Node{IsSwitch: true, NumPorts: 8, Port: 4})
	if got := m.ReturnPath()[1]; got != 4 {
		t.Errorf("the return path starts with port %d, want 4", got)
	}
}
