// Package lex reads the lines and words that topology files and the console share.
package lex

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/smad/smad/hw"
)

// Cursor is the unread part of a line. Every method skips leading space.
type Cursor string

// Rest returns what is left, trimmed.
func (c *Cursor) Rest() string {
	text := string(*c)
	if text != "" && isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return text // TrimSpace here took an eighth of a large topology's parsing
	}
	text = strings.TrimSpace(text)
	*c = Cursor(text)
	return text
}

func isVisibleASCII(b byte) bool { return b > ' ' && b < unicode.MaxASCII }

// Done reports whether nothing but a comment is left.
func (c *Cursor) Done() bool { return c.Rest() == "" || (*c)[0] == '#' }

// AtDigit reports whether a decimal digit comes next.
func (c *Cursor) AtDigit() bool {
	rest := c.Rest()
	return rest != "" && rest[0] >= '0' && rest[0] <= '9'
}

// End returns an error unless the cursor is Done.
func (c *Cursor) End() error {
	if !c.Done() {
		return fmt.Errorf("unexpected %q", c.Word())
	}
	return nil
}

// Take consumes prefix if it comes next.
func (c *Cursor) Take(prefix string) bool {
	rest, ok := strings.CutPrefix(c.Rest(), prefix)
	*c = Cursor(rest)
	return ok
}

func (c *Cursor) until(stop func(rune) bool) string {
	rest := c.Rest()
	n := strings.IndexFunc(rest, stop)
	if n < 0 {
		n = len(rest)
	}
	*c = Cursor(rest[n:])
	return rest[:n]
}

// Word consumes everything up to the next space.
func (c *Cursor) Word() string { return c.until(unicode.IsSpace) }

// Keyword consumes a run of letters, and returns it in lower case.
func (c *Cursor) Keyword() string {
	return strings.ToLower(c.until(func(r rune) bool { return !unicode.IsLetter(r) }))
}

// Name consumes a quoted name, or a bare one that ends at a space or bracket.
func (c *Cursor) Name() (string, error) {
	if strings.HasPrefix(c.Rest(), `"`) {
		return c.Quoted()
	}
	name := c.until(func(r rune) bool { return r == '[' || unicode.IsSpace(r) })
	if name == "" {
		return "", errors.New("a node's name is missing")
	}
	return name, nil
}

// Quoted consumes text in double quotes, which has no escapes.
func (c *Cursor) Quoted() (string, error) {
	if !c.Take(`"`) {
		return "", fmt.Errorf(`want a name in straight double quotes, found %q`, c.Word())
	}
	text, rest, closed := strings.Cut(string(*c), `"`)
	if !closed {
		return "", errors.New("a closing quote is missing")
	}
	*c = Cursor(rest)
	return text, nil
}

// Token consumes a run of letters and digits.
func (c *Cursor) Token() string {
	return c.until(func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Number consumes a decimal or 0x number in a range; what names it in an error.
func (c *Cursor) Number(what string, least, most uint64) (uint64, error) {
	whole := *c
	digits, isHex := strings.CutPrefix(strings.ToLower(c.Token()), "0x")
	base := 10
	if isHex {
		base = 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	switch {
	case whole.Done():
		return 0, fmt.Errorf("%s is missing", what)
	case err != nil:
		return 0, fmt.Errorf("%s %q is not a decimal or 0x number of 64 bits", what, whole.Word())
	case n < least || n > most:
		return 0, fmt.Errorf("%s %d is out of range: want %d to %d", what, n, least, most)
	}
	return n, nil
}

// Port consumes a port number in brackets, if one comes next.
func (c *Cursor) Port() (port uint8, found bool, err error) {
	if !c.Take("[") {
		return 0, false, nil
	}
	n, err := c.Number("port", 0, hw.MaxPorts)
	if err == nil && !c.Take("]") {
		err = errors.New("a closing bracket is missing")
	}
	return uint8(n), true, err
}
