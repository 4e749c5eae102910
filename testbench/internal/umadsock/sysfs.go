package umadsock

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// portView is what a host's driver knows of a port.
type portView struct {
	hw.Port
	pkeys []attrs.PKey
	gids  []attrs.GID
}

func viewPorts(ports []*fabric.Port) []portView {
	views := make([]portView, len(ports))
	for i, p := range ports {
		v := portView{Port: p.State(), pkeys: appendPKeys(nil, p)}
		table := hw.Table{Kind: hw.GUIDs, Port: p.Num}
		guids := make([]byte, p.Node.Info.TableSize(table))
		_ = p.Node.Chip.ReadTable(table, 0, guids) // a chip's reads do not fail
		v.gids = []attrs.GID{v.Prefix.GID(v.GUID)}
		for at := 8; at < len(guids); at += 8 {
			v.gids = append(v.gids, v.Prefix.GID(attrs.GUID(binary.BigEndian.Uint64(guids[at:]))))
		}
		views[i] = v
	}
	return views
}

// sysfs is what the kernel would show of a node under /sys/class. A client reads
// it at each access, so it never lags behind a reply.
type sysfs struct {
	inert
	ports []*fabric.Port
	node  hw.Node
	views []portView
}

func (s *sysfs) Read(int) ([]byte, error) {
	node, views := s.ports[0].Node.State(), viewPorts(s.ports)
	if node == s.node && reflect.DeepEqual(views, s.views) {
		return nil, nil
	}
	s.node, s.views = node, views
	body, _ := json.Marshal(s.files()) // plain strings
	return body, nil
}

// folder adds files, each of one line, under a path.
type folder struct {
	files map[string]string
	path  string
}

func (f folder) sub(format string, args ...any) folder {
	return folder{f.files, f.path + fmt.Sprintf(format, args...) + "/"}
}

func (f folder) put(name, format string, args ...any) {
	f.files[f.path+name] = fmt.Sprintf(format, args...) + "\n"
}

func (s *sysfs) files() map[string]string {
	info, name := &s.ports[0].Node.Info, "smad0"
	class := folder{files: map[string]string{}}
	if info.Has(hw.OmniPath) {
		name = "hfi1_0"
		addVerbs(class, name)
	}
	device := class.sub("infiniband/%s", name)
	device.put("node_type", "%d: %s", info.Type, map[attrs.NodeType]string{attrs.CA: "CA", attrs.Switch: "switch", attrs.Router: "router"}[info.Type])
	device.put("node_guid", "%s", guidText(s.node.GUID))
	device.put("sys_image_guid", "%s", guidText(s.node.SystemImageGUID))
	device.put("node_desc", "%s", strings.TrimRight(string(s.node.Description[:]), "\x00"))
	device.put("hca_type", "smad")
	device.put("hw_rev", "%x", info.Revision)
	device.put("fw_ver", "")

	mad := class.sub("infiniband_mad")
	mad.put("abi_version", "5")
	for i, p := range s.ports {
		addPort(device.sub("ports/%d", p.Num), &s.views[i], capabilities(p))
		for _, kind := range []Kind{Umad, IsSM} {
			mad.sub("%s%d", kind, i).put("ibdev", "%s", name)
			mad.sub("%s%d", kind, i).put("port", "%d", p.Num)
		}
	}
	return class.files
}

// addVerbs shows an adapter that libibverbs has a provider for, whose device
// numbers are those of /dev/null. Omni-Path programs insist on opening it.
func addVerbs(class folder, name string) {
	class.sub("infiniband/%s/device", name).put("modalias", "pci:v00008086d000024F0sv00008086sd00002628bc02sc08i00")
	verbs := class.sub("infiniband_verbs")
	verbs.put("abi_version", "6")
	device := verbs.sub("uverbs0")
	device.put("ibdev", "%s", name)
	device.put("abi_version", "2")
	device.put("dev", "1:3")
}

func addPort(port folder, v *portView, capabilities attrs.CapMask) {
	port.put("lid", "%#x", uint32(v.LID))
	port.put("sm_lid", "%#x", uint32(v.SMLID))
	port.put("lid_mask_count", "%d", v.LMC)
	port.put("sm_sl", "%d", v.SMSL)
	port.put("state", "%d: %s", v.State, strings.ToUpper(v.State.String()))
	port.put("phys_state", "%d: %v", v.Phys, v.Phys)
	port.put("rate", "%s", rateText(v.WidthActive, v.SpeedActive))
	port.put("cap_mask", "%v", capabilities)
	port.put("link_layer", "InfiniBand")
	for i, gid := range v.gids {
		port.sub("gids").put(strconv.Itoa(i), "%s", groups(gid[:]))
	}
	for i, key := range v.pkeys {
		port.sub("pkeys").put(strconv.Itoa(i), "%v", key)
	}
}

// capabilities asks the node's agent, as a driver does.
func capabilities(p *fabric.Port) attrs.CapMask {
	if !p.Node.Info.Has(hw.OmniPath) {
		reply := p.Query(attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, uint32(p.Num)))
		return (*attrs.PortInfo)(reply.Data()).CapabilityMask()
	}
	const onePort = 1 << 24
	get := stl.NewSMP(attrs.MethodGet, attrs.IDPortInfo, onePort|uint32(p.Num))
	var info stl.PortInfo
	copy(info[:], p.Query(get).Data())
	return info.CapabilityMask()
}

// rateText gives a link that has never trained as 4X SDR.
func rateText(width attrs.Width, speed attrs.Speed) string {
	if width == 0 || speed == 0 {
		width, speed = attrs.Width4x, attrs.SDR
	}
	lanes := map[attrs.Width]float64{attrs.Width1x: 1, attrs.Width2x: 2, attrs.Width3x: 3, attrs.Width4x: 4, attrs.Width8x: 8, attrs.Width12x: 12}[width]
	perLane := map[attrs.Speed]float64{
		attrs.SDR: 2.5, attrs.DDR: 5, attrs.QDR: 10, attrs.FDR10: 10, attrs.FDR: 14, attrs.EDR: 25, attrs.HDR: 50, attrs.NDR: 100, attrs.XDR: 200,
	}[speed]
	return fmt.Sprintf("%g Gb/sec (%gX %v)", lanes*perLane, lanes, speed)
}

func guidText(g attrs.GUID) string { return groups(binary.BigEndian.AppendUint64(nil, uint64(g))) }

// groups writes b in hexadecimal, with a colon after every two bytes.
func groups(b []byte) string {
	var parts []string
	for ; len(b) > 0; b = b[2:] {
		parts = append(parts, fmt.Sprintf("%x", b[:2]))
	}
	return strings.Join(parts, ":")
}
