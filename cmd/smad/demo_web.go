package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/topo"
)

// runWebDemo serves the page of a small fat tree until ctx ends.
func runWebDemo(ctx context.Context, address string, out io.Writer) error {
	var topology strings.Builder
	if err := topo.Generate(&topology, "fattree 4 3", topo.Options{Rate: "4xHDR"}); err != nil {
		return err
	}
	// One end of one cable is old, to give the page something to show.
	text := strings.Replace(topology.String(), "\"C1\"[2]\t# 4xHDR", "\"C1\"[2]\t# 1xQDR", 1)
	bench, err := testbench.New(text, testbench.Options{RealTime: true})
	if err != nil {
		return err
	}
	defer bench.Close()
	manager, err := bench.Attach("")
	if err != nil {
		return err
	}
	manager.SetSM(true)
	if err := manager.BringUp(); err != nil {
		return err
	}
	url, err := bench.ServeWeb(address)
	if err != nil {
		return err
	}
	err = cli.UnlessStalled(ctx, func() error {
		_, err := fmt.Fprintf(out, "The page is at %s\nPull a cable there: a toy manager routes around it. Ctrl-C ends the demo.\n", url)
		return err
	})
	if err == nil {
		keepRouted(ctx, bench, manager)
	}
	return err
}

// keepRouted represses each trap, and brings the fabric up afresh when a link has changed.
func keepRouted(ctx context.Context, bench *testbench.Bench, manager *testbench.Host) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-bench.Done():
			return
		case m := <-manager.Inbox():
			answerAsToyManager(manager, m)
		}
	}
}

// answerAsToyManager ignores failures: the user may have cut the way, or locked a port.
func answerAsToyManager(manager *testbench.Host, m attrs.MAD) {
	if m.Class() == attrs.ClassSubnAdm && !m.Method().IsResponse() {
		const managerLID = 1 // Verify asks from the manager's own port
		m.Answer(attrs.StatusUnsupportedAttribute)
		_ = manager.Send(managerLID, m)
		return
	}
	if m.Method() != attrs.MethodTrap {
		return
	}
	notice := (*attrs.Notice)(m.Data())
	m.SetMethod(attrs.MethodTrapRepress)
	_ = manager.Send(notice.IssuerLID(), m)
	if notice.Trap() == attrs.TrapLinkState {
		_ = manager.BringUp()
	}
}
