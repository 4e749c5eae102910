package qib

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// startLink follows qib_7322_bringup_serdes, but for the tuning of the SerDes.
func (c *chip) startLink(n attrs.PortNum) error {
	const (
		watermarkKB   = 5
		flowPeriod    = 24 // 3 us, in units of 128 ns
		mostTolerance = 15
	)
	c.portField(n, "IBCCtrlA.FlowCtrlWaterMark").Set(watermarkKB)
	c.portField(n, "IBCCtrlA.FlowCtrlPeriod").Set(flowPeriod)
	c.portField(n, "IB_SDTEST_IF_TX.VL_CAP").Set(uint64(attrs.VLs8 - 1))
	c.portField(n, "HRTBT_GUID").Set(uint64(c.portGUID(n)))
	c.setCredits(n, attrs.VLs8)

	p, err := c.Port(n)
	if err != nil {
		return err
	}
	p.WidthEnabled = p.WidthSupported
	p.SpeedEnabled = p.SpeedSupported
	p.NeighborMTU = p.MTUCap
	p.OperationalVLs = attrs.VLs8
	p.PhyErrorLimit = mostTolerance
	p.OverrunLimit = mostTolerance
	if err := c.Operations.SetPort(n, p.PortConfig); err != nil {
		return err
	}
	c.resetCoding(n)
	return c.Operations.Control(n, hw.Poll)
}

// resetCoding resets the coding sublayer and leaves the link enabled, as
// qib_7322_mini_pcs_reset does.
func (c *chip) resetCoding(n attrs.PortNum) {
	const allResets = 7
	c.portField(n, "IBCCtrlA.IBLinkEn").Set(0)
	c.portField(n, "IBPCSConfig.Resets").Set(allResets)
	c.portField(n, "IBPCSConfig.Resets").Set(0)
	c.portField(n, "IBCCtrlA.IBLinkEn").Set(1)
}

// Control replaces the map's: qib_set_ib_7322_lstate resets the coding sublayer
// before it disables a port, so that the port later starts clean.
func (c *chip) Control(n attrs.PortNum, command hw.Command) error {
	if command == hw.Disable {
		c.resetCoding(n)
	}
	return c.Operations.Control(n, command)
}

// SetPort replaces the map's: the receive buffer is shared out before the number
// of VLs changes.
func (c *chip) SetPort(n attrs.PortNum, config hw.PortConfig) error {
	before := attrs.VLs(c.portField(n, "port.OperationalVLs").Get())
	if config.OperationalVLs == before {
		return c.Operations.SetPort(n, config)
	}
	if config.OperationalVLs < attrs.VLs1 || config.OperationalVLs > attrs.VLs8 {
		return hw.ErrInvalid
	}
	c.setCredits(n, config.OperationalVLs)
	err := c.Operations.SetPort(n, config)
	if err != nil {
		c.setCredits(n, before)
	}
	return err
}

// setCredits shares a port's half of the 64 KB receive buffer out, in credits of
// 64 bytes, as set_vls does.
func (c *chip) setCredits(n attrs.PortNum, vls attrs.VLs) {
	const (
		dataVLs    = 8
		forVL15    = 9 // two SMPs
		forDataVLs = 64*1024/64/numPorts - forVL15
	)
	credits := c.portField(n, "RxCreditVL")
	credits.Index(attrs.ManagementVL).Set(forVL15)
	inUse := vls.Count()
	for vl := range dataVLs {
		share := 0
		if vl < inUse {
			share = forDataVLs / inUse
		}
		if vl == 0 {
			share += forDataVLs % inUse
		}
		credits.Index(vl).Set(uint64(share))
	}
	changed := c.portField(n, "IB_SDTEST_IF_TX.CREDIT_CHANGE")
	changed.Set(1)
	changed.Set(0)
}

// WriteTable replaces the map's: the arbiter is off until it has weights, as in set_vl_weights.
func (c *chip) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := c.Operations.WriteTable(t, offset, src); err != nil {
		return err
	}
	if t.Kind == hw.VLArbLow || t.Kind == hw.VLArbHigh {
		c.portField(t.Port, "PortSendCtrl.IBVLArbiterEn").Set(1)
	}
	return nil
}

// showLink lights a port's green LED for a link, and its yellow one if it is
// Active, as qib_setup_7322_setextled does.
func (c *chip) showLink(n attrs.PortNum) error {
	const yellow, green = 1, 2
	p, err := c.Port(n)
	if err != nil {
		return err
	}
	var lit uint64
	if p.Phys == attrs.LinkUp {
		lit |= green
	}
	if p.State == attrs.Active {
		lit |= yellow
	}
	c.field(fmt.Sprintf("EXTCtrl.LEDs%d", n)).Set(lit)
	return nil
}
