package regs

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	"github.com/smad/smad/hw/regs/internal/window"
)

// The command register of PCI, and its bits.
const (
	pciCommandOffset    = 4
	pciBusMaster        = 1 << 2
	pciInterruptDisable = 1 << 10
)

// busMasterValue is where the state says that the chip was a bus master.
const busMasterValue = "bus-master"

// pciFunction is the configuration space of a chip behind a UIO device.
//
// uio_pci_generic clears bus mastering whenever a file of its device is closed
// (release in its source), which stops the chip's DMA. A process that ends by
// itself sets the bit again at once. After a kill, the next one does.
type pciFunction struct {
	config    *os.File
	wasMaster bool // when the command register was last read
}

// openPCI returns the function behind the first path that is a UIO device, or nil.
func openPCI(paths ...string) (*pciFunction, error) {
	for _, path := range paths {
		folder := window.UIOFolder(path)
		if folder == "" {
			continue
		}
		config, err := os.OpenFile(folder+"/device/config", os.O_RDWR, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil // not PCI
		}
		if err != nil {
			return nil, err
		}
		p := &pciFunction{config: config}
		if _, err := p.readCommand(); err != nil {
			config.Close()
			return nil, err
		}
		return p, nil
	}
	return nil, nil
}

func (p *pciFunction) readCommand() (uint16, error) {
	var data [2]byte
	if _, err := p.config.ReadAt(data[:], pciCommandOffset); err != nil {
		return 0, err
	}
	command := binary.LittleEndian.Uint16(data[:])
	p.wasMaster = command&pciBusMaster != 0
	return command, nil
}

// changeCommand writes both bytes, since qemu 7 misses a write of the upper alone.
func (p *pciFunction) changeCommand(mask, value uint16) error {
	command, err := p.readCommand()
	if err != nil || command&mask == value {
		return err
	}
	var data [2]byte
	binary.LittleEndian.PutUint16(data[:], command&^mask|value)
	_, err = p.config.WriteAt(data[:], pciCommandOffset)
	return err
}

// Close comes after the UIO device's files are closed.
func (p *pciFunction) Close() error {
	var err error
	if p.wasMaster {
		err = p.changeCommand(pciBusMaster, pciBusMaster)
	}
	return errors.Join(err, p.config.Close())
}

// restoreBusMaster sets the bit that the end of a killed process has cleared.
func (d *Device) restoreBusMaster() error {
	wasMaster, _ := d.saved.Value(busMasterValue)
	if d.pci == nil || d.served || d.pci.wasMaster || wasMaster == 0 {
		return nil
	}
	d.options.Log.Warn("the chip's DMA has stood still since smad was killed; bus mastering is on again")
	err := d.pci.changeCommand(pciBusMaster, pciBusMaster)
	d.pci.wasMaster = err == nil
	return err
}

// noteBusMaster saves the bit as it was last read, for restoreBusMaster.
func (d *Device) noteBusMaster() {
	if d.pci == nil {
		return
	}
	var now uint64
	if d.pci.wasMaster {
		now = 1
	}
	if before, _ := d.saved.Value(busMasterValue); before != now {
		d.saved.SetValue(busMasterValue, now)
		d.saveObserved()
	}
}
