package softswitch

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
)

// mapVersion must change when the meaning of a map does.
const mapVersion = 1

// filterName is the same for two processes only if one may take over the
// other's maps.
func filterName(c Config) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %v %#v %#v %#v %#v %#v", mapVersion, c.Ports, c.GUID,
		bpfNode{}, bpfPort{}, bpfCounters{}, hw.Node{}, savedPort{}))
	return fmt.Sprintf("smad-switch-%x", sum[:6])
}

// load loads the program, with the maps of the switch that runs or with new ones.
func (s *Switch) load(c Config, links []netdev.Link, missing error) error {
	s.filter = filterName(c)
	running, others, err := s.survey(links)
	if err != nil {
		return err
	}
	if running == 0 && missing != nil {
		return missing // more likely a slip than a pulled cable
	}
	var inherited map[string]*ebpf.Map
	if running != 0 {
		inherited, err = mapsOf(running)
		defer func() {
			for _, m := range inherited {
				m.Close()
			}
		}()
		if err != nil {
			return tc.Explain("taking over the running switch", err)
		}
	}
	if err := s.closers.Keep(&s.objects, loadBpfObjects(&s.objects, &ebpf.CollectionOptions{MapReplacements: inherited})); err != nil {
		return tc.Explain("loading the eBPF program", err)
	}
	s.tables = map[hw.TableKind]*ebpf.Memory{}
	for kind, m := range map[hw.TableKind]*ebpf.Map{hw.Linear: s.objects.Lft, hw.Multicast: s.objects.Mft, hw.PKeys: s.objects.Pkeys} {
		if s.tables[kind], err = m.Memory(); err != nil {
			return err
		}
	}
	if err := s.powerOff(others); err != nil {
		return err
	}
	if running != 0 {
		return s.restore()
	}
	return s.powerOn(links)
}

// survey finds the switches that run on the netdevs: this one's program, or 0,
// and the filter names of others.
func (s *Switch) survey(links []netdev.Link) (running ebpf.ProgramID, others []string, _ error) {
	for _, link := range links {
		if link.Index == 0 {
			continue
		}
		switch id, name, err := tc.Switch.Attached(link.Index); {
		case err != nil:
			return 0, nil, tc.Explain("listing tc filters", err)
		case name == s.filter:
			running = id
		case id != 0:
			others = append(others, name)
		}
	}
	return running, others, nil
}

// mapsOf opens a program's maps. It leaves the rings out: a Set that has waited
// there since the last process must not be carried out now.
func mapsOf(id ebpf.ProgramID) (map[string]*ebpf.Map, error) {
	program, err := ebpf.NewProgramFromID(id)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	info, err := program.Info()
	if err != nil {
		return nil, err
	}
	found := map[string]*ebpf.Map{}
	ids, _ := info.MapIDs()
	for _, id := range ids {
		m, err := ebpf.NewMapFromID(id)
		if err != nil {
			return found, err
		}
		info, err := m.Info()
		if err != nil || m.Type() == ebpf.RingBuf {
			m.Close()
		} else {
			found[info.Name] = m
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// powerOff ends other switches on every netdev, or the ports that this one does
// not have would go on forwarding into those that it does.
func (s *Switch) powerOff(filters []string) error {
	if len(filters) == 0 {
		return nil
	}
	s.log.Warn("the switch that ran on these netdevs had other ports, another GUID or another version; starting from power-on")
	all, err := netdev.Indexes()
	if err != nil {
		return err
	}
	for _, index := range all {
		_, name, err := tc.Switch.Attached(index)
		if err == nil && slices.Contains(filters, name) {
			err = tc.Switch.Detach(index)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// powerOn fills new maps. A netdev has no lanes, so its width and speed are nominal.
func (s *Switch) powerOn(links []netdev.Link) error {
	for t, size := range s.info.Tables() {
		data := make([]byte, size)
		if err := s.base.ReadTable(t, 0, data); err != nil {
			return err
		}
		if err := s.WriteTable(t, 0, data); err != nil {
			return err
		}
	}
	for n := range s.info.Ports() {
		s.base.UpdatePort(n, func(p *hw.Port) {
			p.WidthSupported, p.WidthActive, p.SpeedSupported, p.SpeedActive = attrs.Width4x, attrs.Width4x, attrs.SDR, attrs.SDR
			if p.VLCap = attrs.VLs1; n != 0 {
				p.MTUCap = encap.MTU(links[n-1].MTU)
			}
		})
		s.base.ResetPort(n)
		if err := s.storePort(n); err != nil {
			return err
		}
	}
	return s.storeNode()
}

// restore reads back what storeNode and storePort wrote.
func (s *Switch) restore() error {
	var entry bpfNode
	err := s.objects.Node.Lookup(uint32(0), &entry)
	if err == nil {
		s.base.UpdateNode(func(node *hw.Node) { _, err = binary.Decode(entry.Saved[:], binary.NativeEndian, node) })
	}
	if err != nil {
		return err
	}
	for n := range s.info.Ports() {
		var entry bpfPort
		var saved savedPort
		if err := s.objects.Ports.Lookup(uint32(n), &entry); err != nil {
			return err
		}
		if _, err := binary.Decode(entry.Saved[:], binary.NativeEndian, &saved); err != nil {
			return err
		}
		s.base.UpdatePort(n, func(p *hw.Port) { *p = saved.Port })
		s.cables[n].link = netdev.Link{Index: int(entry.Ifindex), CarrierChanges: saved.CarrierChanges}
	}
	return nil
}
