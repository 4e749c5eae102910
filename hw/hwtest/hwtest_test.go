package hwtest_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/linktest"
	"github.com/smad/smad/hw/mem"
)

// narrow is a switch whose hardware cannot hold every value, and has only one
// way to drop a link. It keeps the contract unless it is given a fault.
type narrow struct {
	*mem.Device
	fault string
}

func (d narrow) SetNode(c hw.NodeConfig) error {
	if c.LifeTime > 20 {
		return hw.ErrInvalid
	}
	return d.Device.SetNode(c)
}

func (d narrow) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	switch {
	case d.fault == "refuses LIDs" && c.LID > 0xff:
		return hw.ErrInvalid
	case d.fault == "loses a field":
		c.VLHighLimit = 0
	case d.fault == "refuses settings too late":
		_ = d.Device.SetPort(n, c)
	}
	if c.HOQLife > 15 || c.DownDefault == attrs.Sleep {
		return hw.ErrInvalid
	}
	return d.Device.SetPort(n, c)
}

func (d narrow) WriteTable(t hw.Table, offset int, src []byte) error {
	if d.fault == "refuses entries too late" {
		_ = d.Device.WriteTable(t, offset, src)
	}
	if t.Kind == hw.VLArbLow && (slices.Max(src) > 127 || d.fault == "refuses all entries") {
		return hw.ErrInvalid
	}
	return d.Device.WriteTable(t, offset, src)
}

func (d narrow) CheckCommand(_ attrs.PortNum, c hw.Command) error {
	if c == hw.Disable || c == hw.Sleep && d.fault != "hides that it lacks Sleep" {
		return hw.ErrUnsupported
	}
	return nil
}

func (d narrow) Control(n attrs.PortNum, c hw.Command) error {
	if c == hw.Disable || c == hw.Sleep {
		return hw.ErrUnsupported
	}
	return d.Device.Control(n, c)
}

func (d narrow) setLink(n attrs.PortNum, up bool) {
	linktest.SetLink(d, n, up)
}

// forgetful wraps a device, and has no Unwrap method.
type forgetful struct{ hw.Device }

const faultVariable = "HWTEST_FAULT"

func TestADeviceMayRefuse(t *testing.T) {
	hwtest.Run(t, func(*testing.T) hwtest.Fixture {
		d := narrow{Device: mem.New(mem.Switch(4), 0x100), fault: os.Getenv(faultVariable)}
		if d.fault == "hides an interface" {
			return hwtest.Fixture{Device: forgetful{Device: d}, SetLink: d.setLink}
		}
		return hwtest.Fixture{Device: d, SetLink: d.setLink}
	})
}

// The suite fails the test that runs it, so each fault gets a process of its own.
func TestAFaultyDeviceFails(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for fault, want := range map[string]string{
		"refuses LIDs":              "which a manager needs",
		"loses a field":             "reads back as",
		"refuses settings too late": "but it changed",
		"refuses entries too late":  "but changed it",
		"refuses all entries":       "--- FAIL: TestADeviceMayRefuse/Tables",
		"hides that it lacks Sleep": "must refuse Sleep",
		"hides an interface":        "hides the hw.CommandChecker",
	} {
		cmd := exec.Command(program, "-test.run=TestADeviceMayRefuse")
		cmd.Env = append(os.Environ(), faultVariable+"="+fault)
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("a device that %s: got %v, want a failure with %q:\n%s", fault, err, want, out)
		}
	}
}
