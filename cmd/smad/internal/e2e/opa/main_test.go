// Package opa_test judges the smad binary by stock Omni-Path programs.
package opa_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

const (
	manager       = "/usr/lib/opa-fm/runtime/sm"
	managerCtl    = "/usr/lib/opa-fm/bin/fm_cmd"
	managerConfig = "/etc/opa-fm/opafm.xml"
	sweepEnd      = "DISCOVERY CYCLE END"
)

// fabric is an Omni-Path bench with opa-fm on H0.
type fabric struct {
	*peertest.Sim
	fm *peertest.Process
}

func startBench(t testing.TB, radix int, flags ...string) fabric {
	peertest.Need(t, manager, managerCtl, "opainfo", "opasmaquery", "opaportconfig", "opareport", "opafabricinfo")
	return fabric{Sim: peertest.StartSim(t, peertest.FatTree(radix, 2), append(flags, "--fabric=opa")...)}
}

// in returns the fabric as a subtest sees it.
func (f fabric) in(t *testing.T) fabric {
	sim := *f.Sim
	sim.T = t
	return fabric{Sim: &sim, fm: f.fm}
}

func (f fabric) exec(node string, args ...string) *exec.Cmd {
	return f.Command(append([]string{peertest.Smad(f.T), "exec", "--node", node, "--"}, args...)...)
}

// startManager runs opa-fm on the packaged configuration, with its log in a
// file and nowhere else, and no core dumps. edits alternates further patterns
// and their replacements.
func (f *fabric) startManager(edits ...string) {
	f.T.Helper()
	stock, err := os.ReadFile(managerConfig)
	if err != nil {
		f.T.Fatal(err)
	}
	config := string(stock)
	edits = append(edits, `<CoreDumpLimit>\w+`, "<CoreDumpLimit>0", `<LogMode>0`, "<LogFile>"+f.logFile()+"</LogFile><LogMode>2")
	for i := 0; i < len(edits); i += 2 {
		before := config
		config = regexp.MustCompile(edits[i]).ReplaceAllString(config, edits[i+1])
		if config == before {
			f.T.Fatalf("%s has no %s", managerConfig, edits[i])
		}
	}
	f.fm = peertest.Start(f.T, f.exec("H0", manager, "-e", "sm_0", "-X", peertest.WriteFile(f.T, "opafm.xml", config)))
}

func (f fabric) logFile() string { return filepath.Join(f.Dir, "fm.log") }

func (f fabric) log() string {
	log, _ := os.ReadFile(f.logFile())
	return string(log)
}

// logs runs an action, and waits for the log to gain a match of each pattern.
func (f fabric) logs(action func(), patterns ...string) {
	f.T.Helper()
	start := len(f.log())
	action()
	f.logsSince(start, patterns...)
}

func (f fabric) logsSince(start int, patterns ...string) {
	f.T.Helper()
	for _, pattern := range patterns {
		re := regexp.MustCompile(pattern)
		peertest.Eventually(f.T, "opa-fm to log "+pattern, func() bool { return !f.fm.Running() || re.MatchString(f.log()[start:]) })
		if !f.fm.Running() {
			f.T.Fatal("opa-fm has exited")
		}
	}
}

// activate starts opa-fm and checks that its first two sweeps are faultless.
func (f *fabric) activate(edits ...string) {
	f.T.Helper()
	f.startManager(edits...)
	f.T.Cleanup(func() {
		if f.T.Failed() {
			f.T.Log(f.log(), f.fm.Output())
		}
	})
	f.logsSince(0, sweepEnd+`\. 12 SWs, 32 HFIs, 32 end ports, 140 total ports`)
	f.wantAllActive()
	f.logs(func() {
		peertest.Eventually(f.T, "opa-fm's control socket", func() bool {
			return strings.Contains(f.tool(managerCtl+" smForceSweep"), "Successfully")
		})
	}, `(?s)forced by user.*`+sweepEnd)
	if lines := regexp.MustCompile(`(?im).*(\bWARN\b|error|fail|quarantin).*`).FindAllString(f.log(), 10); lines != nil {
		f.T.Fatalf("opa-fm logged:\n%s", strings.Join(lines, "\n"))
	}
}

// try runs a command line, split at spaces, on a node.
func (f fabric) try(node, line string) (string, error) {
	p := peertest.Start(f.T, f.exec(node, strings.Fields(line)...))
	err := p.Wait()
	return p.Output(), err
}

// tool runs a command line that must succeed on H0, and squeezes its white space.
func (f fabric) tool(line string) string {
	f.T.Helper()
	out, err := f.try("H0", line)
	if err != nil {
		f.T.Fatalf("%s: %v\n%s", line, err, out)
	}
	return strings.Join(strings.Fields(out), " ") + " "
}

// prints checks that a tool prints each text.
func (f fabric) prints(line string, texts ...string) {
	f.T.Helper()
	out := f.tool(line)
	for _, text := range texts {
		if !strings.Contains(out, text) {
			f.T.Errorf("%s: %q is missing from:\n%s", line, text, out[:min(len(out), 3000)])
		}
	}
}

// nodes reads the fabric from the bench, without any SMP.
func (f fabric) nodes(names ...string) []*ctl.Node {
	f.T.Helper()
	var answer struct{ Nodes []*ctl.Node }
	if err := json.Unmarshal([]byte(f.Ctl(append([]string{"--json", "status"}, names...)...)), &answer); err != nil {
		f.T.Fatal(err)
	}
	return answer.Nodes
}

func (f fabric) lid(node string) int { return int(f.nodes(node)[0].Ports[0].LID) }

func (f fabric) guid(node string) string { return f.nodes(node)[0].GUID }

// ask returns the opasmaquery line for a node's attribute.
func (f fabric) ask(node, query string) string {
	return fmt.Sprintf("opasmaquery -l %d -o %s", f.lid(node), query)
}

func (f fabric) waitState(node string, port int, state string) {
	f.T.Helper()
	peertest.Eventually(f.T, fmt.Sprint(node, " port ", port, " to be ", state), func() bool {
		p := f.nodes(node)[0].Ports[port]
		return p.State+"/"+p.Physical == state
	})
}

func (f fabric) wantAllActive() {
	f.T.Helper()
	for _, n := range f.nodes() {
		for _, p := range n.Ports {
			if p.State != "Active" {
				f.T.Fatalf("%s port %d is %s", n.Name, p.Port, p.State)
			}
		}
	}
}
