package linux_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

const uioConfig = `control = ""
state.file = "` + regsState + `"

[regs]
window = "` + ivshmem + `/resource2"
interrupt = "/dev/uio0"
timeout = "5s"
`

// uio_pci_generic clears bus mastering whenever its file is closed.
func TestInGuestBusMasteringOutlivesTheDaemon(t *testing.T) {
	needGuest(t)
	const (
		commandOffset = 4
		busMaster     = 1 << 2
	)
	if _, err := os.Stat("/dev/uio0"); err != nil {
		peertest.Must(t, os.WriteFile("/sys/bus/pci/drivers/uio_pci_generic/new_id", []byte("1234 11e8"), 0))
	}
	config, err := os.OpenFile(edu+"/config", os.O_RDWR, 0)
	peertest.Must(t, err)
	defer config.Close()
	command := make([]byte, 2)
	isMaster := func() bool {
		_, err := config.ReadAt(command, commandOffset)
		peertest.Must(t, err)
		return command[0]&busMaster != 0
	}
	start := func() *peertest.Process {
		daemon := peertest.Start(t, exec.Command(peertest.Smad(t), "run", "--config", peertest.WriteFile(t, "smad.toml", uioConfig)))
		daemon.WaitFor("serving")
		return daemon
	}

	isMaster()
	command[0] |= busMaster
	_, err = config.WriteAt(command, commandOffset)
	peertest.Must(t, err)
	daemon := start()
	peertest.Eventually(t, "the bit to be saved", func() bool {
		state, _ := os.ReadFile(regsState)
		return strings.Contains(string(state), "bus-master 0x1")
	})
	daemon.Kill()
	peertest.Eventually(t, "the kernel to clear the bit", func() bool { return !isMaster() })

	daemon = start()
	if !isMaster() {
		t.Error("the start after a kill has not set the bit again")
	}
	daemon.Signal(syscall.SIGTERM)
	peertest.Must(t, daemon.Wait())
	if !isMaster() {
		t.Error("a clean stop has left the bit clear")
	}
}
