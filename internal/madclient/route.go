package madclient

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
)

// Route is a directed route: the port by which each hop leaves. An empty one
// leads to the local port.
type Route []attrs.PortNum

// ParseRoute reads a route as infiniband-diags writes it: 0,1,5.
func ParseRoute(text string) (Route, error) {
	hops := strings.Split(text, ",")
	if strings.TrimSpace(hops[0]) != "0" {
		return nil, fmt.Errorf("the directed route %q does not start with 0", text)
	}
	if len(hops)-1 > attrs.MaxHops {
		return nil, fmt.Errorf("a directed route has at most %d hops", attrs.MaxHops)
	}
	route := Route{}
	for _, hop := range hops[1:] {
		port, err := strconv.ParseUint(strings.TrimSpace(hop), 10, 8)
		if err != nil || port == 0 {
			return nil, fmt.Errorf("%q in the directed route %q is not a port", hop, text)
		}
		route = append(route, attrs.PortNum(port))
	}
	return route, nil
}

// Through returns a copy of r with one more hop.
func (r Route) Through(port attrs.PortNum) Route { return append(slices.Clip(r), port) }

func (r Route) String() string {
	text := []byte("0")
	for _, port := range r {
		text = fmt.Appendf(text, ",%d", port)
	}
	return string(text)
}

// MarshalText implements encoding.TextMarshaler.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Route) UnmarshalText(text []byte) error {
	route, err := ParseRoute(string(text))
	*r = route
	return err
}
