package daemon_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
)

// stickyChip hangs in each WriteTable until it is released.
type stickyChip struct {
	hw.Device
	entered, release chan struct{}
}

func (c *stickyChip) Unwrap() hw.Device { return c.Device }

func (c *stickyChip) WriteTable(t hw.Table, offset int, src []byte) error {
	c.entered <- struct{}{}
	<-c.release
	return c.Device.WriteTable(t, offset, src)
}

func TestAHangingCallIsReportedAndHoldsUpNothingElse(t *testing.T) {
	r := newRig(t)
	chip := &stickyChip{Device: r.chip, entered: make(chan struct{}), release: make(chan struct{})}
	defer close(chip.release)
	r.device = chip
	r.configure("hang-after = '200ms'\n[acme]")
	r.start()
	const call = "daemon_test.(*stickyChip).WriteTable"
	setRoutes := attrs.NewSMP(attrs.MethodSet, attrs.IDLinearForwardingTable, 0)

	r.deliver(setRoutes)
	<-chip.entered
	r.waitLog(`level=ERROR msg="a call hangs.*` + regexp.QuoteMeta(call))
	_, err := r.tryCtl("status")
	wantError(t, err, "the device hangs", call)
	peertest.WantText(t, r.scrape(), "smad_device_hanging 1\n")

	chip.release <- struct{}{}
	r.next(attrs.MethodGetResp)
	r.waitLog("the call has returned")
	peertest.Eventually(t, "the device's metrics", func() bool { return strings.Contains(r.scrape(), "acme_fans") })

	r.deliver(setRoutes)
	<-chip.entered
	r.stop()
	wantError(t, r.wait(), "stopped without waiting for "+call)
}

func TestAHangInTheSwitchsOwnSoftwareIsReported(t *testing.T) {
	r := newRig(t)
	r.configure("hang-after = '200ms'\n[acme]")
	r.start()
	release := make(chan struct{})
	defer close(release)
	err := r.daemon.Do(t.Context(), func() error {
		<-release
		return nil
	})
	wantError(t, err, "the device hangs", t.Name())
}

func TestTheWatchdogGoesUnfedDuringAHang(t *testing.T) {
	address := "@daemon-test-" + rand.Text()
	systemd, err := net.ListenPacket("unixgram", address)
	peertest.Must(t, err)
	defer systemd.Close()
	t.Setenv("NOTIFY_SOCKET", address)
	t.Setenv("WATCHDOG_USEC", "30000")
	// hear reports whether a notification comes before the time is up.
	hear := func(prefix string, within time.Duration) bool {
		peertest.Must(t, systemd.SetReadDeadline(time.Now().Add(within)))
		buffer := make([]byte, 1000)
		for {
			size, _, err := systemd.ReadFrom(buffer)
			if err != nil || strings.HasPrefix(string(buffer[:size]), prefix) {
				return err == nil
			}
		}
	}
	r := newRig(t).start()
	release := make(chan struct{})
	go func() {
		_ = r.daemon.Do(t.Context(), func() error {
			<-release
			return nil
		})
	}()
	peertest.Eventually(t, "the feeding to stop", func() bool { return !hear("WATCHDOG=1", 300*time.Millisecond) })
	close(release)
	if !hear("WATCHDOG=1", patience) {
		t.Error("the feeding did not start again")
	}
}

// watchedChip counts how often it is asked for events, as it is at each turn of the agent.
type watchedChip struct {
	hw.Device
	looks atomic.Int32
}

func (c *watchedChip) Unwrap() hw.Device { return c.Device }

func (c *watchedChip) NextEvent() (hw.Event, bool) {
	c.looks.Add(1)
	return c.Device.NextEvent()
}

// A false report of a hang would fail this too, since the daemon then turns its loop.
func TestAnIdleDaemonLeavesItsDeviceAlone(t *testing.T) {
	const hangAfter = 10 * time.Millisecond
	r := newRig(t)
	chip := &watchedChip{Device: r.chip}
	r.device = chip
	r.configure(fmt.Sprintf("hang-after = '%v'\n[acme]", hangAfter))
	r.start()
	r.request(getNodeInfo())
	peertest.Eventually(t, "a quiet spell", func() bool {
		looks := chip.looks.Load()
		time.Sleep(20 * hangAfter)
		return chip.looks.Load() == looks
	})
}

func TestASlowStartIsReportedAndCanBeStopped(t *testing.T) {
	r := newRig(t)
	r.configure("hang-after = '10ms'\n[acme]")
	r.onOpen = func(s *daemon.Setup) error {
		<-s.Context.Done()
		return s.Context.Err()
	}
	r.launch()
	r.waitLog(`still starting.*acmeSection\).Open`)
	for _, command := range []string{"status", "port 1 disable", "describe x", "reload"} {
		_, err := r.tryCtl(command)
		wantError(t, err, "still starting")
	}
	r.stop()
	peertest.Must(t, r.wait())
}

func TestAStalledLogLosesLinesAndSaysSo(t *testing.T) {
	r := newRig(t)
	reader, writer := io.Pipe()
	defer writer.Close()
	r.options.Stderr = writer
	r.configure("log.level = 'debug'\n[acme]")
	r.start()
	const requests = 8000 // their lines are more than the log can hold back
	for range requests {
		r.request(getNodeInfo())
	}

	go func() { _, _ = io.Copy(r, reader) }()
	notice := r.waitLog(`could not be written" lost=\d+`)
	_, lost, _ := strings.Cut(notice, "=")
	peertest.WantText(t, r.scrape(), "smad_log_lines_lost_total "+lost+"\n")
	if shown := strings.Count(r.logged(), "answered Get"); fmt.Sprint(requests-shown) != lost {
		t.Errorf("%d lines were shown and %s lost, of %d", shown, lost, requests)
	}
}

func TestATakenSocketRefusesTheStartBeforeTheDeviceIsTouched(t *testing.T) {
	r := newRig(t).start()
	port, err := net.Listen("tcp", "127.0.0.1:0")
	peertest.Must(t, err)
	defer port.Close()
	configurations := []string{
		fmt.Sprintf("control = %q", r.socket),
		fmt.Sprintf("control = ''\nmetrics.listen = %q", port.Addr()),
	}
	for _, text := range configurations {
		second := newRig(t)
		second.write("acme.toml", text+"\nstate.file = 'state'\n[acme]")
		second.onOpen = func(*daemon.Setup) error { return errors.New("the device was opened") }
		second.launch()
		wantError(t, second.wait(), "in use")
	}
	r.ctl("status")
}

type closeRecorder struct {
	name  string
	order *[]string
}

func (c closeRecorder) Close() error {
	*c.order = append(*c.order, c.name)
	return nil
}

func TestAFailedStartClosesWhatWasOpened(t *testing.T) {
	r := newRig(t)
	var order []string
	r.onOpen = func(s *daemon.Setup) error {
		s.OnClose(closeRecorder{name: "bus", order: &order})
		s.OnClose(closeRecorder{name: "chip", order: &order})
		s.Transport = nil
		return nil
	}
	r.launch()
	wantError(t, r.wait(), "[acme] gave no transport")
	if fmt.Sprint(order) != "[chip bus]" {
		t.Errorf("closed %v", order)
	}
	r.onOpen = func(*daemon.Setup) error { return nil }
	r.start()
}

// hidingWrapper forgets Unwrap.
type hidingWrapper struct{ hw.Device }

type committingChip struct{ hw.Device }

func (c committingChip) Unwrap() hw.Device { return c.Device }
func (committingChip) Commit() error       { return nil }

func TestAWrapperThatHidesCommitIsRefused(t *testing.T) {
	r := newRig(t)
	r.device = hidingWrapper{committingChip{r.chip}}
	r.launch()
	wantError(t, r.wait(), "hidingWrapper", "Commit")
}
