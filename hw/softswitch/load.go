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
	"github.com/smad/smad/internal/closers"
)

// mapVersion must change when the meaning of a map does.
const mapVersion = 1

// filterName is the same for two processes only if one may take over the
// other's maps.
func filterName(c Config) string {
	layouts := fmt.Sprintf("%#v", []any{bpfNode{}, bpfPort{}, bpfCounters{}, savedNode{}, savedPort{}})
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %v %s", mapVersion, c.Ports, c.GUID, layouts))
	return fmt.Sprintf("smad-switch-%x", sum[:6])
}

// load loads the program, with the maps of the switch that runs or with new ones.
func (s *Switch) load(links []netdev.Link) error {
	running, others, err := s.survey(links)
	if err != nil {
		return err
	}
	if running == 0 {
		if err := s.checkAllExist(links); err != nil {
			return err
		}
	}
	if err := s.loadProgram(running); err != nil {
		return err
	}
	if err := s.mapTables(); err != nil {
		return err
	}
	if err := s.powerOff(others); err != nil {
		return err
	}
	if running == 0 {
		return s.powerOn(links)
	}
	return s.restore()
}

// survey finds the switches that run on the netdevs: this one's program, or 0,
// and the filter names of others.
func (s *Switch) survey(links []netdev.Link) (running ebpf.ProgramID, others []string, _ error) {
	for _, link := range links {
		if link.Index == 0 {
			continue
		}
		id, name, err := tc.Switch.Attached(link.Index)
		switch {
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

// checkAllExist is for power-on, when a missing netdev is more likely a slip than
// a pulled cable.
func (s *Switch) checkAllExist(links []netdev.Link) error {
	for i, link := range links {
		if link.Index == 0 {
			return fmt.Errorf("netdev %q: %w", s.cables[i+1].name, netdev.ErrMissing)
		}
	}
	return nil
}

// loadProgram gives the program the maps of one that runs, unless that is 0.
func (s *Switch) loadProgram(running ebpf.ProgramID) error {
	var options ebpf.CollectionOptions
	var opened closers.List
	defer opened.Close()
	if running != 0 {
		inherited, err := mapsOf(running, &opened)
		if err != nil {
			return tc.Explain("taking over the running switch", err)
		}
		options.MapReplacements = inherited
	}
	if err := loadBpfObjects(&s.objects, &options); err != nil {
		return tc.Explain("loading the eBPF program", err)
	}
	s.closers.Add(&s.objects)
	return nil
}

// mapsOf opens a program's maps. It leaves the rings out: a Set that has waited
// there since the last process must not be carried out now.
func mapsOf(id ebpf.ProgramID, opened *closers.List) (map[string]*ebpf.Map, error) {
	program, err := ebpf.NewProgramFromID(id)
	if err != nil {
		return nil, err
	}
	opened.Add(program)
	info, err := program.Info()
	if err != nil {
		return nil, err
	}
	found := map[string]*ebpf.Map{}
	ids, _ := info.MapIDs()
	for _, id := range ids {
		m, err := ebpf.NewMapFromID(id)
		if err != nil {
			return nil, err
		}
		opened.Add(m)
		info, err := m.Info()
		if err != nil {
			return nil, err
		}
		if m.Type() != ebpf.RingBuf {
			found[info.Name] = m
		}
	}
	return found, nil
}

// mapTables maps the program's tables into this process's memory.
func (s *Switch) mapTables() error {
	maps := map[hw.TableKind]*ebpf.Map{
		hw.Linear:    s.objects.Lft,
		hw.Multicast: s.objects.Mft,
		hw.PKeys:     s.objects.Pkeys,
	}
	s.tables = map[hw.TableKind]*ebpf.Memory{}
	for kind, m := range maps {
		memory, err := m.Memory()
		if err != nil {
			return err
		}
		s.tables[kind] = memory
	}
	return nil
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
		if err != nil {
			return err
		}
		if !slices.Contains(filters, name) {
			continue
		}
		if err := tc.Switch.Detach(index); err != nil {
			return err
		}
	}
	return nil
}

// powerOn fills new maps.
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
		s.base.UpdatePort(n, setNominalRate)
		if n != 0 {
			s.base.UpdatePort(n, func(p *hw.Port) { p.MTUCap = encap.MTU(links[n-1].MTU) })
		}
		s.base.ResetPort(n)
		if err := s.storePort(n); err != nil {
			return err
		}
	}
	return s.storeNode()
}

// setNominalRate is for a netdev, which has no lanes of either kind.
func setNominalRate(p *hw.Port) {
	p.WidthSupported = attrs.Width4x
	p.WidthActive = attrs.Width4x
	p.SpeedSupported = attrs.SDR
	p.SpeedActive = attrs.SDR
	p.VLCap = attrs.VLs1
}

// restore reads back what storeNode and storePort wrote.
func (s *Switch) restore() error {
	var entry bpfNode
	if err := s.objects.Node.Lookup(uint32(0), &entry); err != nil {
		return err
	}
	var saved savedNode
	if _, err := binary.Decode(entry.Saved[:], binary.NativeEndian, &saved); err != nil {
		return err
	}
	s.base.UpdateNode(func(node *hw.Node) { *node = saved.Node })
	s.configured = saved.Configured
	for n := range s.info.Ports() {
		if err := s.restorePort(n); err != nil {
			return err
		}
	}
	return nil
}

func (s *Switch) restorePort(n attrs.PortNum) error {
	var entry bpfPort
	if err := s.objects.Ports.Lookup(uint32(n), &entry); err != nil {
		return err
	}
	var saved savedPort
	if _, err := binary.Decode(entry.Saved[:], binary.NativeEndian, &saved); err != nil {
		return err
	}
	s.base.UpdatePort(n, func(p *hw.Port) { *p = saved.Port })
	s.cables[n].link = netdev.Link{Index: int(entry.Ifindex), CarrierChanges: saved.CarrierChanges}
	s.cables[n].dropDue = saved.DropDue
	return nil
}
