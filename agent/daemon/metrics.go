package daemon

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/smad/smad/agent/daemon/internal/prom"
)

// collectTimeout is how long a scrape waits for a busy agent.
const collectTimeout = 2 * time.Second

// listenForScrapes serves the metrics, if they are on, until the daemon stops.
func (d *Daemon) listenForScrapes(ctx context.Context, helpers *sync.WaitGroup) error {
	address := d.started.metrics.Listen.address
	if !address.IsValid() {
		return nil
	}
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
	if err != nil {
		return fmt.Errorf("metrics: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	d.tally = newTally()
	process := prom.NewProcess()
	helpers.Go(func() {
		prom.Serve(listener, func(page *prom.Page) {
			releaseGarbage() // the last scrape's
			process.AddTo(page)
			d.collect(ctx, page)
		})
	})
	d.log.Info("metrics", "url", fmt.Sprintf("http://%v/metrics", listener.Addr()))
	return nil
}

// collect fills a page. While the device hangs, only its own metrics are missing.
func (d *Daemon) collect(ctx context.Context, page *prom.Page) {
	ctx, cancel := context.WithTimeout(ctx, collectTimeout)
	defer cancel()
	var ofDevice Metrics
	err := d.loop.call(ctx, func() error {
		for _, collect := range d.setup.collectors {
			if err := collect(&ofDevice); err != nil {
				d.log.Error("reading counters", "err", err)
			}
		}
		return nil
	})
	if err == nil {
		page.Merge(&ofDevice.page)
	}

	hanging := 0.0
	if d.loop.isHanging() {
		hanging = 1
	}
	page.Gauge("smad_device_hanging", hanging)
	page.Counter("smad_log_lines_lost_total", d.output.Lost())
	d.tally.addTo(page)
}
