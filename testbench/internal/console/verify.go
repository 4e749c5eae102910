package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/smad/smad/testbench/internal/verify"
)

func init() {
	register(command{
		usage:    "Verify [WHAT...] [sl=N]",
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

func (c *call) verify() (Result, error) {
	options, err := c.verifyOptions()
	if err != nil {
		return nil, err
	}
	if c.request.Output != nil {
		options.Slow = func(paths int64) {
			fmt.Fprintf(c.request.Output, "# asking the SA for %d paths; if they have one SL, sl=N is much faster\n", paths)
		}
	}
	report, err := verify.Run(c.ctx, c.Fabric, options)
	if err != nil {
		return nil, err
	}
	if !report.OK {
		return report, errVerdict
	}
	return report, nil
}

func (c *call) verifyOptions() (verify.Options, error) {
	var options verify.Options
	for !c.args.Done() {
		peek := c.args
		if peek.Keyword() == "sl" && peek.Take("=") {
			c.args = peek
			sl, err := c.args.Number("sl", 0, maxSL)
			if err != nil {
				return options, err
			}
			options.SL = new(uint8(sl))
			continue
		}
		word := c.args.Word()
		check, known := checkNames[strings.ToLower(word)]
		if !known {
			return options, fmt.Errorf("unknown check %q: want lids, unicast, credit-loops, multicast or partitions", word)
		}
		options.Checks |= check
	}
	if options.Checks == 0 {
		options.Checks = verify.All
	}
	return options, nil
}
