package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestTsharkDecodesTheCapture(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "tshark")
	capture := filepath.Join(t.TempDir(), "smps.pcap")
	f := startBench(t, "speed=7\n"+peertest.FatTree(4, 2), "--pcap", capture, "--trace")
	sm := f.openSM(noSweeps + quickTraps + "m_key 0xabcdef0123\nm_key_protection_level 1\nm_key_lease_period 77\nlmc 1")
	sw := f.lid(theSwitch)
	hca := f.lid(theHCA)
	f.tool("smpquery -y 0xabcdef0123 portinfo %d 1", hca)
	f.Ctl("Unlink L0[4]")
	sm.WaitLog("num:128", 1)
	f.Ctl("Inject L0[3] link-integrity")
	sm.WaitLog("num:129", 1)
	f.Ctl(fmt.Sprintf("Send H0 %d qkey=0x77 sl=1", hca))
	sm.WaitLog("num:258", 1)
	f.WaitFor("Trap=258") // the trace is written behind the packets
	sm.Kill()
	f.Kill() // the capture is whole at any moment

	info, err := os.Stat(capture)
	peertest.Must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the capture holds keys, and has mode %v", info.Mode())
	}
	peertest.WantText(t, f.Output(), `"L0"[0] sends Subn Trap(Notice)`, "Trap=129", "MKey=hidden")
	if strings.Contains(f.Output(), "abcdef0123") {
		t.Error("the trace shows the key")
	}

	// Each row is a filter that some packet must match, field by field.
	rows := [][]string{
		{"mad.mgmtclass==0x81", "mad.method==0x81", "mad.attributeid==0x11", "lrh.vl==15", "lrh.dlid==0xffff", "bth.destqp==0",
			"smpdirected.hopcount==2", "smpdirected.hoppointer==2", "smpdirected.drslid==0xffff", "smpdirected.initialpath[0:3]==00:01:02",
			"nodeinfo.nodetype==1", "nodeinfo.numports==1", "nodeinfo.nodeguid==0x100002", "nodeinfo.portguid==0x100003",
			"nodeinfo.partitioncap==128", "nodeinfo.revision==0xa1", "nodeinfo.localportnum==1"},
		{"mad.mgmtclass==1", "mad.method==0x81", fmt.Sprint("lrh.slid==", hca), "smplid.mkey==0xabcdef0123", "portinfo.m_key==0xabcdef0123",
			fmt.Sprint("portinfo.lid==", hca), "portinfo.lmc==1", "portinfo.m_keyleaseperiod==77", "portinfo.m_keyprotectbits==1",
			"portinfo.portstate==4", "portinfo.portphysicalstate==5", "portinfo.linkwidthactive==2", "portinfo.linkspeedactive==4",
			"portinfo.neighbormtu==5", "portinfo.vlcap==3", "portinfo.guidcap==8", "portinfo.subnettimeout==13", "portinfo.resptimevalue==16"},
		{"mad.method==0x81", "switchinfo.linearfdbcap==49152", "switchinfo.multicastfdbcap==8192", "switchinfo.lifetimevalue==18",
			"switchinfo.partitionenforcementcap==32", "switchinfo.inboundenforcementcap==1"},
		{"mad.method==0x81", `nodedescription.nodestring=="H1"`},
		{"mad.method==2", "mad.attributeid==0x19", "linearforwardingtable.port==2"},
		{"mad.method==5", fmt.Sprint("lrh.slid==", sw), "notice.isgeneric==1", "notice.type==1", "notice.producertypevendorid==2",
			"notice.trapnumberdeviceid==128", fmt.Sprint("notice.issuerlid==", sw), fmt.Sprint("trap.lidaddr==", sw)},
		{"mad.method==7", "notice.trapnumberdeviceid==128", fmt.Sprint("lrh.dlid==", sw)},
		{"mad.method==5", "notice.trapnumberdeviceid==129", fmt.Sprint("trap.lidaddr==", sw), "trap.portno==3"},
		{"mad.method==5", "notice.trapnumberdeviceid==258", "notice.type==2", fmt.Sprint("trap.lidaddr2==", hca), "trap.key==0x77", "trap.sl==1", "trap.qp2==1"},
	}
	const malformed = "_ws.malformed && infiniband.mad"
	filters := []string{malformed}
	for _, row := range rows {
		filters = append(filters, "infiniband."+strings.Join(row, " && infiniband."))
	}
	for filter, frames := range f.CountFrames(capture, filters...) {
		if filter == malformed && frames > 0 {
			t.Errorf("%d packets are malformed", frames)
		}
		if filter != malformed && frames == 0 {
			t.Errorf("no packet matches %s", filter)
		}
	}
}
