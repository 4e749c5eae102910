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

const guestScript = `export SMAD_TEST_ISOLATED=1 SMAD_TEST_BINARY=/bin/smad CI=true
while sleep 20; do echo; done &
for tests in rxe.test softswitch.test "linux.test -test.run ^TestInGuest"; do
	$tests -test.v -test.timeout 4m
	echo "guest: status $?"
done
cat >/tmp/smad.toml <<END
control = ""
[state]
file = "` + regsState + `"
[regs]
window = "` + ivshmem + `/resource2"
timeout = "5s"
END
smad run --config /tmp/smad.toml`

// TestRXE boots Debian's kernel once, for everything that needs a real one: the
// tests of the two devices, the InGuest tests here, and a PCI register window.
func TestRXE(t *testing.T) {
	t.Parallel()
	g := newGuest(t)
	g.addTests("rxe.test", "./hw/rxe")
	g.addTests("softswitch.test", "./hw/softswitch")
	g.addTests("linux.test", "./cmd/smad/internal/e2e/linux")
	s := peertest.StartSim(t, peertest.FatTree(4, 2), "--external=L1=chip")
	window := filepath.Join(s.Dir, "chip/regs")
	info, err := os.Stat(window)
	peertest.Must(t, err)
	vm := g.boot(guestScript,
		"-object", fmt.Sprintf("memory-backend-file,id=window,share=on,size=%d,mem-path=%s", info.Size(), strings.ReplaceAll(window, ",", ",,")),
		"-device", "ivshmem-plain,memdev=window,addr=0x10", "-device", "edu,addr=0x11")

	// Each line shows that the guest is alive; its tests have their own deadline.
	for out := ""; strings.Count(out, "guest: status") < 3; out = vm.Output() {
		vm.WaitForCount(vm.Output, `\n`, strings.Count(out, "\n")+1)
	}
	vm.WaitFor(`(?s)(guest: status.*){3}msg=serving`)
	console := strings.ReplaceAll(vm.Output(), "\r", "")
	if strings.Count(console, "guest: status 0") != 3 || regexp.MustCompile(`--- SKIP|no tests to run`).MatchString(console) {
		t.Errorf("the guest's console:\n%s", console)
	}
	t.Logf("passed in the guest:\n%s", strings.Join(regexp.MustCompile(`(?m)^--- PASS.*`).FindAllString(console, -1), "\n"))

	// L1's agent is in the guest, and H2 is behind it.
	sm := s.OpenSM("H0", "transaction_timeout 5000").WaitUp()
	h2 := peertest.Field(s.Tool("H2", "smpquery -D portinfo 0"), "Lid")
	find(t, s.Ctl(`Send "H0"[1] `+h2), `arrived at "H2"`)
	l1 := peertest.Field(s.Tool("H2", "smpquery -t 5000 -D portinfo 0,1 0"), "Lid")
	sm.WantNoErrors()
	s.Ctl(`Unlink "H3"[1]`)
	sm.WaitLog(`Received Generic Notice.* num:128 .*from LID:`+l1+` `, 1)
}

func needGuest(t *testing.T) {
	if os.Getenv("SMAD_TEST_ISOLATED") == "" {
		t.Skip("TestRXE runs this in a guest")
	}
}
