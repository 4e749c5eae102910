package remote

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// linkSettingsSize is that of the table that follows an Omni-Path port in its
// reply. The port's first P_Keys follow in turn.
const linkSettingsSize = len(stl.PortInfo{})

func portReplySize(info *hw.Info, n attrs.PortNum) int {
	if !info.Has(hw.OmniPath) {
		return portRecord.size
	}
	keysSize := info.TableSize(hw.Table{Kind: hw.PKeys, Port: n})
	return portRecord.size + linkSettingsSize + min(keysSize, maxKeysSize)
}

// portCache saves round trips while the agent has one MAD in hand. It holds the
// replies for the first two ports that were read since the last write: the end
// port, which has the key, and the port that the MAD is about.
type portCache struct {
	isOpen  bool
	count   int
	ports   [2]attrs.PortNum
	replies [2][]byte
}

// open is called when a MAD is received.
func (c *portCache) open() {
	c.isOpen = true
	c.clear()
}

// close is called when the agent is done with it.
func (c *portCache) close() {
	c.isOpen = false
	c.clear()
}

func (c *portCache) clear() { c.count = 0 }

func (c *portCache) add(n attrs.PortNum, reply []byte) {
	if !c.isOpen || c.count == len(c.ports) {
		return
	}
	c.ports[c.count] = n
	c.replies[c.count] = append(c.replies[c.count][:0], reply...)
	c.count++
}

// find returns the reply for a port, or nil.
func (c *portCache) find(n attrs.PortNum) []byte {
	for i := range c.count {
		if c.ports[i] == n {
			return c.replies[i]
		}
	}
	return nil
}

// table returns as much of the start of a table as came with its port.
func (c *portCache) table(t hw.Table) []byte {
	reply := c.find(t.Port)
	if len(reply) <= portRecord.size {
		return nil
	}
	tables := reply[portRecord.size:]
	switch t.Kind {
	case hw.LinkSettings:
		return tables[:linkSettingsSize]
	case hw.PKeys:
		return tables[linkSettingsSize:]
	}
	return nil
}
