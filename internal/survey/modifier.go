package survey

import "github.com/smad/smad/attrs"

// How many entries one SMP carries of each InfiniBand table.
const (
	GUIDsPerBlock   = 8
	PKeysPerBlock   = 32
	WeightsPerBlock = 32
	LIDsPerBlock    = 64
	MLIDsPerBlock   = 32
)

// The numbers of the first block of each arbitration table.
const (
	LowArbitrationBlock  = 1
	HighArbitrationBlock = 3
)

// OnePort is the count in the modifier of an Omni-Path SMP that is about one port or block.
const OnePort = 1 << 24

// PortInfoModifier returns the modifier that asks for one port's PortInfo.
func PortInfoModifier(isOmniPath bool, port attrs.PortNum) uint32 {
	if isOmniPath {
		return OnePort | uint32(port)
	}
	return uint32(port)
}

// PKeyModifier names a block of a port's P_Key table. Only a switch takes a port number.
func PKeyModifier(node *Node, port attrs.PortNum, block uint32) uint32 {
	if node.IsSwitch() {
		return uint32(port)<<16 | block
	}
	return block
}

// ArbitrationModifier names a block of a port's arbitration tables.
func ArbitrationModifier(port *Port, block uint32) uint32 {
	if port.Node.IsSwitch() {
		return block<<16 | uint32(port.Number)
	}
	return block << 16
}

// SLtoVLModifier names the table from one port to another. An adapter has only one.
func SLtoVLModifier(node *Node, in, out attrs.PortNum) uint32 {
	if node.IsSwitch() {
		return uint32(in)<<8 | uint32(out)
	}
	return 0
}
