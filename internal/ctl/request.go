package ctl

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	maxLine    = 8192
	maxRequest = 64 << 10 // with the preface
)

// request is one command, in the two forms that targets read.
type request struct {
	line       string
	args       []string // as the caller's shell split them
	dir        string
	wantResult bool
}

func newRequest(args []string) request {
	r := request{line: joinArgs(args), args: args}
	if len(args) == 1 {
		r.args = splitLine(r.line)
	}
	return r
}

// joinArgs makes a console line of arguments. It puts back the quotes that the
// shell took from a name or a text with spaces.
func joinArgs(args []string) string {
	const describeText = 2 // Describe NODE TEXT
	hasText := strings.EqualFold(args[0], "describe") && len(args) == describeText+1
	words := []string{args[0]}
	for i, arg := range args[1:] {
		isText := hasText && i+1 == describeText
		isPhrase := arg == "" || strings.ContainsAny(arg, " \t")
		if isText && !isQuoted(arg) || isPhrase && !strings.HasPrefix(arg, `"`) {
			arg = `"` + arg + `"`
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

// isQuoted reports whether text has quotes at both ends, and no others.
func isQuoted(text string) bool {
	return strings.Count(text, `"`) == 2 && strings.HasPrefix(text, `"`) && strings.HasSuffix(text, `"`)
}

// splitLine splits a line at spaces. All between the outermost quotes is one
// word, as for the console's Describe.
func splitLine(line string) []string {
	first := strings.IndexByte(line, '"')
	last := strings.LastIndexByte(line, '"')
	if first == last {
		return strings.Fields(line)
	}
	words := append(strings.Fields(line[:first]), line[first+1:last])
	return append(words, strings.Fields(line[last+1:])...)
}

func (r *request) isWatch() bool { return strings.EqualFold(r.line, "watch") }

// statusOf returns the node that a status command names. With more than a node
// after it, Status is the console's command.
func (r *request) statusOf() (node string, isStatus bool) {
	word, node, _ := strings.Cut(r.line, " ")
	node = strings.TrimSpace(node)
	isOneName := isQuoted(node) || !strings.Contains(node, " ")
	return strings.Trim(node, `"`), strings.EqualFold(word, "status") && isOneName
}

// encode returns the request as it is sent. Status and watch go without a
// preface, so that they work on a daemon of any release.
func (r *request) encode() ([]byte, error) {
	if strings.ContainsAny(r.line, "\r\n") {
		return nil, errors.New("a command is one line")
	}
	if _, isStatus := r.statusOf(); isStatus || r.isWatch() {
		return []byte(r.line + "\n"), nil
	}
	head := preface{Version: prefaceVersion, Dir: []byte(r.dir), WantResult: r.wantResult}
	for _, arg := range r.args {
		head.Args = append(head.Args, []byte(arg))
	}
	data, err := json.Marshal(head)
	return fmt.Appendf(data, "\n%s\n", r.line), err
}

var errLongRequest = errors.New("want one line of at most " + strconv.Itoa(maxLine) + " bytes")

func readRequest(conn io.Reader) (request, error) {
	in := bufio.NewReader(io.LimitReader(conn, maxRequest))
	var head preface
	line, err := in.ReadString('\n')
	if err == nil && strings.HasPrefix(line, "{") {
		if json.Unmarshal([]byte(line), &head) != nil || head.Version != prefaceVersion {
			return request{}, errors.New("the client is of a later release, or not smad")
		}
		line, err = in.ReadString('\n')
	}
	if err != nil || len(line) > maxLine {
		return request{}, errLongRequest
	}
	r := request{line: strings.TrimSpace(line), dir: string(head.Dir), wantResult: head.WantResult}
	for _, arg := range head.Args {
		r.args = append(r.args, string(arg))
	}
	if r.args == nil {
		r.args = splitLine(r.line)
	}
	return r, nil
}
