package result

import (
	"fmt"
	"io"
	"time"

	"github.com/smad/smad/attrs"
)

// Until is the answer of Until.
type Until struct {
	Condition string `json:"condition"`
	Met       bool   `json:"met"`
	// Seconds and SMPs run from the start of the wait to its end or, for a quiet
	// fabric, to the manager's last Set. SMPs counts the Gets and Sets that were sent.
	Seconds float64 `json:"seconds"`
	SMPs    uint64  `json:"smps"`
	// Node and Port are what met the condition or, if it was not met, what still fails it.
	Node string `json:"node,omitempty"`
	Port *Port  `json:"port,omitempty"`
}

// WriteText implements [Result].
func (u *Until) WriteText(w io.Writer) error {
	verdict := "met"
	if !u.Met {
		verdict = "not met"
	}
	elapsed := time.Duration(u.Seconds * float64(time.Second)).Round(100 * time.Microsecond)
	line := fmt.Sprintf("%s: %s after %v and %d SMPs", u.Condition, verdict, elapsed, u.SMPs)
	if u.Port != nil {
		line += fmt.Sprintf(", at %v", u.Port)
	} else if u.Node != "" {
		line += fmt.Sprintf(", at %q", u.Node)
	}
	_, err := fmt.Fprintln(w, line)
	return err
}

// Add is the answer of Add.
type Add struct {
	Node string     `json:"node"`
	GUID attrs.GUID `json:"guid"`
}

// WriteText implements [Result].
func (a *Add) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "added %q with GUID %v\n", a.Node, a.GUID)
	return err
}

// Membership is the answer of Join and Leave.
type Membership struct {
	Port   Port       `json:"port"`
	Member bool       `json:"member"` // whether it now is one
	MGID   attrs.GID  `json:"mgid"`
	MLID   attrs.LID  `json:"mlid"`
	PKey   attrs.PKey `json:"pkey"`
	QKey   attrs.QKey `json:"qkey"`
	SL     uint8      `json:"sl"`
}

// WriteText implements [Result].
func (m *Membership) WriteText(w io.Writer) error {
	verb := "joined"
	if !m.Member {
		verb = "left"
	}
	_, err := fmt.Fprintf(w, "%v %s %v: MLID %#x, P_Key %v, Q_Key %v, SL %d\n", m.Port, verb, m.MGID, uint32(m.MLID), m.PKey, m.QKey, m.SL)
	return err
}
