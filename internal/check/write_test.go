package check_test

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

func (r rig) wantAsBefore(before map[string]settings) {
	r.t.Helper()
	for name, now := range r.settings() {
		if !reflect.DeepEqual(now.Ports, before[name].Ports) {
			r.t.Fatalf("the ports of %s were\n%+v\nand are\n%+v", name, before[name].Ports, now.Ports)
		}
		if !reflect.DeepEqual(now, before[name]) {
			r.t.Fatalf("%s has changed", name)
		}
	}
	if _, err := os.Stat(r.journal); err == nil {
		r.t.Fatal("the journal is still there")
	}
}

func (r rig) undo(path string) (int, error) {
	connect := func(key attrs.MKey) (*madclient.Client, error) { return r.connect(flaw{}, key) }
	return check.Undo(r.t.Context(), path, connect)
}

// smallTables keeps reading all settings cheap.
var smallTables = testbench.Options{LinearCap: 128, MulticastCap: 64}

func TestReadingSendsNoSet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch := flaw{request: func(m attrs.MAD) bool {
			if m.Method() == attrs.MethodSet {
				t.Errorf("sent %v", m)
			}
			return true
		}}
		wantClean(t, newRig(t, topology, smallTables).up().check(run{flaw: watch}))
	})
}

func TestWritingPutsEverythingBack(t *testing.T) {
	const key = 0x1234
	setUps := map[string]func(rig) attrs.MKey{
		"before any manager": func(rig) attrs.MKey { return 0 },
		"up": func(r rig) attrs.MKey {
			r.up()
			return 0
		},
		"locked": func(r rig) attrs.MKey {
			for _, node := range r.up().Nodes() {
				peertest.Must(r.t, r.Run("MKey "+node+" 0x1234 2 300", nil))
			}
			return key
		},
	}
	for name, setUp := range setUps {
		for _, target := range []string{"0", theSwitch, theAdapter} {
			t.Run(name+" "+target, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := newRig(t, topology, smallTables)
					key := setUp(r)
					before := r.settings()
					wantClean(t, r.check(run{target: target, key: key}))
					r.wantAsBefore(before)
				})
			})
		}
	}
}

// atSet calls do just before the Nth Set leaves, and reports whether it came to that.
func atSet(n int, do func() (passes bool)) (f flaw, reached *bool) {
	reached = new(bool)
	f.request = func(m attrs.MAD) bool {
		if m.Method() == attrs.MethodSet {
			n--
			*reached = n <= 0
		}
		return !*reached || do()
	}
	return f, reached
}

func TestAnInterruptAtAnySetPutsEverythingBack(t *testing.T) {
	for n, reached := 1, true; reached; n++ {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, topology, smallTables).up()
			before := r.settings()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			f, came := atSet(n, func() bool {
				interrupt()
				return true
			})
			_, err := r.try(run{ctx: ctx, flaw: f, target: theSwitch})
			reached = *came
			if err != nil && !errors.Is(err, context.Canceled) {
				t.Fatalf("at Set %d: %v", n, err)
			}
			r.wantAsBefore(before)
		})
	}
}

// A wire that goes dead is to the fabric what a kill is.
func TestAKillAtAnySetCanBeUndone(t *testing.T) {
	undone := 0
	for n, reached := 2, true; reached; n++ {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, topology, smallTables).up()
			before := r.settings()
			f, came := atSet(n, func() bool { return false })
			_, _ = r.try(run{flaw: f, target: theSwitch})
			reached = *came
			if _, err := os.Stat(r.journal); err == nil {
				values, err := r.undo(r.journal)
				if err != nil {
					t.Fatalf("at Set %d: %v", n, err)
				}
				undone += values
			}
			r.wantAsBefore(before)
		})
	}
	if undone == 0 {
		t.Error("no kill left anything to undo")
	}
}

func TestWritingIsRefusedWithoutTheKeyOrOverAnOldJournal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, topology, smallTables).up()
		peertest.Must(t, r.Run("MKey S 0x1234 1", nil))
		before := r.settings()
		_, err := r.try(run{target: theSwitch})
		if err == nil || !strings.Contains(err.Error(), "another M_Key") {
			t.Errorf("got %v", err)
		}
		r.wantAsBefore(before)

		peertest.Must(t, os.WriteFile(r.journal, nil, 0o600))
		_, err = r.try(run{target: theSwitch, key: 0x1234})
		if err == nil || !strings.Contains(err.Error(), "--undo") {
			t.Errorf("got %v", err)
		}
	})
}

// The fixture is from a run that was killed with the switch locked at level 2.
func TestJournalOfVersion1(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v1.undo")
	peertest.Must(t, err)
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, topology, smallTables).up()
		peertest.Must(t, r.Run("MKey S 0x8000000000001234 2 60", nil))
		const cutShort = `{"route":"0,1","node_gu`
		values, err := r.undo(peertest.WriteFile(t, "journal", string(fixture)+cutShort))
		peertest.Must(t, err)
		peertest.Must(t, r.Inspect("S", func(device hw.Device) {
			port, _ := device.Port(0)
			if values != 1 || port.MKey != 0 || port.MKeyProtect != 0 {
				t.Errorf("after %d values the switch is at level %d", values, port.MKeyProtect)
			}
		}))

		peertest.Must(t, r.Run("Guid S 0x77", nil))
		_, err = r.undo(peertest.WriteFile(t, "journal", string(fixture)))
		if err == nil || !strings.Contains(err.Error(), "the node there is") {
			t.Errorf("on another node: %v", err)
		}
	})
}

func FuzzJournal(f *testing.F) {
	fixture, err := os.ReadFile("testdata/v1.undo")
	peertest.Must(f, err)
	f.Add(string(fixture))
	f.Fuzz(func(t *testing.T, text string) {
		synctest.Test(t, func(t *testing.T) {
			path := peertest.WriteFile(t, "journal", text)
			_, err := newRig(t, topology, smallTables).undo(path)
			if _, statErr := os.Stat(path); (err == nil) == (statErr == nil) {
				t.Errorf("undo gave %v, and the journal's file %v", err, statErr)
			}
		})
	})
}
