package snapshot

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
)

const guidSize = 8

// pseudonyms replaces GUIDs by numbers in the order of their first use, which
// tell nothing of the originals. Equal ones stay equal.
type pseudonyms map[attrs.GUID]attrs.GUID

func (p pseudonyms) of(guid attrs.GUID) attrs.GUID {
	const locallyAdministered = 0x02 << 56
	if guid != 0 && p[guid] == 0 {
		p[guid] = locallyAdministered + attrs.GUID(len(p)) + 1
	}
	return p[guid]
}

// Anonymize replaces every GUID and description.
func (s *Snapshot) Anonymize() {
	guids := pseudonyms{}
	ids := map[string]string{}
	for i, n := range s.Nodes {
		n.State.GUID = guids.of(n.State.GUID)
		n.State.SystemImageGUID = guids.of(n.State.SystemImageGUID)
		n.State.Description = attrs.NewNodeDescription(strings.ToLower(fmt.Sprint(n.Info.Type, i)))
		for j := range n.Ports {
			n.Ports[j].State.GUID = guids.of(n.Ports[j].State.GUID)
		}
		for j := range n.Tables {
			if n.Tables[j].First.Kind == hw.GUIDs {
				guids.replaceAliases(&n.Tables[j].Contents)
			}
		}
		ids[n.ID] = nodeID(n.Info.Type, n.State.GUID)
		n.ID = ids[n.ID]
	}
	for i := range s.Cables {
		cable := &s.Cables[i]
		cable.A.Node = ids[cable.A.Node]
		cable.B.Node = ids[cable.B.Node]
	}
}

func (p pseudonyms) replaceAliases(table *saved.Contents) {
	// Equal tables share their memory, and the data stop at the last byte that is not 0.
	data := make([]byte, (len(table.Data)+guidSize-1)/guidSize*guidSize)
	copy(data, table.Data)
	for entry := range slices.Chunk(data, guidSize) {
		alias := attrs.GUID(binary.BigEndian.Uint64(entry))
		binary.BigEndian.PutUint64(entry, uint64(p.of(alias)))
	}
	table.Data = data
}
