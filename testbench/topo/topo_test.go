package topo_test

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/result"
	"github.com/smad/smad/testbench/topo"
)

func generate(t *testing.T, shape string, options topo.Options) string {
	t.Helper()
	var text strings.Builder
	peertest.Must(t, topo.Generate(&text, shape, options))
	return text.String()
}

// measure routes a topology by shortest paths, and describes it.
func measure(t *testing.T, text string) string {
	var warnings strings.Builder
	bench, err := testbench.New(text, testbench.Options{Log: slog.New(slog.NewTextHandler(&warnings, nil))})
	peertest.Must(t, err)
	defer bench.Close()
	host, err := bench.Attach("")
	peertest.Must(t, err)
	peertest.Must(t, host.BringUp())
	answer, err := bench.Do(t.Context(), "Verify unicast", testbench.CommandOptions{})
	peertest.Must(t, err)
	unicast := answer.(*result.Verify).Unicast
	return fmt.Sprintf("%s%d switches, %d hosts, %d trunks, at most %d hops", &warnings,
		strings.Count(text, "Switch"), strings.Count(text, "Hca"), len(unicast.Links)/2, unicast.Hops[len(unicast.Hops)-1].Hops)
}

func TestShapes(t *testing.T) {
	for _, test := range []struct {
		shape string
		hosts int
		want  string
	}{
		{shape: "fattree 6 3", want: "45 switches, 54 hosts, 108 trunks, at most 6 hops"},
		{shape: "fattree 4 2", hosts: 5, want: "6 switches, 20 hosts, 8 trunks, at most 4 hops"},
		{shape: "fattree 4 3", hosts: 1, want: "20 switches, 8 hosts, 32 trunks, at most 6 hops"},
		{shape: "Torus 4X3x3", want: "36 switches, 36 hosts, 108 trunks, at most 6 hops"},
		{shape: "torus 3 2 1", hosts: 2, want: "6 switches, 12 hosts, 9 trunks, at most 4 hops"},
		{shape: "mesh 4x3", want: "12 switches, 12 hosts, 17 trunks, at most 7 hops"},
		{shape: "hypercube 4", want: "16 switches, 16 hosts, 32 trunks, at most 6 hops"},
		{shape: "ring 5", want: "5 switches, 5 hosts, 5 trunks, at most 4 hops"},
		{shape: "dragonfly", want: "36 switches, 36 hosts, 90 trunks, at most 5 hops"},
		{shape: "dragonfly 1 3", want: "4 switches, 4 hosts, 6 trunks, at most 3 hops"},
		{shape: "random 9 2", want: "9 switches, 9 hosts, 9 trunks, at most 6 hops"},
	} {
		if got := measure(t, generate(t, test.shape, topo.Options{Hosts: test.hosts})); got != test.want {
			t.Errorf("%s: got %s, want %s", test.shape, got, test.want)
		}
	}
}

func TestFatTreeNamesAndPorts(t *testing.T) {
	text := generate(t, "fattree 4 3", topo.Options{})
	if !strings.HasPrefix(text, "Hca\t1 \"H0\"\n") {
		t.Error("H0 is not first")
	}
	peertest.WantText(t, strings.Join(strings.Fields(text), " "),
		`Switch 4 "L3" [1] "H6"[1] [2] "H7"[1] [3] "A2"[2] [4] "A3"[2]`,
		`Switch 4 "A3" [1] "L2"[4] [2] "L3"[4] [3] "C2"[2] [4] "C3"[2]`)
}

func TestRateAndSeed(t *testing.T) {
	peertest.WantText(t, generate(t, "ring 3", topo.Options{Rate: "4xEDR"}), "[1]\t\"S0\"[1]\t# 4xEDR\n")
	first := generate(t, "random", topo.Options{Seed: 1})
	if first != generate(t, "random", topo.Options{Seed: 1}) || first == generate(t, "random", topo.Options{Seed: 2}) {
		t.Error("the fabric does not follow the seed")
	}
}

func TestBadShapes(t *testing.T) {
	for shape, want := range map[string]string{
		"":                        "unknown shape",
		"star 3":                  `unknown shape "star"`,
		"fattree 4":               "want fattree RADIX LEVELS",
		"fattree 5 2":             "an even radix",
		"fattree 254 3":           "more than 131072 nodes",
		"ring 0":                  `"0" is not a size`,
		"torus 99999x99999x99999": "more than 131072 nodes",
		"hypercube 64":            "at most 16 dimensions",
		"dragonfly 99999 99999":   "more than 254 ports",
		"random 5 1":              "at least 2 links",
	} {
		if err := topo.Generate(io.Discard, shape, topo.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", shape, err, want)
		}
	}
	if topo.Generate(io.Discard, "ring 3", topo.Options{Rate: "fast"}) == nil {
		t.Error("an unknown rate was accepted")
	}
	if topo.TorusConfig(io.Discard, "hypercube 3", topo.Options{}) == nil {
		t.Error("a hypercube got a configuration for torus-2QoS")
	}
}

func TestGraphvizKeepsDescriptionsAsText(t *testing.T) {
	const file = "Hca 1 \"A\" # \"a\"] \\N &lt; \x1b\"\n[1] \"S\"[2] 4xEDR\nSwitch 2 \"S\"\n[2] \"A\"[1] 4xQDR\n"
	var graph strings.Builder
	_, err := topo.Convert(&graph, "file", strings.NewReader(file), topo.ConvertOptions{Graphviz: true})
	peertest.Must(t, err)
	peertest.WantText(t, graph.String(),
		`n0 [shape=ellipse label="a\"] \\N &amp;lt; \\x1b\n0x0000000000100000"]`,
		`n0 -- n1 [taillabel=1 headlabel=2 label="4xQDR"]`)
}
