package console

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/lex"
	"github.com/smad/smad/testbench/internal/wait"
	"github.com/smad/smad/testbench/result"
)

const conditions = `active | down|init|armed|active "node"[port] | quiet [PERIOD] | master ["node"] | trap N ["node"] | smp N | set ATTRIBUTE ["node"]`

func init() {
	register(command{usage: "Until CONDITION TIME-OUT", effect: "wait for " + conditions, run: (*call).until, unlocked: true})
}

// condition gives a wait what it waits for.
type condition func(*wait.Wait)

var portStates = map[string]attrs.PortState{
	"down":   attrs.Down,
	"init":   attrs.Init,
	"armed":  attrs.Armed,
	"active": attrs.Active,
}

func (c *call) until() (Result, error) {
	timeout, err := c.takeTimeout()
	if err != nil {
		return nil, err
	}
	text := c.args.Rest()
	var w *wait.Wait
	c.locked(func() { w, err = c.startWait(timeout) })
	if err != nil {
		return nil, err
	}
	err = c.await(w.Done(), w.Cancel)
	if err != nil {
		return nil, err
	}
	var answer *result.Until
	c.locked(func() { answer = untilResult(text, w.Outcome()) })
	if !answer.Met {
		return answer, fmt.Errorf("timed out after %v waiting for %s", timeout, text)
	}
	return answer, nil
}

// takeTimeout cuts the last word off the line, and a comment after it.
func (c *call) takeTimeout() (time.Duration, error) {
	line := withoutComment(c.args.Rest())
	space := strings.LastIndexFunc(line, unicode.IsSpace)
	if space < 0 {
		return 0, errors.New("want a condition and then a time-out, as in: Until active 10s")
	}
	c.args = lex.Cursor(line[space:])
	timeout, err := c.duration(maxWait)
	if err != nil {
		return 0, fmt.Errorf("the last word is the time-out: %w", err)
	}
	c.args = lex.Cursor(line[:space])
	return timeout, nil
}

// withoutComment cuts a line at the first word outside quotes that starts with #.
func withoutComment(line string) string {
	quoted := false
	startsWord := true
	for i, r := range line {
		if r == '#' && startsWord && !quoted {
			return strings.TrimSpace(line[:i])
		}
		if r == '"' {
			quoted = !quoted
		}
		startsWord = unicode.IsSpace(r)
	}
	return line
}

func (c *call) startWait(timeout time.Duration) (*wait.Wait, error) {
	apply, err := c.condition(timeout)
	if err != nil {
		return nil, err
	}
	if err := c.args.End(); err != nil {
		return nil, err
	}
	w := c.Bench.Waiter().Start(timeout)
	apply(w)
	return w, nil
}

func (c *call) condition(timeout time.Duration) (condition, error) {
	word := strings.ToLower(c.args.Word())
	if word == "active" && c.args.Done() {
		return (*wait.Wait).ForActive, nil
	}
	if state, isState := portStates[word]; isState {
		p, err := c.port()
		return func(w *wait.Wait) { w.ForState(p, state) }, err
	}
	switch word {
	case "quiet":
		return c.quietCondition(timeout)
	case "master":
		n, err := c.optionalNode()
		return func(w *wait.Wait) { w.ForMaster(n) }, err
	case "trap":
		return c.trapCondition()
	case "smp":
		count, err := c.args.Number("the number of SMPs", 1, math.MaxUint64)
		return func(w *wait.Wait) { w.ForSMP(count) }, err
	case "set":
		return c.setCondition()
	}
	return nil, fmt.Errorf("unknown condition %q: want %s", word, conditions)
}

// optionalNode returns nil at the end of the line.
func (c *call) optionalNode() (*fabric.Node, error) {
	if c.args.Done() {
		return nil, nil
	}
	return c.node()
}

// quietPeriod is the usual time without a Set after which a manager has stopped. It
// is above the 1.07 s for which opensm's settings let a node hold a trap back.
const quietPeriod = 1500 * time.Millisecond

func (c *call) quietCondition(timeout time.Duration) (condition, error) {
	period := min(quietPeriod, timeout/2)
	if !c.args.Done() {
		given, err := c.duration(maxWait)
		if err != nil {
			return nil, err
		}
		if given >= timeout {
			return nil, errors.New("the time-out must be longer than the quiet period")
		}
		period = given
	}
	return func(w *wait.Wait) { w.ForQuiet(period) }, nil
}

func (c *call) trapCondition() (condition, error) {
	trap, err := c.args.Number("the trap's number", 0, math.MaxUint16)
	if err != nil {
		return nil, err
	}
	n, err := c.optionalNode()
	return func(w *wait.Wait) { w.ForTrap(n, attrs.Trap(trap)) }, err
}

func (c *call) setCondition() (condition, error) {
	id, err := c.attribute(attrs.ClassSubnRouted)
	if err != nil {
		return nil, err
	}
	n, err := c.optionalNode()
	return func(w *wait.Wait) { w.ForSet(n, id) }, err
}

// await waits, without the lock, for work that a timer of the fabric bounds. If
// the call is interrupted first, it cancels that work.
func (c *call) await(done <-chan struct{}, cancel func()) error {
	if !c.Fabric.RealTime() {
		c.Fabric.AdvanceUntil(c.ctx, done)
	}
	select {
	case <-done:
		return nil
	case <-c.ctx.Done():
		c.locked(cancel)
		return c.interrupted()
	}
}

func untilResult(condition string, outcome wait.Outcome) *result.Until {
	answer := &result.Until{Condition: condition, Met: outcome.Met, Seconds: outcome.Elapsed.Seconds(), SMPs: outcome.SMPs}
	if outcome.Node != nil {
		answer.Node = outcome.Node.ID
	}
	if outcome.Port != nil {
		answer.Port = new(portName(outcome.Port))
	}
	return answer
}
