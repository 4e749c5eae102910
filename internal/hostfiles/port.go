package hostfiles

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/umadsock"
)

// The errors of files that Linux lists, but that have no text.
const (
	errNoAutosuspend = syscall.EIO
	errNoNetdev      = syscall.EINVAL
)

// addPort fills a port's folder. The formats are those of Linux's core/sysfs.c.
func (b *builder) addPort(folder *Entry, port int) {
	folder.addFile("cap_mask", func() (string, error) {
		mask, err := b.node.Capabilities(port)
		return fmt.Sprintf("0x%08x", uint32(mask)), err
	})
	folder.addFile("lid", b.fromState(port, lidText))
	folder.addFile("lid_mask_count", b.fromState(port, lmcText))
	folder.addFile("sm_lid", b.fromState(port, smLIDText))
	folder.addFile("sm_sl", b.fromState(port, smSLText))
	folder.addFile("state", b.fromState(port, stateText))
	folder.addFile("phys_state", b.fromState(port, physStateText))
	folder.addFile("rate", b.fromState(port, rateText))
	folder.addText("link_layer", "InfiniBand")
	b.addGIDs(folder, port)
	b.addPKeys(folder.addFolder("pkeys"), port)
	b.addCounters(folder, port)
}

func lidText(s umadsock.State) string   { return fmt.Sprintf("%#x", uint32(s.LID)) }
func lmcText(s umadsock.State) string   { return strconv.Itoa(int(s.LMC)) }
func smLIDText(s umadsock.State) string { return fmt.Sprintf("%#x", uint32(s.SMLID)) }
func smSLText(s umadsock.State) string  { return strconv.Itoa(int(s.SMSL)) }

func stateText(s umadsock.State) string {
	return fmt.Sprintf("%d: %s", s.State, strings.ToUpper(s.State.String()))
}

var physStateNames = []string{
	"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "Phy Test",
}

func physStateText(s umadsock.State) string {
	name := physStateNames[0]
	if int(s.Phys) < len(physStateNames) {
		name = physStateNames[s.Phys]
	}
	return fmt.Sprintf("%d: %s", s.Phys, name)
}

var lanes = map[attrs.Width]float64{
	attrs.Width1x: 1, attrs.Width2x: 2, attrs.Width3x: 3, attrs.Width4x: 4, attrs.Width8x: 8, attrs.Width12x: 12,
}

// gigabitsPerLane are the rates that Linux counts with.
var gigabitsPerLane = map[attrs.Speed]float64{
	attrs.SDR: 2.5, attrs.DDR: 5, attrs.QDR: 10, attrs.FDR10: 10, attrs.FDR: 14,
	attrs.EDR: 25, attrs.HDR: 50, attrs.NDR: 100, attrs.XDR: 200,
}

// Link returns the width and speed that a driver reports: 4X SDR for a link that
// has never trained.
func Link(s umadsock.State) (attrs.Width, attrs.Speed) {
	if s.Width == 0 || s.Speed == 0 {
		return attrs.Width4x, attrs.SDR
	}
	return s.Width, s.Speed
}

func rateText(s umadsock.State) string {
	width, speed := Link(s)
	return fmt.Sprintf("%g Gb/sec (%gX %v)", lanes[width]*gigabitsPerLane[speed], lanes[width], speed)
}

// tableEntry returns one entry of a port's table.
func (b *builder) tableEntry(port int, kind hw.TableKind, index, size int) ([]byte, error) {
	table, err := b.node.Table(port, kind)
	if err != nil {
		return nil, err
	}
	if len(table) < (index+1)*size {
		return make([]byte, size), nil
	}
	return table[index*size:][:size], nil
}

func (b *builder) addPKeys(folder *Entry, port int) {
	const pkeySize = 2
	for i := range int(b.node.PKeys) {
		folder.addFile(strconv.Itoa(i), func() (string, error) {
			key, err := b.tableEntry(port, hw.PKeys, i, pkeySize)
			return fmt.Sprintf("0x%x", key), err
		})
	}
}

func (b *builder) addGIDs(folder *Entry, port int) {
	gids := folder.addFolder("gids")
	attributes := folder.addFolder("gid_attrs")
	netdevs := attributes.addFolder("ndevs")
	types := attributes.addFolder("types")
	for i := range int(b.node.GUIDs) {
		name := strconv.Itoa(i)
		gids.addFile(name, func() (string, error) {
			gid, err := b.gid(port, i)
			return hexGroups(gid[:]), err
		})
		netdevs.addFile(name, failWith(errNoNetdev))
		types.addText(name, "IB/RoCE v1")
	}
}

func (b *builder) gid(port, index int) (attrs.GID, error) {
	const guidSize = 8
	state, err := b.node.State(port)
	if err != nil || index == 0 {
		return state.Prefix.GID(state.GUID), err
	}
	guid, err := b.tableEntry(port, hw.GUIDs, index, guidSize)
	if err != nil {
		return attrs.GID{}, err
	}
	return state.Prefix.GID(attrs.GUID(binary.BigEndian.Uint64(guid))), nil
}
