package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/spf13/pflag"

	"github.com/smad/smad/testbench"
)

// simFlags holds ibsim's flags and our own.
type simFlags struct {
	job      job
	bench    testbench.Options
	uplinks  []string
	external []string
	script   string
	web      string

	start, noConsole, remote, trace bool
	version, usage                  bool
	verbosity                       int
	port                            uint16
	fabric                          string
	address, outputFile, pcapFile   string
}

func (s *simFlags) declare(f *pflag.FlagSet) {
	f.SortFlags = false
	f.BoolVarP(&s.start, "start", "s", false, "serve at once, without waiting for the Start command")
	f.BoolVarP(&s.noConsole, "no-console", "n", false, "do not read commands from standard input")
	f.StringVarP(&s.outputFile, "file", "f", "", "write the console's output to this `file`")
	f.BoolVarP(&s.remote, "remote", "r", false, "serve ibsim's protocol over UDP")
	f.Uint16VarP(&s.port, "listen", "l", 7070, "the first UDP `port`")
	f.StringVar(&s.address, "address", "127.0.0.1", "the IPv4 `address` for UDP, which has no authentication")
	f.Uint32VarP(&s.bench.LinearCap, "Linearcap", "L", 49152, "`entries` in each linear forwarding table")
	f.Uint32VarP(&s.bench.MulticastCap, "Mcastcap", "M", 8192, "`entries` in each multicast forwarding table")
	f.BoolVarP(&s.bench.AllowDuplicateGUIDs, "Ignoredups", "I", false, "allow nodes to share a GUID")
	f.StringVar(&s.fabric, "fabric", "ib", "the `kind` of fabric: ib, or opa for Omni-Path")
	f.StringArrayVar(&s.external, "external", nil, "`NODE=DIR`: leave NODE to smad run --config DIR/smad.toml; may be repeated")
	f.StringArrayVar(&s.uplinks, "uplink", nil,
		"`NODE:PORT=NETDEV`: cable a port to a soft switch, with =roce:NETDEV to an rxe device, or with =unix:PATH to another process; may be repeated")
	f.StringVar(&s.script, "script", "", "run the console commands in this `file`, and exit with their verdict")
	f.StringVar(&s.web, "web", "", webUsage)
	f.BoolVar(&s.bench.GIDTraps, "gid-traps", false, "send traps 64 to 67 to the manager")
	f.Uint64Var(&s.bench.Seed, "seed", 0, "a `number` that makes error rates repeatable (default random)")
	f.BoolVar(&s.trace, "trace", false, "print every MAD, decoded, on standard error")
	f.BoolVar(&s.bench.ShowKeys, "show-keys", false, "show M_Keys in the trace")
	f.StringVar(&s.pcapFile, "pcap", "", "write every packet, keys included, to this capture `file`")
	f.CountVarP(&s.verbosity, "verbose", "v", "log clients; twice, dropped packets too")
	f.CountVarP(&s.verbosity, "debug", "d", "the same as --verbose")
	f.CountP("parsedebug", "p", "accepted for ibsim's sake; errors always name their line")
	f.Uint32P("Nodes", "N", 0, "a `number` that ibsim needs; accepted and not needed")
	f.Uint32P("Switches", "S", 0, "a `number` that ibsim needs; accepted and not needed")
	f.Uint32P("Ports", "P", 0, "a `number` that ibsim needs; accepted and not needed")
	f.BoolVarP(&s.version, "Version", "V", false, "print the version")
	f.BoolVarP(&s.usage, "usage", "u", false, "the same as --help")
}

// The largest tables that the LID space allows. ibsim takes more, to no effect.
const (
	maxLinearCap    = 0xc000
	maxMulticastCap = 0x4000
)

// resolve completes the bench's options from the other flags.
func (s *simFlags) resolve(f *pflag.FlagSet) error {
	o := &s.bench
	o.RealTime = true
	o.SocketName = socketName()
	o.LinearCap = min(o.LinearCap, maxLinearCap)
	o.MulticastCap = min(o.MulticastCap, maxMulticastCap)
	if !f.Changed("seed") {
		o.Seed = rand.Uint64()
	}
	o.OmniPath = strings.EqualFold(s.fabric, "opa")
	if !o.OmniPath && !strings.EqualFold(s.fabric, "ib") {
		return fmt.Errorf("unknown fabric %q: want ib or opa", s.fabric)
	}
	if f.Changed("script") && s.script == "" {
		return errors.New("--script needs a file's name") // or an unset variable would pass a job of CI
	}
	if s.noConsole && !s.start {
		return errors.New("--no-console needs --start")
	}
	if s.remote || f.Changed("address") {
		address, err := netip.ParseAddr(s.address)
		if err != nil || !address.Is4() || s.port == 0 {
			return fmt.Errorf("cannot listen on %q port %d: want an IPv4 address and a port from 1", s.address, s.port)
		}
		o.UDP = netip.AddrPortFrom(address, s.port)
	}
	return nil
}
