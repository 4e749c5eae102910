package daemon_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

const opaManager = "/usr/lib/opa-fm/runtime/sm"

// startOPAManager runs opa-fm on a daemon's port. Its folder of sockets is a
// private one, and its log is the file fm.log.
func (r *rig) startOPAManager(node string) *peertest.Process {
	if out, err := exec.Command("unshare", "-rm", "true").CombinedOutput(); err != nil {
		peertest.Skip(r.T, "no private mounts: %v: %s", err, out)
	}
	stock, err := os.ReadFile("/etc/opa-fm/opafm.xml")
	must(r.T, err)
	config := regexp.MustCompile(`<CoreDumpLimit>\w+`).ReplaceAllString(string(stock), "<CoreDumpLimit>0")
	config = strings.ReplaceAll(config, "<LogMode>0", "<LogFile>"+r.path("fm.log")+"</LogFile><LogMode>2")
	manager := r.onDaemon(node)(opaManager, "-e", "sm_0", "-X", peertest.WriteFile(r.T, "opafm.xml", config))

	private := []string{"unshare", "-rm", "sh", "-c", `mount -t tmpfs none /var/lib && mkdir /var/lib/opa-fm && exec "$@"`, "sh"}
	cmd := r.Command(append(private, manager.Args...)...)
	cmd.Env = manager.Env
	return peertest.Start(r.T, cmd)
}

func TestOPAFMRunsOnADaemonsAdapter(t *testing.T) {
	t.Parallel()
	peertest.Need(t, opaManager, "opainfo", "opasaquery", "unshare")
	r := &rig{Sim: peertest.StartSim(t, oneSwitch(2), "--fabric=opa", "--external=H0=H0")}
	r.Daemon("H0")

	// The link's quality comes from the counters of a port that has no LID yet.
	peertest.WantText(t, r.daemonTool("H0", "opainfo"), "Init (LinkUp)", "Link Quality: 5")

	manager := r.startOPAManager("H0")
	log := func() string {
		text, _ := os.ReadFile(r.path("fm.log")) // it may not be there yet
		return string(text)
	}
	manager.WaitForCount(log, `DISCOVERY CYCLE END\. 1 SWs, 2 HFIs`, 1)
	peertest.WantText(t, r.daemonCtl("H0", "status"), "1 Active", "IsSM")
	peertest.WantText(t, r.daemonTool("H0", "opasaquery -o desc"), "H0", "H1", "L0")
	peertest.WantText(t, r.ExecTool("H1", "opasaquery -o desc"), "H0", "H1", "L0")

	// Only a trap makes it sweep again this soon.
	r.Ctl("Unlink H1")
	manager.WaitForCount(log, `DISCOVERY CYCLE END\. 1 SWs, 1 HFIs`, 1)
}
