package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// How many requests are in flight by default. Real links have no flow control for
// SMPs, so ibdiagnet keeps to eight. A simulator loses none.
const (
	outstandingOnUmad  = 8
	outstandingOnIBSim = 32
)

// clientFlags say how check and snapshot reach a fabric. They are spelled as in
// infiniband-diags.
type clientFlags struct {
	ibsim       bool
	adapter     string
	port        uint8
	mkey        string
	timeoutMS   uint32
	outstanding int
}

func (f *clientFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.ibsim, "ibsim", false, "use the simulator that IBSIM_SOCKNAME or IBSIM_SERVER_NAME names, not /dev/infiniband")
	flags.StringVarP(&f.adapter, "Ca", "C", "", "the local `adapter`; with --ibsim, the node to attach to (default $SIM_HOST)")
	flags.Uint8VarP(&f.port, "Port", "P", 0, "the adapter's `port` (default the first that is Active)")
	flags.StringVarP(&f.mkey, "m_key", "y", "", "the fabric's M_Key, a `number`")
	flags.Uint32VarP(&f.timeoutMS, "timeout", "t", uint32(madclient.DefaultTimeout.Milliseconds()), "how many `milliseconds` each of three tries waits")
	flags.IntVar(&f.outstanding, "outstanding_smps", 0, "how many `requests` are in flight (default 8, or 32 with --ibsim)")
}

// connect uses the key of the flags.
func (f *clientFlags) connect(ctx context.Context) (*madclient.Client, error) {
	key, err := strconv.ParseUint(cmp.Or(f.mkey, "0"), 0, 64)
	if err != nil {
		return nil, errors.New("--m_key is not a 64-bit number")
	}
	return f.connectWithKey(ctx, attrs.MKey(key))
}

func (f *clientFlags) connectWithKey(ctx context.Context, key attrs.MKey) (*madclient.Client, error) {
	if f.timeoutMS == 0 {
		return nil, errors.New("--timeout is at least 1")
	}
	if f.outstanding < 0 || f.outstanding > madclient.MaxOutstanding {
		return nil, fmt.Errorf("--outstanding_smps is from 1 to %d", madclient.MaxOutstanding)
	}
	options := madclient.Options{
		MKey:        key,
		Timeout:     time.Duration(f.timeoutMS) * time.Millisecond,
		Outstanding: cmp.Or(f.outstanding, outstandingOnUmad),
	}
	if f.ibsim {
		options.Outstanding = cmp.Or(f.outstanding, outstandingOnIBSim)
	}
	// Handing each reply to a second thread makes a snapshot take half as long again.
	runtime.GOMAXPROCS(1)
	wire, err := f.openWire(ctx)
	if err != nil {
		return nil, err
	}
	return madclient.New(ctx, wire, options)
}

func (f *clientFlags) openWire(ctx context.Context) (madclient.Wire, error) {
	if !f.ibsim {
		return madclient.OpenUmad(f.adapter, attrs.PortNum(f.port))
	}
	where := madclient.IBSim{SocketName: socketName(), Node: cmp.Or(f.adapter, os.Getenv("SIM_HOST"))}
	if f.port != 0 {
		if where.Node == "" {
			return nil, errors.New("with --ibsim, --Port needs a node: give --Ca")
		}
		where.Node += fmt.Sprintf("[%d]", f.port)
	}
	if server := os.Getenv("IBSIM_SERVER_NAME"); server != "" {
		port, err := strconv.ParseUint(cmp.Or(os.Getenv("IBSIM_SERVER_PORT"), "7070"), 10, 16)
		if err != nil {
			return nil, fmt.Errorf("IBSIM_SERVER_PORT: %w", err)
		}
		addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", server)
		if err != nil {
			return nil, err
		}
		where.UDP = netip.AddrPortFrom(addresses[0].Unmap(), uint16(port))
	}
	return where.Open()
}

func discover(ctx context.Context, client *madclient.Client, progress *progressLine) (*survey.Fabric, error) {
	defer progress.clear()
	return survey.Discover(ctx, client, func(nodes int) { progress.show("found %d nodes", nodes) })
}

// progressLine is a line on the terminal that is written over. It shows nothing
// if standard error goes elsewhere.
type progressLine struct {
	isTerminal bool
	shown      time.Time // zero while the line is empty
}

func newProgressLine() *progressLine {
	info, err := os.Stderr.Stat()
	return &progressLine{isTerminal: err == nil && info.Mode()&os.ModeCharDevice != 0}
}

const eraseLine = "\r\x1b[K"

func (p *progressLine) show(format string, args ...any) {
	const interval = 100 * time.Millisecond
	if p.isTerminal && time.Since(p.shown) >= interval {
		fmt.Fprintf(os.Stderr, eraseLine+format, args...)
		p.shown = time.Now()
	}
}

func (p *progressLine) clear() {
	if !p.shown.IsZero() {
		fmt.Fprint(os.Stderr, eraseLine)
		p.shown = time.Time{}
	}
}
