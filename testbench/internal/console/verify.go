package console

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/smad/smad/testbench/internal/verify"
)

func init() {
	register(command{
		usage:    "Verify [WHAT...] [sl=N] [within=TIME]",
		effect:   "judge the tables: lids, unicast, credit-loops, multicast, partitions",
		run:      (*call).verify,
		unlocked: true,
	})
}

var checkNames = map[string]verify.Checks{
	"lids":         verify.LIDs,
	"unicast":      verify.Unicast,
	"credit-loops": verify.CreditLoops,
	"multicast":    verify.Multicast,
	"partitions":   verify.Partitions,
	"all":          verify.All,
}

var errVerdict = errors.New("the fabric fails verification")

// verifyPause is the least time between two tries. A longer try is followed by as
// long a pause, so that a manager has the bench for half of the time.
const verifyPause = 100 * time.Millisecond

// verifyOptions is what Verify is asked for.
type verifyOptions struct {
	verify.Options
	within time.Duration // for which a failed verdict is tried again
}

func (c *call) verify() (Result, error) {
	options := verifyOptions{Options: verify.Options{Slow: c.warnOfSlowSA}}
	for !c.args.Done() {
		if err := c.verifyOption(&options); err != nil {
			return nil, err
		}
	}
	if options.Checks == 0 {
		options.Checks = verify.All
	}
	deadline := c.fabricTime() + options.within
	for {
		began := c.fabricTime()
		isLastTry := began >= deadline
		options.StopAtFailure = !isLastTry
		report, err := verify.Run(c.ctx, c.Fabric, options.Options)
		switch {
		case err != nil:
			return nil, err
		case report.OK:
			return report, nil
		case isLastTry:
			return report, errVerdict
		}
		now := c.fabricTime()
		pause := max(verifyPause, now-began)
		if err := c.sleep(min(pause, deadline-now)); err != nil {
			return nil, err
		}
	}
}

func (c *call) fabricTime() (now time.Duration) {
	c.locked(func() { now = c.Fabric.Now() })
	return now
}

func (c *call) warnOfSlowSA(paths int64) {
	if c.request.Output != nil {
		fmt.Fprintf(c.request.Output, "# asking the SA for %d paths; if they have one SL, sl=N is much faster\n", paths)
	}
}

func (c *call) verifyOption(options *verifyOptions) (err error) {
	whole := c.args
	key := c.args.Keyword()
	switch {
	case key == "sl" && c.args.Take("="):
		sl, err := c.args.Number("sl", 0, maxSL)
		options.SL = new(uint8(sl))
		return err
	case key == "within" && c.args.Take("="):
		options.within, err = c.duration(maxWait)
		return err
	}
	c.args = whole
	word := c.args.Word()
	check, known := checkNames[strings.ToLower(word)]
	if !known {
		return fmt.Errorf("unknown check %q: want lids, unicast, credit-loops, multicast or partitions", word)
	}
	options.Checks |= check
	return nil
}
