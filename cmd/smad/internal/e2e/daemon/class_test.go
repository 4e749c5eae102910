package daemon_test

import (
	"fmt"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestCountersAndCongestionControlShowInEveryOutput(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.configure("H1", "[metrics]\nlisten = '0'\n"+debugLog)
	daemon := r.Daemon("H1")
	r.console("Start")
	must(t, r.host.BringUp())
	watch := peertest.Start(t, r.Command(peertest.Smad(t), "ctl", "--socket", r.socket("H1"), "--json", "watch"))
	watch.WaitFor("watching")

	lid := r.lid("H1")
	r.ExecTool("H0", fmt.Sprint("perfquery -t 20000 ", lid))
	const key, protected, leaseSeconds = 0x5ec7e7, 1, 1
	r.ExecTool("H0", fmt.Sprintf("ibccconfig -t 20000 CongestionKeyInfo %d %d %d %d 0", lid, key, protected, leaseSeconds))
	status := r.daemonCtl("H1", "status")
	peertest.WantText(t, status, "CC_Key set", "On QP 1 it answers Perf, CongestionMgt")
	if out, err := r.TryExec("H0", fmt.Sprint("ibccquery -t 100 CongestionKeyInfo ", lid)); err == nil {
		t.Errorf("without the key came %s", out)
	}
	watch.WaitFor(`(?s)"kind":"dropped".*"class":"CongestionMgt".*"field":"CC_Key".*"kind":"lease-expired"[^\n]*"class":"CongestionMgt"`)
	daemon.WaitFor(`answered Perf Get\(PortCounters\)`)

	peertest.WantText(t, scrape(t, daemon),
		`smad_gmps_total{class="Perf",method="Get",attribute="PortCounters",status="0x0000"} 1`+"\n",
		`smad_gmps_total{class="CongestionMgt",method="Set",attribute="CongestionKeyInfo",status="0x0000"} 1`+"\n",
		`smad_gmps_dropped_total{class="CongestionMgt",reason="cc_key"} `,
		`smad_violations_total{key="m_key"} 0`+"\n",
		"smad_cc_lease_expiries_total 1\n",
		"smad_lease_expiries_total 0\n")
}
