package wrapping_test

import (
	"strings"
	"testing"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/wrapping"
)

type committing struct{ hw.Device }

func (committing) Commit() error { return nil }

type hiding struct{ hw.Device }

type showing struct{ hw.Device }

func (s showing) Unwrap() hw.Device { return s.Device }

func TestAHiddenInterfaceIsNamed(t *testing.T) {
	plain := mem.New(mem.HCA(1), 0x100)
	base := committing{Device: plain}
	for _, c := range []struct {
		name   string
		device hw.Device
		hides  bool
	}{
		{name: "no wrapper", device: base},
		{name: "nothing to hide", device: hiding{Device: plain}},
		{name: "Unwrap", device: showing{Device: showing{Device: base}}},
		{name: "its own Commit", device: committing{Device: base}},
		{name: "embedding", device: &hiding{Device: base}, hides: true},
		{name: "embedding below Unwrap", device: showing{Device: hiding{Device: base}}, hides: true},
	} {
		err := wrapping.Check(c.device)
		if c.hides != (err != nil) {
			t.Errorf("%s: got %v", c.name, err)
		}
		if err != nil && !strings.Contains(err.Error(), "hides the hw.Committer") {
			t.Errorf("%s: the message is %q", c.name, err)
		}
	}
}
