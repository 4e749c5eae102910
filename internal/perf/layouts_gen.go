// Code generated from layouts.txt. DO NOT EDIT.

package perf

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// SamplesControl is the PortSamplesControl attribute. Each Mask says what one counter can sample.
type SamplesControl [80]byte

func (p *SamplesControl) OpCode() uint8                 { return uint8(p[0]) }
func (p *SamplesControl) SetOpCode(v uint8)             { p[0] = uint8(v) }
func (p *SamplesControl) PortSelect() attrs.PortNum     { return attrs.PortNum(p[1]) }
func (p *SamplesControl) SetPortSelect(v attrs.PortNum) { p[1] = uint8(v) }
func (p *SamplesControl) Tick() uint8                   { return uint8(p[2]) }
func (p *SamplesControl) SetTick(v uint8)               { p[2] = uint8(v) }
func (p *SamplesControl) CounterWidth() uint8           { return uint8(p[3] >> 0 & 0x7) }
func (p *SamplesControl) SetCounterWidth(v uint8)       { p[3] = p[3]&^0x7 | uint8(v)&0x7<<0 }
func (p *SamplesControl) Masks0to9() uint32 {
	return uint32(binary.BigEndian.Uint32(p[4:]) >> 0 & 0x3fffffff)
}
func (p *SamplesControl) SetMasks0to9(v uint32) {
	binary.BigEndian.PutUint32(p[4:], binary.BigEndian.Uint32(p[4:])&^0x3fffffff|uint32(v)&0x3fffffff<<0)
}
func (p *SamplesControl) Masks10to14() uint16 {
	return uint16(binary.BigEndian.Uint16(p[8:]) >> 0 & 0x7fff)
}
func (p *SamplesControl) SetMasks10to14(v uint16) {
	binary.BigEndian.PutUint16(p[8:], binary.BigEndian.Uint16(p[8:])&^0x7fff|uint16(v)&0x7fff<<0)
}
func (p *SamplesControl) Status() uint8        { return uint8(p[11] >> 0 & 0x3) }
func (p *SamplesControl) SetStatus(v uint8)    { p[11] = p[11]&^0x3 | uint8(v)&0x3<<0 }
func (p *SamplesControl) Start() uint32        { return uint32(binary.BigEndian.Uint32(p[28:])) }
func (p *SamplesControl) SetStart(v uint32)    { binary.BigEndian.PutUint32(p[28:], uint32(v)) }
func (p *SamplesControl) Interval() uint32     { return uint32(binary.BigEndian.Uint32(p[32:])) }
func (p *SamplesControl) SetInterval(v uint32) { binary.BigEndian.PutUint32(p[32:], uint32(v)) }
func (p *SamplesControl) Tag() uint16          { return uint16(binary.BigEndian.Uint16(p[36:])) }
func (p *SamplesControl) SetTag(v uint16)      { binary.BigEndian.PutUint16(p[36:], uint16(v)) }
func (p *SamplesControl) CounterSelect(i int) uint16 {
	return uint16(binary.BigEndian.Uint16(p[38+2*i:]))
}
func (p *SamplesControl) SetCounterSelect(i int, v uint16) {
	binary.BigEndian.PutUint16(p[38+2*i:], uint16(v))
}

// Fields decodes every field, for display.
func (p *SamplesControl) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "OpCode", Value: p.OpCode()},
		{Name: "PortSelect", Value: p.PortSelect()},
		{Name: "Tick", Value: p.Tick()},
		{Name: "CounterWidth", Value: p.CounterWidth()},
		{Name: "Masks0to9", Value: p.Masks0to9()},
		{Name: "Masks10to14", Value: p.Masks10to14()},
		{Name: "Status", Value: p.Status()},
		{Name: "Start", Value: p.Start()},
		{Name: "Interval", Value: p.Interval()},
		{Name: "Tag", Value: p.Tag()},
		{Name: "CounterSelect", Value: func() (v [15]uint16) {
			for i := range v {
				v[i] = p.CounterSelect(i)
			}
			return v
		}()},
	}
}

// SamplesResult is the PortSamplesResult attribute.
type SamplesResult [64]byte

func (p *SamplesResult) Tag() uint16                { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *SamplesResult) SetTag(v uint16)            { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *SamplesResult) Status() uint8              { return uint8(p[3] >> 0 & 0x3) }
func (p *SamplesResult) SetStatus(v uint8)          { p[3] = p[3]&^0x3 | uint8(v)&0x3<<0 }
func (p *SamplesResult) Counter(i int) uint32       { return uint32(binary.BigEndian.Uint32(p[4+4*i:])) }
func (p *SamplesResult) SetCounter(i int, v uint32) { binary.BigEndian.PutUint32(p[4+4*i:], uint32(v)) }

// Fields decodes every field, for display.
func (p *SamplesResult) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "Tag", Value: p.Tag()},
		{Name: "Status", Value: p.Status()},
		{Name: "Counter", Value: func() (v [15]uint32) {
			for i := range v {
				v[i] = p.Counter(i)
			}
			return v
		}()},
	}
}

// SamplesResultExtended is the PortSamplesResultExtended attribute.
type SamplesResultExtended [128]byte

func (p *SamplesResultExtended) Tag() uint16       { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *SamplesResultExtended) SetTag(v uint16)   { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *SamplesResultExtended) Status() uint8     { return uint8(p[3] >> 0 & 0x3) }
func (p *SamplesResultExtended) SetStatus(v uint8) { p[3] = p[3]&^0x3 | uint8(v)&0x3<<0 }
func (p *SamplesResultExtended) Width() uint8      { return uint8(p[4] >> 6 & 0x3) }
func (p *SamplesResultExtended) SetWidth(v uint8)  { p[4] = p[4]&^0xc0 | uint8(v)&0x3<<6 }
func (p *SamplesResultExtended) Counter(i int) uint64 {
	return uint64(binary.BigEndian.Uint64(p[8+8*i:]))
}
func (p *SamplesResultExtended) SetCounter(i int, v uint64) {
	binary.BigEndian.PutUint64(p[8+8*i:], uint64(v))
}

// Fields decodes every field, for display.
func (p *SamplesResultExtended) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "Tag", Value: p.Tag()},
		{Name: "Status", Value: p.Status()},
		{Name: "Width", Value: p.Width()},
		{Name: "Counter", Value: func() (v [15]uint64) {
			for i := range v {
				v[i] = p.Counter(i)
			}
			return v
		}()},
	}
}
