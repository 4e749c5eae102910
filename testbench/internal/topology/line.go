package topology

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

var nodeKeywords = map[string]attrs.NodeType{
	"switch": attrs.Switch,
	"ca":     attrs.CA,
	"hca":    attrs.CA,
	"rt":     attrs.Router,
	"router": attrs.Router,
}

var (
	// nodeShape is what follows the first word of a node's line.
	nodeShape = pattern(`^\d+\s*"`)
	// portShape is the start of a port's line.
	portShape = pattern(`^(@|\[\s*\w+\s*\]\s*["(\[]|\[\s*\d+\s*\])`)
	// shellPrompt is a prompt that names a user at a host, or a host and a folder.
	shellPrompt = pattern(`^[^"=#]*\w(@\w|:\s?[~/]| ~)[^"#]*[$#%>](\s|$)`)
	// toolWarning is what infiniband-diags write to the terminal between two lines of a dump.
	toolWarning = pattern(`^(ibwarn:|iberror:|\S+\.c:\d+[;:])`)
)

func (p *parser) line(c lex.Cursor) error {
	c = lex.Cursor(withoutColors(string(c)))
	if c.Done() {
		return nil
	}
	text := c.Rest()
	if isPlainPortLine(text) {
		return p.portLine(c)
	}
	if isPlainKeywordLine(c) {
		p.node = nil
		return p.keywordLine(c)
	}
	if portShape().MatchString(text) {
		return p.portLine(c)
	}
	if toolWarning().MatchString(text) {
		return nil
	}
	if p.file.listing.read(text, p.file.at) || shellPrompt().MatchString(text) && !startsWithDo(text) {
		p.node = nil
		return nil
	}
	if text[0] == '[' && strings.Contains(text, `"`) {
		return p.portLine(c) // a broken one, which it will explain
	}
	p.node = nil
	return p.keywordLine(c)
}

func isDigit(b byte) bool { return b >= '0' && b <= '9' }

// cutNumber returns what follows the digits that text starts with, if there are any.
func cutNumber(text string) (rest string, found bool) {
	end := 0
	for end < len(text) && isDigit(text[end]) {
		end++
	}
	return text[end:], end > 0
}

// isPlainPortLine and isPlainKeywordLine know nearly all the lines of a large
// file, which would load a third slower if each went through the patterns.
func isPlainPortLine(text string) bool {
	rest, hasNumber := cutNumber(text[1:])
	return text[0] == '[' && hasNumber && strings.HasPrefix(rest, "]")
}

func isPlainKeywordLine(c lex.Cursor) bool {
	key := c.Keyword()
	if nodeKeywords[key] == 0 {
		return key != "" && c.Take("=")
	}
	rest, hasNumber := cutNumber(c.Rest())
	return hasNumber && strings.HasPrefix(rest, ` "`)
}

func startsWithDo(text string) bool {
	c := lex.Cursor(text)
	return strings.EqualFold(c.Word(), "do")
}

// keywordLine reads any line but a port's. A title may start with one of our
// words too, so before the first node a keyword needs a second sign.
func (p *parser) keywordLine(c lex.Cursor) error {
	isLowerCase := unicode.IsLower(rune(c[0]))
	key := c.Keyword()
	rest := c.Rest()
	hasQuote := strings.Contains(rest, `"`)
	afterTitles := len(p.Nodes) > 0
	switch {
	case nodeKeywords[key] != 0 && (hasQuote || afterTitles):
		return p.nodeLine(nodeKeywords[key], c)
	case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "+"):
		return p.settingLine(key, c)
	case key == "include" && (hasQuote || isLowerCase):
		return p.includeLine(c)
	case key == "do" && (hasQuote || isLowerCase || afterTitles):
		return p.commandLine(rest)
	case key == "module" && hasQuote:
		return p.settingLine(key, c)
	case nodeShape().MatchString(rest):
		return fmt.Errorf("unknown node type %q: want Switch, Ca, Hca or Rt", key)
	case guidKeywords[key] != 0 || key == "vendid" || key == "devid" || key == "sysimgguid":
		return fmt.Errorf("%s needs an =", key)
	case key == "smad" && strings.HasPrefix(rest, "-fabric "):
		return errors.New("this is a saved fabric, not a topology: smad sim and smad diff read it")
	case isSettingWithoutEquals(key, c):
		p.warn(p.file.at, "%s needs an =; the line is ignored", key)
	}
	// Anything else is a title, a chassis heading or a tool's message.
	return nil
}

// isSettingWithoutEquals knows a line such as "mtu 1024" or "speed: 7".
func isSettingWithoutEquals(key string, value lex.Cursor) bool {
	value.Take(":")
	trial := initialSettings()
	known, err := trial.set(key, &value)
	return known && err == nil && value.Done()
}

func (p *parser) includeLine(c lex.Cursor) error {
	name, err := c.Quoted()
	if err != nil {
		return err
	}
	return p.include(name)
}

func (p *parser) commandLine(command string) error {
	if len(p.Commands) == maxCommands {
		return fmt.Errorf("more than %d commands", maxCommands)
	}
	p.Commands = append(p.Commands, Command{Line: command, Module: p.module, At: p.file.at})
	return nil
}

func checkName(name string) error {
	if strings.ContainsAny(name, "#@") {
		return fmt.Errorf("the name %q may not hold # or @", name)
	}
	return nil
}
