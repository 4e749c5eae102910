// Package prom serves metrics in Prometheus's text format. The client libraries
// link net/http and with it TLS, which a management CPU has no room for.
package prom

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Page collects the samples of one scrape, in any order. The zero value is empty.
type Page struct {
	families map[string]*family
}

// family is the samples of one metric, which the format wants together.
type family struct {
	kind  string
	lines []string
}

// Counter adds a sample of a count. Labels alternates names and values.
func (p *Page) Counter(name string, value uint64, labels ...string) {
	p.add(name, "counter", sample(name, labels, strconv.FormatUint(value, 10)))
}

// Seconds adds a sample of a time that only grows.
func (p *Page) Seconds(name string, value time.Duration) {
	p.add(name, "counter", sample(name, nil, formatFloat(value.Seconds())))
}

// Gauge adds a sample of a value that may fall.
func (p *Page) Gauge(name string, value float64, labels ...string) {
	p.add(name, "gauge", sample(name, labels, formatFloat(value)))
}

// Merge adds all samples of another page.
func (p *Page) Merge(other *Page) {
	for name, f := range other.families {
		p.add(name, f.kind, f.lines...)
	}
}

func (p *Page) add(name, kind string, lines ...string) {
	if p.families == nil {
		p.families = map[string]*family{}
	}
	if p.families[name] == nil {
		p.families[name] = &family{kind: kind}
	}
	f := p.families[name]
	f.lines = append(f.lines, lines...)
}

// Bytes returns the page's text.
func (p *Page) Bytes() []byte {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(p.families)) {
		f := p.families[name]
		fmt.Fprintf(&text, "# HELP %s\n# TYPE %[1]s %s\n", name, f.kind)
		if f.kind != "histogram" { // whose buckets go by size
			slices.Sort(f.lines)
		}
		for _, line := range f.lines {
			text.WriteString(line)
		}
	}
	return text.Bytes()
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func sample(name string, labels []string, value string) string {
	var pairs []string
	for i := 0; i+1 < len(labels); i += 2 {
		text := labelEscapes.Replace(strings.ToValidUTF8(labels[i+1], "\ufffd"))
		pairs = append(pairs, labels[i]+`="`+text+`"`)
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	return name + " " + value + "\n"
}

func formatFloat(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }
