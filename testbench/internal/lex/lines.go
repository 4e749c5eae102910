package lex

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line, in bytes.
const MaxLine = 4096

// ErrLongLine is the error for a line that is longer than MaxLine.
var ErrLongLine = fmt.Errorf("the line is longer than %d bytes", MaxLine)

// Lines returns a scanner of r's lines, whatever their endings and byte order mark.
func Lines(r io.Reader) *bufio.Scanner {
	s := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	s.Buffer(nil, MaxLine+len("\r\n"))
	s.Split(new(splitter).split)
	return s
}

// splitter ends lines at LF, CR or CRLF.
type splitter struct {
	afterCR bool
}

func (s *splitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	rest := data
	if s.afterCR {
		rest = bytes.TrimPrefix(data, []byte("\n"))
	}
	skipped := len(data) - len(rest)
	end := bytes.IndexAny(rest, "\r\n")
	switch {
	case end >= 0:
		s.afterCR = rest[end] == '\r'
		return skipped + end + 1, rest[:end], nil
	case len(rest) > MaxLine:
		return 0, nil, ErrLongLine
	case atEOF && len(rest) > 0:
		return len(data), rest, nil
	}
	return 0, nil, nil
}
