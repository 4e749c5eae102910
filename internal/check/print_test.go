package check_test

import (
	"encoding/json"
	"encoding/xml"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/survey"
)

func TestReportsNameTheRequestAndKeepDescriptionsAsText(t *testing.T) {
	const description = "<b>\x1b[2J&"
	var report *check.Report
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, strings.Replace(topology, `Switch 4 "S"`, `Switch 4 "S" # "`+description+`"`, 1), smallTables)
		peertest.Must(t, r.Run(`Status "S" SwitchInfo 0xc`, nil))
		report = r.check(run{})
	})

	peertest.WantText(t, text(report), `FAIL  switch.info                    1 failed
      rule:   a switch answers SwitchInfo, with a forwarding table and sizes that LIDs can reach
      source: osm_switch_new in opensm
      fail at "<b>\x1b[2J&" 0x0000000000200000 port 0
        request:  Get(SwitchInfo) modifier 0x0 at route 0,1
        expected: an answer with status 0
        got:      status 0x000c (UnsupportedAttribute)
`, "skip  table.linear                   1 skipped\n      skipped: SwitchInfo could not be read\n")

	var out strings.Builder
	peertest.Must(t, report.WriteJSON(&out))
	var decoded struct {
		Checks []struct {
			Name, Outcome string
			Findings      []struct{ Description, Route, Got string }
		}
	}
	peertest.Must(t, json.Unmarshal([]byte(out.String()), &decoded))
	failed := decoded.Checks[2]
	if failed.Name != "switch.info" || failed.Outcome != "fail" || failed.Findings[0].Description != description || failed.Findings[0].Route != "0,1" {
		t.Errorf("the JSON has %+v", failed)
	}

	out.Reset()
	peertest.Must(t, report.WriteJUnit(&out))
	var suite struct {
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testcase"`
	}
	peertest.Must(t, xml.Unmarshal([]byte(out.String()), &suite))
	if suite.Failures != 1 || suite.Cases[2].Name != "switch.info" || !strings.Contains(suite.Cases[2].Failure, "status 0x000c") {
		t.Errorf("the JUnit file has %+v", suite)
	}
}

func TestTargets(t *testing.T) {
	found := map[string]string{"3": `"B"`, "0x3": `"B"`, "0x100003": `"B"`, "0x100002": `"B"`, "0x200000": `"S"`, "0": `"A"`, "0,1,1": `"A"`}
	missing := map[string]string{"9": "has the LID or GUID 9", "0,1,3": "no node answers", "0,1,2,1": "no node answers"}
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, topology, smallTables).up()
		client, err := r.connect(flaw{}, 0)
		peertest.Must(t, err)
		defer client.Close()
		fabric, err := survey.Discover(t.Context(), client, func(int) {})
		peertest.Must(t, err)
		find := func(text string) string {
			target, err := check.ParseTarget(text, false)
			peertest.Must(t, err)
			ports, err := target.Find(fabric)
			if err != nil {
				return err.Error()
			}
			return ports[0].Node.String()
		}
		for _, cases := range []map[string]string{found, missing} {
			for text, want := range cases {
				peertest.WantText(t, find(text), want)
			}
		}
	})
	for _, text := range []string{"", "B", "1,2", "0,0", "0,256", "0" + strings.Repeat(",1", 64)} {
		if _, err := check.ParseTarget(text, false); err == nil {
			t.Errorf("%q is a target", text)
		}
	}
}
