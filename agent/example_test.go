package agent_test

import (
	"context"
	"fmt"
	"log"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// chip is a vendor's switch. It starts from the in-memory device, and takes
// over one method at a time as the driver grows; hwtest.Run checks the result.
type chip struct {
	*mem.Device
	routes [256]byte // stands for the forwarding table in silicon
}

func (c *chip) WriteTable(t hw.Table, offset int, src []byte) error {
	if t.Kind != hw.Linear {
		return c.Device.WriteTable(t, offset, src)
	}
	copy(c.routes[offset:], src)
	return nil
}

func (c *chip) ReadTable(t hw.Table, offset int, dst []byte) error {
	if t.Kind != hw.Linear {
		return c.Device.ReadTable(t, offset, dst)
	}
	copy(dst, c.routes[offset:])
	return nil
}

// ring is the vendor's way to QP 0.
type ring struct {
	interrupt chan struct{}
	in, out   chan attrs.MAD
}

func (r ring) Ready() <-chan struct{} { return r.interrupt }

func (r ring) Receive(p *hw.Packet) (bool, error) {
	select {
	case m := <-r.in:
		*p = hw.Packet{MAD: append(p.MAD[:0], m...), Port: 1, SLID: 1, DLID: 2}
		return true, nil
	default:
		return false, nil
	}
}

func (r ring) Send(p *hw.Packet) error {
	r.out <- append(attrs.MAD(nil), p.MAD...)
	return nil
}

// A vendor serves a device of their own over a transport of their own.
func Example_vendorDevice() {
	device := new(chip)
	info := mem.Switch(8)
	info.LinearCap = uint32(len(device.routes))
	device.Device = mem.New(info, 0x0002c90300001000)
	for lid := range device.routes {
		device.routes[lid] = byte(attrs.NoRoute)
	}
	a, err := agent.New(device, agent.Options{})
	if err != nil {
		log.Fatal(err)
	}
	qp0 := ring{interrupt: make(chan struct{}, 1), in: make(chan attrs.MAD, 1), out: make(chan attrs.MAD, 1)}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { _ = a.Serve(ctx, qp0, nil) }()

	// A manager routes LID 70 out of port 5, then tries a block past the table.
	for _, block := range []uint32{1, 4} {
		request := attrs.NewSMP(attrs.MethodSet, attrs.IDLinearForwardingTable, block)
		(*attrs.LinearForwardingTable)(request.Data()).SetPort(70%64, 5)
		qp0.in <- request
		qp0.interrupt <- struct{}{}
		fmt.Println(<-qp0.out)
	}
	fmt.Println("the silicon sends LID 70 to port", device.routes[70])
	// Output:
	// Subn GetResp(LinearForwardingTable) modifier=0x1 tid=0x0 status=OK
	// Subn GetResp(LinearForwardingTable) modifier=0x4 tid=0x0 status=InvalidField
	// the silicon sends LID 70 to port 5
}

// A vendor adds an attribute of their own to the SMPs. The agent checks its
// M_Key, and takes care of its route and its status.
func Example_vendorAttribute() {
	var fanPercent byte
	fan := agent.Attribute{
		ID:   0xff10,
		Name: "FanSpeed",
		Get: func(r *agent.Request) error {
			r.Data[0] = fanPercent
			return nil
		},
		Set: func(r *agent.Request) error {
			if r.Data[0] > 100 {
				return r.Refuse(attrs.StatusInvalidField, "Percent")
			}
			fanPercent = r.Data[0]
			return nil
		},
	}
	a, err := agent.New(mem.New(mem.Switch(8), 0x0002c90300001000), agent.Options{
		Classes: []agent.Class{{Class: attrs.ClassSubnRouted, Attributes: []agent.Attribute{fan}}},
		Watch:   func(r agent.Report) { fmt.Println(r) },
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, percent := range []byte{60, 200} {
		p := &hw.Packet{MAD: attrs.NewSMP(attrs.MethodSet, fan.ID, 0), Port: 1, SLID: 1, DLID: 2}
		p.MAD.Data()[0] = percent
		a.Handle(0, p)
		fmt.Println("the reply says", p.MAD.Data()[0])
	}
	// Output:
	// answered Set(FanSpeed) modifier 0x0
	// the reply says 60
	// refused Set(FanSpeed) modifier 0x0: InvalidField Percent
	// the reply says 60
}
