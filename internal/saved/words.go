package saved

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// word is KEY or KEY=VALUE. Either part may be in quotes, as Go writes them.
type word struct {
	key, value string
	quoted     bool // the value
}

func (w word) is(key string) bool { return strings.EqualFold(w.key, key) }

// isFlag is false for off=0, which would otherwise mean the opposite of what it says.
func (w word) isFlag(key string) bool { return w.is(key) && w.value == "" }

func (w word) unexpected() error { return fmt.Errorf("unexpected %.40q", w.key) }

// splitWords appends the words of a line that has no space at either end.
func splitWords(words []word, line string) ([]word, error) {
	for line != "" {
		var w word
		var err error
		w.key, line, err = cutText(line, " \t=")
		if err != nil {
			return nil, err
		}
		if value, hasValue := strings.CutPrefix(line, "="); hasValue {
			w.quoted = strings.HasPrefix(value, `"`)
			w.value, line, err = cutText(value, " \t")
			if err != nil {
				return nil, err
			}
		}
		words = append(words, w)
		line = strings.TrimLeft(line, " \t")
	}
	return words, nil
}

// cutText cuts off quoted text, or else the text up to one of the bytes of ends.
func cutText(line, ends string) (text, rest string, err error) {
	if !strings.HasPrefix(line, `"`) {
		end := strings.IndexAny(line, ends)
		if end < 0 {
			end = len(line)
		}
		return line[:end], line[end:], nil
	}
	quoted, err := strconv.QuotedPrefix(line)
	if err != nil {
		return "", "", errors.New("text in quotes has a bad escape or no end")
	}
	text, err = strconv.Unquote(quoted)
	return text, line[len(quoted):], err
}

// parseNumber reads a decimal or 0x number. Its error does not show the text, which may be a key.
func parseNumber(what, text string, bits int) (uint64, error) {
	base := 10
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		text = digits
		base = 16
	}
	n, err := strconv.ParseUint(text, base, bits)
	if err != nil {
		return 0, fmt.Errorf("%s is not a number of %d bits", what, bits)
	}
	return n, nil
}

// parseRange reads FIRST-LAST.
func parseRange(w word, bits int) (first, last uint64, err error) {
	firstText, lastText, _ := strings.Cut(w.value, "-")
	first, firstErr := parseNumber(w.key, firstText, bits)
	last, lastErr := parseNumber(w.key, lastText, bits)
	if firstErr != nil || lastErr != nil || first > last {
		return 0, 0, fmt.Errorf("%s is not a range FIRST-LAST of numbers of %d bits", w.key, bits)
	}
	return first, last, nil
}
