package check

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// shownFindings is how many findings of one check the text gives.
const shownFindings = 5

// WriteText writes a line for each check, and the first of its findings.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, t := range r.Checks {
		label := string(t.Outcome)
		if t.Outcome == Fail {
			label = "FAIL"
		}
		fmt.Fprintf(&text, "%s  %-30s %s\n", label, t.Name, t.counts())
		for line := range strings.Lines(t.details(shownFindings)) {
			text.WriteString("      " + line)
		}
	}
	fmt.Fprintf(&text, "\nAgents: %d. Checks: %d passed, %d warned, %d failed, %d skipped.\n",
		r.Agents, r.Count(Pass), r.Count(Warn), r.Count(Fail), r.Count(Skip))
	_, err := io.WriteString(w, text.String())
	return err
}

func (t *Tally) counts() string {
	var parts []string
	add := func(count int, word string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", word))
		}
	}
	add(t.Passed, "passed")
	add(t.Warned, "warned")
	add(t.Failed, "failed")
	add(t.Skipped, "skipped")
	return strings.Join(parts, ", ")
}

func (t *Tally) details(mostFindings int) string {
	var text strings.Builder
	if len(t.Findings) > 0 {
		fmt.Fprintf(&text, "rule:   %s\nsource: %s\n", t.Rule, t.Source)
	}
	shown := t.Findings[:min(len(t.Findings), mostFindings)]
	for _, f := range shown {
		fmt.Fprintf(&text, "%s at %q %v port %d\n", f.Outcome, f.Description, f.Node, f.Port)
		fmt.Fprintf(&text, "  request:  %s\n  expected: %s\n  got:      %s\n", f.Request, f.Expected, f.Got)
	}
	if more := t.Warned + t.Failed - len(shown); more > 0 {
		fmt.Fprintf(&text, "and %d more\n", more)
	}
	for _, reason := range slices.Sorted(maps.Keys(t.SkipReasons)) {
		fmt.Fprintf(&text, "skipped: %s\n", reason)
	}
	return text.String()
}

// WriteJSON writes the whole report as one object.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes a test case for each check. JUnit has no warnings, so they
// pass, with their findings as output.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "smad check", Tests: len(r.Checks), Failures: r.Count(Fail), Skipped: r.Count(Skip)}
	for _, t := range r.Checks {
		group, _, _ := strings.Cut(t.Name, ".")
		testCase := junitCase{Class: group, Name: t.Name}
		details := t.details(maxFindings)
		switch t.Outcome {
		case Fail:
			testCase.Failure = &junitNote{Message: t.counts(), Text: details}
		case Skip:
			testCase.Skipped = &junitNote{Message: strings.TrimSpace(details)}
		default:
			testCase.Output = details
		}
		suite.Cases = append(suite.Cases, testCase)
	}
	text, err := xml.MarshalIndent(suite, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}
