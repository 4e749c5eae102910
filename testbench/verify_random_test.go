package testbench_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/result"
	"github.com/smad/smad/testbench/topo"
)

// These tests hold Verify to slow, obvious versions that take each pair by
// itself, on seeded random fabrics with random faults.

const randomFabrics = 24

// randomFabric is a routed fabric, in which some hosts have two LIDs.
type randomFabric struct {
	rig
	random   *rand.Rand
	switches []result.DumpNode
	ends     []endPort
	peers    map[result.Port]result.Port
}

type endPort struct {
	result.Port
	lids []attrs.LID
}

func (e endPort) isHost() bool { return e.Port.Port != 0 }

// onRandomFabrics runs a comparison, and checks that it saw both verdicts.
func onRandomFabrics(t *testing.T, options testbench.Options, compare func(f *randomFabric) (ok bool)) {
	verdicts := map[bool]int{}
	for seed := range uint64(randomFabrics) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { verdicts[compare(newRandomFabric(t, seed, options))]++ })
	}
	if verdicts[true] == 0 || verdicts[false] == 0 {
		t.Errorf("the fabrics gave only one verdict: %v", verdicts)
	}
}

func newRandomFabric(t *testing.T, seed uint64, options testbench.Options) *randomFabric {
	random := rand.New(rand.NewPCG(seed, 1))
	shape := fmt.Sprint("random ", 3+random.IntN(7), 2+random.IntN(2))
	text := generated(t, shape, topo.Options{Seed: seed, Hosts: 1 + random.IntN(2)})
	f := &randomFabric{rig: newRoutedRig(t, text, options), random: random, peers: map[result.Port]result.Port{}}
	dump, _ := resultOf[*result.Dump](f.rig, "Dump")
	for _, n := range dump.Nodes {
		if n.Switch != nil {
			f.switches = append(f.switches, n)
		}
		f.ends = append(f.ends, endPort{Port: result.Port{Node: n.Name, Port: n.Ports[0].Port}, lids: []attrs.LID{n.Ports[0].LID}})
		for _, p := range n.Ports {
			if p.Peer != nil {
				f.peers[result.Port{Node: n.Name, Port: p.Port}] = *p.Peer
			}
		}
	}
	for i := range f.ends[1:] {
		if end := &f.ends[i+1]; end.isHost() && random.IntN(3) == 0 {
			const firstFreeLID = 64
			f.giveTwoLIDs(end, attrs.LID(firstFreeLID+2*i))
		}
	}
	return f
}

func (f *randomFabric) giveTwoLIDs(end *endPort, base attrs.LID) {
	f.run(fmt.Sprint("Baselid ", end.Node, " ", base, " 1"))
	for _, sw := range f.switches {
		route := sw.Switch.Routes[end.lids[0]]
		f.setRoute(sw.Name, base, route)
		f.setRoute(sw.Name, base+1, route)
		f.change(sw.Name, func(d hw.Device) error {
			node, _ := d.Node()
			node.LinearTop = base + 1
			return d.SetNode(node.NodeConfig)
		})
	}
	end.lids = []attrs.LID{base, base + 1}
}

func pick[T any](f *randomFabric, choices ...T) T { return choices[f.random.IntN(len(choices))] }

// pickPort returns a port that can take a cable.
func (f *randomFabric) pickPort(sw result.DumpNode) attrs.PortNum {
	return attrs.PortNum(1 + f.random.IntN(int(sw.NumPorts)))
}

func (f *randomFabric) changeSomeRoutes() {
	for range f.random.IntN(4) {
		sw := pick(f, f.switches...)
		f.setRoute(sw.Name, pick(f, pick(f, f.ends...).lids...), pick(f, f.pickPort(sw), f.pickPort(sw), 0, attrs.NoRoute))
	}
}

// eachRoute calls fn for each end port and each LID of each other.
func (f *randomFabric) eachRoute(fn func(from, to endPort, lid attrs.LID)) {
	for _, from := range f.ends {
		for _, to := range f.ends {
			for _, lid := range to.lids {
				if from.Port != to.Port {
					fn(from, to, lid)
				}
			}
		}
	}
}

func (f *randomFabric) verify(what string) *result.Verify {
	report, _ := resultOf[*result.Verify](f.rig, "Verify "+what)
	return report
}

func (f *randomFabric) send(from endPort, lid attrs.LID, options string) []result.Copy {
	sent, _ := resultOf[*result.Send](f.rig, fmt.Sprint("Send ", from.Port, " ", lid, " ", options))
	return sent.Copies
}

func (f *randomFabric) shortestHops(from, to result.Port) int {
	reached := map[string]bool{from.Node: true}
	hops := 0
	for !reached[to.Node] {
		hops++
		next := map[string]bool{}
		for near, far := range f.peers {
			next[far.Node] = next[far.Node] || reached[near.Node]
		}
		reached = next
	}
	return hops
}

func TestUnicastAgreesWithEachPacket(t *testing.T) {
	onRandomFabrics(t, testbench.Options{}, func(f *randomFabric) bool {
		f.changeSomeRoutes()
		var routes, lost, longer int64
		byHops := map[int]int64{}
		loads := map[result.Hop]int64{}
		f.eachRoute(func(from, to endPort, lid attrs.LID) {
			routes++
			end := f.send(from, lid, "")[0]
			if end.Fate != result.Arrived || *end.At != to.Port {
				lost++
				return
			}
			if !from.isHost() || !to.isHost() {
				return
			}
			route, _ := resultOf[*result.Route](f.rig, fmt.Sprint("Route ", from.lids[0], lid))
			byHops[len(route.Hops)]++
			for _, hop := range route.Hops {
				loads[hop]++
			}
			if len(route.Hops) > f.shortestHops(from.Port, to.Port) {
				longer++
			}
		})

		got := f.verify("unicast").Unicast
		if got.Routes != routes || got.Failed+got.Unrouted != lost || got.Longer != longer || got.OK != (got.Failed == 0) {
			f.Errorf("got %+v, want %d routes, %d lost and %d longer", got, routes, lost, longer)
		}
		for _, count := range got.Hops {
			if count.Routes != byHops[count.Hops] {
				f.Errorf("got %+v, want %v", got.Hops, byHops)
			}
		}
		for _, link := range got.Links {
			if link.Routes != loads[link.Hop] {
				f.Errorf("got %+v, want %d routes", link, loads[link.Hop])
			}
		}
		return got.OK
	})
}

type testChannel struct {
	out result.Port
	vl  uint8
}

type testDependency struct{ held, wanted testChannel }

func (f *randomFabric) tableByte(node string, table hw.Table, offset int) uint8 {
	var entry [1]byte
	f.change(node, func(d hw.Device) error { return d.ReadTable(table, offset, entry[:]) })
	return entry[0]
}

// usedSLs is how many SLs, or service channels, the random maps cover.
const usedSLs = 2

// scrambleLanes maps each of the used SLs at random to VL 0 or 1, on some turns.
func (f *randomFabric) scrambleLanes() {
	for _, sw := range f.switches {
		for port := range sw.NumPorts {
			out := port + 1
			if f.omniPath {
				f.writeTable(sw.Name, hw.Table{Kind: hw.SCtoVLt, Port: out}, 0, pick[byte](f, 0, 1), pick[byte](f, 0, 1))
				f.operateTwoVLs(sw.Name, out)
			}
			in := uint8(f.pickPort(sw))
			if f.omniPath {
				f.writeTable(sw.Name, hw.Table{Kind: hw.SCtoSC, Port: out, Index: in}, 0, pick[byte](f, 0, 1), pick[byte](f, 0, 1))
			} else {
				f.writeTable(sw.Name, hw.Table{Kind: hw.SLtoVL, Port: out, Index: in}, 0, pick[byte](f, 0x00, 0x01, 0x10, 0x11))
			}
		}
	}
}

func (f *randomFabric) operateTwoVLs(node string, port attrs.PortNum) {
	f.change(node, func(d hw.Device) error {
		var settings stl.PortInfo
		table := hw.Table{Kind: hw.LinkSettings, Port: port}
		if err := d.ReadTable(table, 0, settings[:]); err != nil {
			return err
		}
		settings.SetOperationalVL(2)
		return d.WriteTable(table, 0, settings[:])
	})
}

// channelsOf returns the channels between switches that one packet takes, even
// if it is dropped later or goes round.
func (f *randomFabric) channelsOf(from endPort, lid attrs.LID, sl uint8) []testChannel {
	var channels []testChannel
	in := f.peers[from.Port]
	sc := sl
	for range 4 * len(f.switches) {
		out := result.Port{Node: in.Node, Port: attrs.PortNum(f.tableByte(in.Node, hw.Table{Kind: hw.Linear}, int(lid)))}
		next, cabled := f.peers[out]
		if !cabled || strings.HasPrefix(next.Node, "H") {
			break
		}
		var vl uint8
		if f.omniPath {
			sc = f.tableByte(in.Node, hw.Table{Kind: hw.SCtoSC, Port: out.Port, Index: uint8(in.Port)}, int(sc))
			vl = f.tableByte(in.Node, hw.Table{Kind: hw.SCtoVLt, Port: out.Port}, int(sc))
		} else {
			pair := f.tableByte(in.Node, hw.Table{Kind: hw.SLtoVL, Port: out.Port, Index: uint8(in.Port)}, 0)
			vl = (&attrs.SLtoVLTable{pair}).VL(int(sl))
		}
		channels = append(channels, testChannel{out: out, vl: vl})
		in = next
	}
	return channels
}

// hasCycle drops each dependency on a channel that waits for nothing, until none can be.
func hasCycle(dependencies []testDependency) bool {
	for {
		waits := map[testChannel]bool{}
		for _, d := range dependencies {
			waits[d.held] = true
		}
		left := slices.DeleteFunc(slices.Clone(dependencies), func(d testDependency) bool { return !waits[d.wanted] })
		if len(left) == len(dependencies) {
			return len(left) > 0
		}
		dependencies = left
	}
}

func (f *randomFabric) compareCreditLoops(option string, slOf func(from, to attrs.LID) uint8) bool {
	f.changeSomeRoutes()
	f.scrambleLanes()
	var dependencies []testDependency
	f.eachRoute(func(from, to endPort, lid attrs.LID) {
		if !from.isHost() || !to.isHost() {
			return
		}
		channels := f.channelsOf(from, lid, slOf(from.lids[0], lid))
		for i := 1; i < len(channels); i++ {
			if d := (testDependency{held: channels[i-1], wanted: channels[i]}); !slices.Contains(dependencies, d) {
				dependencies = append(dependencies, d)
			}
		}
	})

	got := f.verify("credit-loops " + option).CreditLoops
	isAcyclic := got.Cycle == nil
	if isAcyclic == hasCycle(dependencies) || got.OK != (isAcyclic && f.verify("unicast").OK) || got.Dependencies != len(dependencies) {
		f.Errorf("got %+v, want %d dependencies", got, len(dependencies))
	}
	for i, held := range got.Cycle {
		wanted := got.Cycle[(i+1)%len(got.Cycle)]
		turn := []testChannel{{out: held.Out, vl: held.VL}, {out: wanted.Out, vl: wanted.VL}}
		channels := f.channelsOf(endPort{Port: held.From}, held.LID, held.SL)
		if !strings.Contains(fmt.Sprint(channels), strings.Trim(fmt.Sprint(turn), "[]")) {
			f.Errorf("the witness %+v takes %v, not %v", held, channels, turn)
		}
	}
	return isAcyclic
}

func TestCreditLoopsAgreeWithEachPath(t *testing.T) {
	t.Run("one SL", func(t *testing.T) {
		onRandomFabrics(t, testbench.Options{}, func(f *randomFabric) bool {
			return f.compareCreditLoops("sl=1", func(_, _ attrs.LID) uint8 { return 1 })
		})
	})
	t.Run("Omni-Path", func(t *testing.T) {
		onRandomFabrics(t, testbench.Options{OmniPath: true}, func(f *randomFabric) bool {
			return f.compareCreditLoops("", func(_, _ attrs.LID) uint8 { return 0 })
		})
	})
	t.Run("SLs from an SA", func(t *testing.T) {
		onRandomFabrics(t, testbench.Options{RealTime: true}, func(f *randomFabric) bool {
			slOf := func(from, to attrs.LID) uint8 { return uint8((from/3 + to) % usedSLs) }
			f.serveSA(func(m attrs.MAD) attrs.LID {
				m[pathSL] = slOf(lidAt(m, pathSLID), lidAt(m, pathDLID))
				m.Answer(attrs.StatusOK)
				return lidOfA
			})
			return f.compareCreditLoops("", slOf)
		})
	})
}

// plantTree gives a group every end port, along the routes to the first.
func (f *randomFabric) plantTree() map[string][]attrs.PortNum {
	ports := map[string][]attrs.PortNum{}
	for _, end := range f.ends[1:] {
		route, _ := resultOf[*result.Route](f.rig, fmt.Sprint("Route ", end.lids[0], lidOfA))
		ports[end.Node] = append(ports[end.Node], end.Port.Port)
		for _, hop := range route.Hops {
			ports[hop.Out.Node] = append(ports[hop.Out.Node], hop.Out.Port)
			ports[hop.In.Node] = append(ports[hop.In.Node], hop.In.Port)
		}
	}
	return ports
}

func TestMulticastAgreesWithEachPacket(t *testing.T) {
	onRandomFabrics(t, testbench.Options{}, func(f *randomFabric) bool {
		ports := f.plantTree()
		for range f.random.IntN(3) {
			sw := pick(f, f.switches...)
			port := f.pickPort(sw)
			if slices.Contains(ports[sw.Name], port) {
				ports[sw.Name] = slices.DeleteFunc(ports[sw.Name], func(p attrs.PortNum) bool { return p == port })
			} else {
				ports[sw.Name] = append(ports[sw.Name], port)
			}
		}
		for _, sw := range f.switches {
			f.setGroup(sw.Name, ports[sw.Name]...)
		}

		got := f.verify("multicast").Multicast
		members := got.Groups[0].Members
		want := true
		for _, from := range members {
			arrivals := map[result.Port]int{from: 1}
			for _, c := range f.send(endPort{Port: from}, attrs.FirstMulticastLID, "") {
				want = want && !strings.Contains(c.Reason, "loop")
				if c.Fate == result.Arrived {
					arrivals[*c.At]++
				}
			}
			want = want && !slices.ContainsFunc(members, func(to result.Port) bool { return arrivals[to] != 1 })
		}
		if got.OK != want {
			f.Errorf("got %+v, want the verdict %v", got.Verdict, want)
		}
		return got.OK
	})
}

func TestPartitionsAgreeWithEachPacket(t *testing.T) {
	const full, limited, none attrs.PKey = 0x8005, 0x0005, 0
	onRandomFabrics(t, testbench.Options{}, func(f *randomFabric) bool {
		keys := map[result.Port]attrs.PKey{}
		for _, end := range f.ends {
			keys[end.Port] = pick(f, full, limited, none)
			f.setPKeys(end.Node, end.Port.Port, attrs.DefaultPKey, keys[end.Port])
		}
		keys[f.ends[0].Port] = full
		f.setPKeys(f.ends[0].Node, 1, attrs.DefaultPKey, full)
		for range f.random.IntN(5) {
			sw := pick(f, f.switches...)
			port := f.pickPort(sw)
			f.setPKeys(sw.Name, port, attrs.DefaultPKey, pick(f, full, limited, none))
			f.enforce(sw.Name, port, pick(f, true, false), pick(f, true, false))
		}

		var blocked int64
		f.eachRoute(func(from, to endPort, lid attrs.LID) {
			key := keys[from.Port]
			if keys[to.Port].Admits(key) && f.send(from, lid, fmt.Sprint("pkey=", uint16(key)))[0].Fate != result.Arrived {
				blocked++
			}
		})
		got := f.verify("partitions").Partitions
		if got.Partitions[0].Blocked != blocked || got.OK != (blocked == 0) {
			f.Errorf("got %+v, want %d blocked", got, blocked)
		}
		return got.OK
	})
}
