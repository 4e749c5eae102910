package agent_test

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/testbench"
)

// startOnMailboxes has S and H served through their registers.
func startOnMailboxes(t *testing.T, topology string, options testbench.Options) *testbench.Bench {
	options.RealTime = true
	b := startBench(t, topology, options)
	for _, node := range []string{"S", "H"} {
		if err := serveMailbox(t, b, node, agent.Options{GIDTraps: options.GIDTraps}); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

// serveMailbox makes a node external, and serves its registers until the test ends.
func serveMailbox(t *testing.T, b *testbench.Bench, node string, options agent.Options) error {
	dir := t.TempDir()
	if err := b.External(node, dir); err != nil {
		return err
	}
	device, err := regs.Open(regs.Options{
		Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq"), StateFile: filepath.Join(dir, "state"), Timeout: 30 * time.Second,
	})
	if err != nil {
		return err
	}
	t.Cleanup(func() { device.Close() })
	mailbox, err := device.Mailbox()
	if err != nil {
		return err
	}
	a, err := agent.New(device, options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- a.Serve(ctx, mailbox, nil) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return nil
}
