package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/smad/smad/testbench/internal/console"
	"github.com/smad/smad/testbench/internal/lex"
)

// answer has the keys of smad ctl --json.
type answer struct {
	OK     bool           `json:"ok"`
	Error  string         `json:"error,omitempty"`
	Output string         `json:"output,omitempty"`
	Result console.Result `json:"result,omitempty"`
}

// serveCommand runs the line in the request's body. The answer has its text if
// the query says text, and otherwise its result.
func (s *Server) serveCommand(w http.ResponseWriter, r *http.Request) {
	line, err := io.ReadAll(http.MaxBytesReader(w, r.Body, lex.MaxLine))
	if err != nil || strings.ContainsAny(string(line), "\r\n") {
		http.Error(w, "A command is one line of at most 4,096 bytes.", http.StatusBadRequest)
		return
	}
	var text shortText
	request := console.Request{Line: string(line), NoFiles: true}
	wantsText := r.URL.Query().Has("text")
	if wantsText {
		request.Output = &text
	}
	start := time.Now()
	result, err := s.run(r.Context(), request)
	// The page repeats a command the less often, the longer it takes.
	w.Header().Set("Server-Timing", fmt.Sprint("command;dur=", time.Since(start).Milliseconds()))
	reply := answer{OK: err == nil, Output: text.String()}
	if err != nil {
		reply.Error = err.Error()
	}
	if !wantsText {
		reply.Result = result
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(impatientWriter{w}).Encode(reply) // the client has gone
}

// maxText is more than anybody reads on a page. A large fabric's Dump is gigabytes.
const maxText = 1 << 20

var errLongText = errors.New("the rest is too long for the page: use smad ctl")

type shortText struct {
	text []byte
}

func (t *shortText) Write(more []byte) (int, error) {
	if len(t.text)+len(more) > maxText {
		return 0, errLongText
	}
	t.text = append(t.text, more...)
	return len(more), nil
}

func (t *shortText) String() string { return string(t.text) }
