package testbench

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/internal/capture"
	"github.com/smad/smad/testbench/internal/console"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
)

// Load builds the fabric that a file describes. A topology's links are trained,
// and wait in Init for a manager. A saved fabric or a snapshot comes back as it
// was, whatever the options say of its kind and its tables.
func Load(path string, options Options) (*Bench, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return build(path, f, options)
}

// New is Load for the text of a file.
func New(text string, options Options) (*Bench, error) {
	return build("topology", strings.NewReader(text), options)
}

func build(name string, r io.Reader, o Options) (*Bench, error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	o.SocketName = cmp.Or(o.SocketName, "sim")
	f, commands, err := readFabric(name, bufio.NewReader(r), o)
	if err != nil {
		return nil, err
	}
	o.OmniPath = f.Nodes[0].Info.Has(hw.OmniPath)
	b := &Bench{fabric: f, service: newService(f, o)}
	if err := b.prepare(commands, o); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (o *Options) forFabric() fabric.Options {
	return fabric.Options{
		OmniPath:            o.OmniPath,
		RealTime:            o.RealTime,
		AllowDuplicateGUIDs: o.AllowDuplicateGUIDs,
		GIDTraps:            o.GIDTraps,
		Seed:                o.Seed,
		LinearCap:           o.LinearCap,
		MulticastCap:        o.MulticastCap,
	}
}

// readFabric builds the fabric of either kind of file. It returns a topology's commands too.
func readFabric(name string, r *bufio.Reader, o Options) (*fabric.Fabric, []topology.Command, error) {
	if saved.Detect(r) {
		f, err := restore(name, r, o)
		return f, nil, err
	}
	t, err := topology.Read(name, r, topology.Options{AllowDuplicateGUIDs: o.AllowDuplicateGUIDs})
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range t.Warnings {
		o.Log.Warn(warning)
	}
	commands := t.Commands // so that the rest of t can be freed while the fabric is built
	f, err := fabric.New(t, o.forFabric())
	return f, commands, err
}

func restore(name string, r io.Reader, o Options) (*fabric.Fabric, error) {
	from, err := saved.Read(name, r)
	if err != nil {
		return nil, err
	}
	f, err := fabric.Restore(from, o.forFabric())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	warnOfUnknown(name, from, o.Log)
	return f, nil
}

// warnOfUnknown tells of the gaps that make a fabric forward otherwise than its original.
func warnOfUnknown(name string, from *saved.Fabric, log *slog.Logger) {
	var ports, farEnds, tables int
	cabled := map[saved.End]bool{}
	for _, cable := range from.Cables {
		cabled[cable.A] = true
		cabled[cable.B] = true
	}
	for _, n := range from.Nodes {
		for number := range n.Info.Ports() {
			// No packet can read an adapter's spare port, and none misses it.
			isUsed := n.Info.Type == attrs.Switch || cabled[saved.End{Node: n.ID, Port: number}]
			if isUsed && !n.Port(number).Known {
				ports++
			}
			if n.Port(number).PeerUnknown {
				farEnds++
			}
		}
		linear := n.Table(hw.Table{Kind: hw.Linear})
		if n.Info.Type == attrs.Switch && (linear == nil || hasGapBelow(linear, n.State.LinearTop)) {
			tables++
		}
	}
	if ports+farEnds+tables > 0 {
		log.Warn(name+": what the file does not know is as at power-on, or unplugged",
			"ports", ports, "far_ends", farEnds, "forwarding_tables", tables)
	}
}

func hasGapBelow(linear *saved.TableRange, top attrs.LID) bool {
	return len(linear.Unknown) > 0 && linear.Unknown[0].Start <= int(top)
}

func (b *Bench) prepare(commands []topology.Command, o Options) (err error) {
	b.fabric.Do(func() {
		if o.Trace != nil {
			capture.Trace(b.fabric, o.Trace, o.ShowKeys)
		}
		if o.Capture != nil {
			err = capture.Pcap(b.fabric, o.Capture, func(err error) { o.Log.Error("the capture has stopped", "err", err) })
		}
	})
	if err != nil {
		return err
	}
	for _, c := range commands {
		request := console.Request{Line: c.Line, Module: c.Module, Output: o.Output}
		if _, err := b.runCommand(context.Background(), request); err != nil {
			return fmt.Errorf("%v: %w", c.At, err)
		}
	}
	return nil
}
