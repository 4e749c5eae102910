package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The wildcards in a switch's SLtoVL modifier.
const (
	allOutputPorts = 1 << 16
	allInputPorts  = 1 << 17
)

// portRange is a run of ports, both ends included.
type portRange struct{ first, last attrs.PortNum }

// slPorts returns the input and output ports that an SLtoVL request names.
func (a *Agent) slPorts(r *request) (in, out portRange, err error) {
	if !a.isSwitch() {
		return portRange{}, portRange{r.end, r.end}, nil
	}
	pick := func(n attrs.PortNum, wildcard uint32) portRange {
		if r.modifier&wildcard == 0 {
			return portRange{n, n}
		}
		// As opensm understands it, "all" leaves a base port 0 out.
		return portRange{when[attrs.PortNum](!a.info.HasLink(0), 1), a.info.NumPorts}
	}
	in, out = pick(attrs.PortNum(r.modifier>>8), allInputPorts), pick(attrs.PortNum(r.modifier), allOutputPorts)
	if max(in.last, out.last) > a.info.NumPorts || !r.isSet && r.modifier&(allInputPorts|allOutputPorts) != 0 {
		err = errModifier
	}
	return in, out, err
}

func slBlock(in, out attrs.PortNum) block {
	return block{Table: hw.Table{Kind: hw.SLtoVL, Port: out, Index: uint8(in)}}
}

func (a *Agent) getSLtoVL(r *request) error {
	in, out, err := a.slPorts(r)
	if err != nil {
		return err
	}
	return a.readBlock(slBlock(in.first, out.first), r.data)
}

func (a *Agent) setSLtoVL(r *request) error {
	in, out, err := a.slPorts(r)
	for o := out.first; err == nil && o <= out.last; o++ {
		for i := in.first; err == nil && i <= in.last; i++ {
			err = a.writeBlock(slBlock(i, o), r.data)
		}
	}
	return err
}

func hasArbitration(i *hw.Info) bool { return i.VLArbLowCap > 0 || i.VLArbHighCap > 0 }

// arbitrationBlock maps blocks 1 and 2 to the low table, 3 and 4 to the high.
func (a *Agent) arbitrationBlock(r *request) (block, error) {
	n, number := a.tablePort(r, r.modifier&0xffff), r.modifier>>16
	if number < 1 || number > 4 || !a.info.HasPort(n) {
		return block{}, errModifier
	}
	p, err := a.dev.Port(n)
	if err == nil && p.VLCap <= attrs.VLs1 {
		err = errUnsupported // one lane needs no arbiter
	}
	b := block{hw.Table{Kind: hw.VLArbLow, Port: n}, (number - 1) % 2}
	if number > 2 {
		b.Kind = hw.VLArbHigh
	}
	return b, err
}

func (a *Agent) getArbitration(r *request) error {
	b, err := a.arbitrationBlock(r)
	if err != nil {
		return err
	}
	return a.readBlock(b, r.data)
}

func (a *Agent) setArbitration(r *request) error {
	b, err := a.arbitrationBlock(r)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.data); i += 2 {
		r.data[i] &= 0x0f // the bits above the VL are reserved
	}
	return a.writeBlock(b, r.data)
}
