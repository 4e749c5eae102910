package survey

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// dialect reads the attributes whose layouts differ between InfiniBand and Omni-Path.
type dialect interface {
	nodeInfo(attribute []byte) nodeInfo
	switchInfo(node *Node, attribute []byte)
	portInfo(port *Port, attribute []byte)
}

type nodeInfo struct {
	hw.Info
	baseVersion, classVersion       uint8
	guid, portGUID, systemImageGUID attrs.GUID
	arrival                         attrs.PortNum
}

// validate refuses what no walk could go on from. See osm_ni_rcv_process in opensm.
func (n *nodeInfo) validate(isLocal bool) error {
	lowestArrival := attrs.PortNum(1)
	if isLocal {
		lowestArrival = n.FirstPort()
	}
	switch {
	case n.Type < attrs.CA || n.Type > attrs.Router:
		return fmt.Errorf("a NodeType of %d", n.Type)
	case n.NumPorts == 0 || n.NumPorts > hw.MaxPorts:
		return fmt.Errorf("a NumPorts of %d", n.NumPorts)
	case n.arrival < lowestArrival || n.arrival > n.NumPorts:
		return fmt.Errorf("a LocalPortNum of %d on a node with %d ports", n.arrival, n.NumPorts)
	case n.guid == 0 || n.portGUID == 0:
		return fmt.Errorf("a NodeGUID of %v and a PortGUID of %v", n.guid, n.portGUID)
	}
	return nil
}

func addFeature(info *hw.Info, feature hw.Features, present bool) {
	if present {
		info.Features |= feature
	}
}
