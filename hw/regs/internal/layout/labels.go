package layout

import (
	"math"
	"strconv"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// maxLevels is the most levels in one block of HierarchyInfo.
const maxLevels = 13

// readLabels reads the ports' HierarchyInfo, for a chip that has it in no register.
func (m *Map) readLabels(s section) {
	if !s.exists() {
		return
	}
	if m.HasTable(hw.Hierarchy) {
		s.fail("and tables.Hierarchy say the same thing: keep one")
	}
	s.require("template")
	template := attrs.GUID(s.wideNumber("template", 64))
	m.labels = map[attrs.PortNum]attrs.HierarchyInfo{}
	for _, key := range s.keys() {
		n, err := strconv.ParseUint(key, 10, 8)
		if err != nil || n > uint64(m.ports) {
			s.failAt(join(s.path, key), "is neither template nor a port from 0 to %d", m.ports)
			continue
		}
		m.labels[attrs.PortNum(n)] = s.label(key, template)
	}
}

func (s section) label(key string, template attrs.GUID) attrs.HierarchyInfo {
	var label attrs.HierarchyInfo
	levels := s.list(key)
	if len(levels) > maxLevels {
		s.failAt(join(s.path, key), "has more than %d levels", maxLevels)
		return label
	}
	label.SetTemplateGUID(template)
	label.SetActiveLevels(uint8(len(levels)))
	for i, e := range levels {
		level, ok := e.value.(int64)
		if !ok || level < 0 || level > math.MaxUint32 {
			s.failAt(e.path, "must be a number of 32 bits")
		}
		label.SetLevel(i, uint32(level))
	}
	return label
}
