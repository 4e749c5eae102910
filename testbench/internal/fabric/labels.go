package fabric

import (
	"regexp"
	"strconv"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// labelTemplate says, in HierarchyInfo, that the levels are the numbers of a
// port's label in the order in which they are written. No public source gives
// the meaning of any other template, so this is a locally administered GUID.
const labelTemplate attrs.GUID = 0x02_736d6164_000001

const maxLevels = 13

var labelNumber = regexp.MustCompile(`\d+`)

// writeLabels gives a device the topology's port labels, such as 1/2/1.
func writeLabels(d *mem.Device, labels map[attrs.PortNum]string) {
	for port, label := range labels {
		var block attrs.HierarchyInfo
		levels := 0
		for _, digits := range labelNumber.FindAllString(label, maxLevels) {
			number, err := strconv.ParseUint(digits, 10, 32)
			if err != nil {
				levels = 0
				break
			}
			block.SetLevel(levels, uint32(number))
			levels++
		}
		if levels == 0 {
			continue
		}
		block.SetTemplateGUID(labelTemplate)
		block.SetActiveLevels(uint8(levels))
		_ = d.WriteTable(hw.Table{Kind: hw.Hierarchy, Port: port}, 0, block[:]) // Omni-Path has no such table
	}
}
