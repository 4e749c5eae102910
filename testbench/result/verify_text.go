package result

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The text shortens long lists. The JSON has them whole.
const (
	shownFindings = 10
	shownPorts    = 6
)

// WriteText implements [Result].
func (v *Verify) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	if len(v.CutOff) > 0 {
		fmt.Fprintf(out, "cut off, and not judged: %s\n", listPorts(v.CutOff))
	}
	if len(v.OpenEnds) > 0 {
		fmt.Fprintf(out, "unknown, and not judged: what is behind %s\n", listPorts(v.OpenEnds))
	}
	if v.LIDs != nil {
		v.LIDs.writeText(out, "lids", "%s on %s", counted(v.LIDs.LIDs, "LID"), counted(v.LIDs.EndPorts, "end port"))
	}
	if v.Unicast != nil {
		v.Unicast.writeText(out)
	}
	if v.CreditLoops != nil {
		v.CreditLoops.writeText(out)
	}
	if v.Multicast != nil {
		v.Multicast.writeText(out, "multicast", "%s", counted(len(v.Multicast.Groups), "group"))
	}
	if v.Partitions != nil {
		v.Partitions.writeText(out)
	}
	return out.Flush()
}

// counted returns "1 route" or "2 routes".
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func listPorts(ports []Port) string {
	var names []string
	for _, p := range ports[:min(len(ports), shownPorts)] {
		names = append(names, p.String())
	}
	if len(ports) > shownPorts {
		names = append(names, fmt.Sprintf("and %d more", len(ports)-shownPorts))
	}
	return cmp.Or(strings.Join(names, " "), "none")
}

// writeText writes a check's first line, and its findings.
func (v *Verdict) writeText(out io.Writer, check, format string, args ...any) {
	word := "ok"
	if !v.OK {
		word = "FAILED"
	}
	fmt.Fprintf(out, "%s: %s: %s\n", check, word, fmt.Sprintf(format, args...))
	shown := v.Findings[:min(len(v.Findings), shownFindings)]
	for _, finding := range shown {
		fmt.Fprintf(out, "  %s: %s", finding.Kind, finding.Text)
		if finding.Routes > 1 {
			fmt.Fprintf(out, " (%d routes in all)", finding.Routes)
		}
		fmt.Fprintln(out)
	}
	if more := len(v.Findings) - len(shown) + v.Omitted; more > 0 {
		fmt.Fprintf(out, "  and %d more\n", more)
	}
}

func (u *Unicast) writeText(out io.Writer) {
	u.Verdict.writeText(out, "unicast", "%d of %s fail", u.Failed, counted(u.Routes, "route"))
	if u.Unrouted > 0 {
		fmt.Fprintf(out, "  from a switch to a switch, the tables leave out %s\n", counted(u.Unrouted, "route"))
	}
	for _, count := range u.Hops {
		fmt.Fprintf(out, "  %s between hosts: %s (%d if all were shortest)\n",
			counted(count.Hops, "hop"), counted(count.Routes, "route"), count.Shortest)
	}
	if d := u.Detour; d != nil {
		fmt.Fprintf(out, "  longer than the shortest: %s; %v to %v (LID %d) takes %d hops for %d\n",
			counted(u.Longer, "route"), d.From, d.To, d.LID, d.Hops, d.Shortest)
	}
	if len(u.Links) == 0 {
		return
	}
	byRoutes := func(a, b LinkLoad) int { return cmp.Compare(a.Routes, b.Routes) }
	least := slices.MinFunc(u.Links, byRoutes)
	most := slices.MaxFunc(u.Links, byRoutes)
	var sum int64
	for _, link := range u.Links {
		sum += link.Routes
	}
	fmt.Fprintf(out, "  routes per link between switches: %d to %d, mean %.1f; most on %v -> %v\n",
		least.Routes, most.Routes, float64(sum)/float64(len(u.Links)), most.Out, most.In)
}

var slSources = map[SLSource]string{
	SLFromSA:  "from the SA",
	SLStated:  "as stated",
	SLAssumed: "assumed, since no SA answers",
}

func (c *CreditLoops) writeText(out io.Writer) {
	sls := cmp.Or(strings.Trim(fmt.Sprint(c.SLs), "[]"), "none")
	c.Verdict.writeText(out, "credit-loops", "%d channels, %d dependencies; SL %s %s", c.Channels, c.Dependencies, sls, slSources[c.SLSource])
	for _, channel := range c.Cycle {
		fmt.Fprintf(out, "    %v -> %v VL %d, and on to the next for %v to %v (LID %d, SL %d)\n",
			channel.Out, channel.In, channel.VL, channel.From, channel.To, channel.LID, channel.SL)
	}
	if c.NoPath > 0 {
		fmt.Fprintf(out, "  the SA has no path for %s\n", counted(c.NoPath, "route"))
	}
}

func (p *Partitions) writeText(out io.Writer) {
	p.Verdict.writeText(out, "partitions", "%s", counted(len(p.Partitions), "partition"))
	for _, partition := range p.Partitions {
		fmt.Fprintf(out, "  %v: full: %s; limited: %s\n", partition.PKey, listPorts(partition.Full), listPorts(partition.Limited))
	}
}
