// Package ctl is the control socket of a bench or a daemon, and its client.
//
// The client writes one command on one line. It may put a line of JSON before
// it, the preface, which says more about the caller. The server answers with
// lines of JSON, the last of which has "ok" or "error". A command ends when its
// client closes the socket.
package ctl

import (
	"encoding/json"
	"unicode/utf8"
)

// DaemonHelp lists a daemon's commands.
const DaemonHelp = `  status          the node and each of its ports
  watch           traps, state changes, refused Sets and dropped MADs, as they happen
  port N enable   let a disabled port train again
  port N disable  take a port's link down, and keep it down
  port N reset    drop a port's link, and train it again
  describe TEXT   set the node's description
  reload          read the configuration again
  help            this list`

// BenchSocket returns the abstract socket of the bench with this IBSIM_SOCKNAME.
func BenchSocket(name string) string { return "@" + name + ":smad-ctl" }

// prefaceVersion is the version of the preface that this package writes and reads.
const prefaceVersion = 1

// preface holds its texts as bytes, since a JSON string must be UTF-8.
type preface struct {
	Version    int      `json:"version"`
	Dir        []byte   `json:"dir,omitempty"`
	Args       [][]byte `json:"args,omitempty"`
	WantResult bool     `json:"want_result,omitempty"`
}

// message is one line of an answer. Apart from Exact, one field is set.
type message struct {
	Output   string          `json:"output,omitempty"`
	Node     *Node           `json:"node,omitempty"`
	Result   json.RawMessage `json:"result,omitempty"`
	Watching bool            `json:"watching,omitempty"`
	Event    *Event          `json:"event,omitempty"`
	Error    string          `json:"error,omitempty"`
	OK       bool            `json:"ok,omitempty"`

	// Exact repeats the user's texts, if one of them is not UTF-8.
	Exact [][]byte `json:"exact,omitempty"`
}

// userTexts returns the fields that may hold any bytes.
func (m *message) userTexts() []*string {
	switch {
	case m.Node != nil:
		return []*string{&m.Node.Name, &m.Node.Description}
	case m.Event != nil:
		return []*string{&m.Event.Node}
	}
	return []*string{&m.Output, &m.Error}
}

func (m message) send(out *json.Encoder) error {
	allValid := true
	for _, text := range m.userTexts() {
		allValid = allValid && utf8.ValidString(*text)
	}
	if !allValid {
		for _, text := range m.userTexts() {
			m.Exact = append(m.Exact, []byte(*text))
		}
	}
	return out.Encode(m)
}

func receive(in *json.Decoder) (message, error) {
	var m message
	if err := in.Decode(&m); err != nil {
		return m, err
	}
	if texts := m.userTexts(); len(texts) == len(m.Exact) {
		for i, text := range texts {
			*text = string(m.Exact[i])
		}
	}
	return m, nil
}
