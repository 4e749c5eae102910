// Package tc attaches eBPF programs to the ingress of netdevs, and reads the
// frames that they hand over. It uses clsact, which every kernel of interest
// has, and whose filters outlive the process that made them.
package tc

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw/internal/netdev"
)

// Slot is the priority of a filter. Each kind of device has its own.
type Slot uint16

// The slots.
const (
	Switch Slot = 4790
	RXE    Slot = 4791
)

// Explain puts the remedy in an error from loading or attaching a program.
func Explain(doing string, err error) error {
	_, rejected := errors.AsType[*ebpf.VerifierError](err)
	switch {
	case err == nil:
		return nil
	case rejected:
		// The verifier is stricter with a process that has only CAP_BPF.
		return fmt.Errorf("%s: %w; this needs CAP_SYS_ADMIN and Linux 6.1 or later", doing, err)
	case errors.Is(err, os.ErrPermission):
		// The library's own text blames the limit on locked memory.
		return fmt.Errorf("%s: %w; run as root, or with CAP_NET_ADMIN, CAP_NET_RAW and CAP_SYS_ADMIN", doing, os.ErrPermission)
	case errors.Is(err, ebpf.ErrNotSupported), errors.Is(err, unix.ENOSYS):
		return fmt.Errorf("%s: %w; this needs Linux 6.1 or later with CONFIG_BPF_SYSCALL", doing, err)
	case errors.Is(err, unix.ENOENT):
		return fmt.Errorf("%s: %w; run `modprobe -a sch_ingress cls_bpf`", doing, err)
	}
	return fmt.Errorf("%s: %w", doing, err)
}

func clsact(index int) netlink.Qdisc {
	const ingressMajor = 0xffff
	return &netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{
		LinkIndex: index,
		Handle:    netlink.MakeHandle(ingressMajor, 0),
		Parent:    netlink.HANDLE_CLSACT,
	}}
}

func (s Slot) filter(index int) *netlink.BpfFilter {
	return &netlink.BpfFilter{
		Fd:           -1,
		DirectAction: true,
		FilterAttrs: netlink.FilterAttrs{
			LinkIndex: index,
			Parent:    netlink.HANDLE_MIN_INGRESS,
			Handle:    1,
			Priority:  uint16(s),
			Protocol:  unix.ETH_P_ALL,
		},
	}
}

// Attach puts a program in the slot under a name. It replaces the one before
// without losing a frame.
func (s Slot) Attach(index int, program *ebpf.Program, name string) error {
	err := netlink.QdiscAdd(clsact(index))
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return Explain("adding a clsact qdisc", err)
	}
	filter := s.filter(index)
	filter.Fd = program.FD()
	filter.Name = name
	return Explain("adding a tc filter", netlink.FilterReplace(filter))
}

// Attached returns the program in the slot and its name, or 0.
func (s Slot) Attached(index int) (ebpf.ProgramID, string, error) {
	filters, err := netlink.FilterList(netdev.ByIndex(index), netlink.HANDLE_MIN_INGRESS)
	for _, filter := range filters {
		if bpf, ok := filter.(*netlink.BpfFilter); ok && bpf.Priority == uint16(s) {
			return ebpf.ProgramID(bpf.Id), bpf.Name, nil
		}
	}
	return 0, "", err
}

// Holds reports whether the slot has a program under this name. Another
// program's clean-up may have removed it, with the qdisc that they share.
func (s Slot) Holds(index int, name string) (bool, error) {
	_, found, err := s.Attached(index)
	return found == name, err
}

// Detach empties the slot, if the netdev still exists. It removes the qdisc too
// unless other filters use it.
func (s Slot) Detach(index int) error {
	id, _, err := s.Attached(index)
	if id == 0 {
		return err
	}
	if err := netlink.FilterDel(s.filter(index)); err != nil {
		return Explain("removing a tc filter", err)
	}
	for _, side := range []uint32{netlink.HANDLE_MIN_INGRESS, netlink.HANDLE_MIN_EGRESS} {
		others, err := netlink.FilterList(netdev.ByIndex(index), side)
		if err != nil || len(others) > 0 {
			return err
		}
	}
	err = netlink.QdiscDel(clsact(index))
	if errors.Is(err, unix.EINVAL) {
		return nil // it is somebody's "ingress" qdisc, which takes the same filters
	}
	return Explain("removing a clsact qdisc", err)
}
