package linux_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// The guest's PCI devices: shared memory that holds a chip's registers, and
// qemu's teaching device, which interrupts on request.
const (
	ivshmem   = "/sys/bus/pci/devices/0000:00:10.0"
	edu       = "/sys/bus/pci/devices/0000:00:11.0"
	regsState = "/tmp/regs.state"
)

// guestScript runs some test programs, checks the kernel's health, and serves a
// chip. Its blank lines show that the guest is alive.
const guestScript = `export SMAD_TEST_ISOLATED=1 SMAD_TEST_BINARY=/bin/smad CI=true
while sleep 20; do echo; done &
for tests in %s; do
	$tests -test.v -test.timeout 10m || echo "guest: FAILED $tests"
done
rmmod smad_ib || echo "guest: FAILED to unload the driver"
if dmesg | grep -B 30 -A 30 'Call Trace'; then echo "guest: FAILED in the kernel"; fi
echo "guest: done"
cat >/tmp/smad.toml <<END
control = ""
[state]
file = "` + regsState + `"
[regs]
window = "` + ivshmem + `/resource2"
timeout = "5s"
END
smad run --config /tmp/smad.toml`

// TestKernel boots Debian's kernel once, for everything that needs a real one: the
// tests of the two devices, the InGuest tests here, and a PCI register window.
// SMAD_GUEST_RUN narrows it to the InGuest tests that match a pattern.
func TestKernel(t *testing.T) {
	t.Parallel()
	g := newGuest(t)
	g.addTests("linux.test", "./cmd/smad/internal/e2e/linux")
	only := os.Getenv("SMAD_GUEST_RUN")
	programs := fmt.Sprintf("'linux.test -test.run ^TestInGuest.*(%s)'", only)
	if only == "" {
		g.addTests("rxe.test", "./hw/rxe")
		g.addTests("softswitch.test", "./hw/softswitch")
		programs = "rxe.test softswitch.test " + programs
	}
	s := peertest.StartSim(t, peertest.FatTree(4, 2), "--external=L1=chip")
	vm := g.boot(fmt.Sprintf(guestScript, programs), pciDevices(t, filepath.Join(s.Dir, "chip/regs"))...)
	wantGuestToPass(t, vm)
	if only == "" {
		vm.WaitFor(`(?s)guest: done.*msg=serving`)
		wantChipServed(t, s)
	}
}

func pciDevices(t *testing.T, window string) []string {
	info, err := os.Stat(window)
	peertest.Must(t, err)
	path := strings.ReplaceAll(window, ",", ",,")
	return []string{
		"-object", fmt.Sprintf("memory-backend-file,id=window,share=on,size=%d,mem-path=%s", info.Size(), path),
		"-device", "ivshmem-plain,memdev=window,addr=0x10",
		"-device", "edu,addr=0x11",
	}
}

func wantGuestToPass(t *testing.T, vm *peertest.Process) {
	// The guest's tests have their own deadline, so we wait only for each next line.
	for !strings.Contains(vm.Output(), "guest: done") {
		vm.WaitForCount(vm.Output, `\n`, strings.Count(vm.Output(), "\n")+1)
	}
	_, console, _ := strings.Cut(strings.ReplaceAll(vm.Output(), "\r", ""), "guest: booted")
	if regexp.MustCompile(`guest: FAILED|--- SKIP|no tests to run`).MatchString(console) {
		t.Fatalf("the guest's console:\n%s", console)
	}
	passed := regexp.MustCompile(`(?m)^ *--- PASS.*`).FindAllString(console, -1)
	t.Logf("passed in the guest:\n%s", strings.Join(passed, "\n"))
}

// wantChipServed has opensm manage L1, whose agent is in the guest. H2 is behind it.
func wantChipServed(t *testing.T, s *peertest.Sim) {
	sm := s.OpenSM("H0", "transaction_timeout 5000").WaitUp()
	find(t, s.Ctl(`Send "H0"[1] `+lidOf(s, "H2")), `arrived at "H2"`)
	l1 := peertest.Field(s.Tool("H2", "smpquery -t 5000 -D portinfo 0,1 0"), "Lid")
	sm.WantNoErrors()
	s.Ctl(`Unlink "H3"[1]`)
	sm.WaitLog(`Received Generic Notice.* num:128 .*from LID:`+l1+` `, 1)
}

func needGuest(t *testing.T) {
	if os.Getenv("SMAD_TEST_ISOLATED") == "" {
		t.Skip("TestKernel runs this in a guest")
	}
}
