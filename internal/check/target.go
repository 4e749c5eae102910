package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// Target names an agent by a directed route, a GUID or a LID.
type Target struct {
	text  string
	route madclient.Route // nil unless it is one
	// number is a LID if it fits one, and otherwise a GUID.
	number uint64
	isGUID bool
}

// ParseTarget reads 0,1,5 or 0 as a directed route, and a number as a LID if it
// is small enough, and otherwise as a GUID. isGUID overrides that.
func ParseTarget(text string, isGUID bool) (Target, error) {
	t := Target{text: text}
	var err error
	if !isGUID && (text == "0" || strings.Contains(text, ",")) {
		t.route, err = madclient.ParseRoute(text)
		return t, err
	}
	t.number, err = strconv.ParseUint(text, 0, 64)
	if err != nil {
		return t, fmt.Errorf("the target %q is not a LID, a GUID or a directed route such as 0,1,5", text)
	}
	t.isGUID = isGUID || t.number > uint64(attrs.MaxUnicastLID)
	return t, nil
}

// Find returns the end ports that the target names. Only a node's GUID can name several.
func (t Target) Find(fabric *survey.Fabric) ([]*survey.Port, error) {
	if t.route != nil {
		port := fabric.Follow(t.route)
		if port == nil {
			return nil, fmt.Errorf("no node answers at route %v", t.route)
		}
		return []*survey.Port{port.Node.EndPort(port.Number)}, nil
	}
	var byPort, byNode []*survey.Port
	for _, port := range fabric.EndPorts() {
		switch {
		case !t.isGUID && port.OwnsLID(attrs.LID(t.number)), t.isGUID && port.GUID == attrs.GUID(t.number):
			byPort = append(byPort, port)
		case t.isGUID && port.Node.State.GUID == attrs.GUID(t.number):
			byNode = append(byNode, port)
		}
	}
	if byPort != nil {
		return byPort, nil
	}
	if byNode != nil {
		return byNode, nil
	}
	return nil, fmt.Errorf("none of the %d nodes that were found has the LID or GUID %s", len(fabric.Nodes), t.text)
}
