package linux_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/smad/smad/attrs"
	attachcmd "github.com/smad/smad/cmd/smad/internal/attach"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/hw/umad"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/peertest"
)

func openDriver(t *testing.T) *os.File {
	needGuest(t)
	driver, err := os.OpenFile(attachcmd.DriverFile, os.O_RDWR, 0)
	peertest.Must(t, err)
	t.Cleanup(func() { peertest.Must(t, driver.Close()) })
	return driver
}

// register returns a sound message, but for what change does.
func register(change func(*kernelmsg.Register)) []byte {
	m := &kernelmsg.Register{
		Header:   kernelmsg.Header{Type: kernelmsg.TypeRegister},
		Version:  kernelmsg.Version,
		Ports:    1,
		PassUp:   true,
		GUIDs:    1,
		PKeys:    1,
		NodeGUID: 0x77,
	}
	change(m)
	return kernelmsg.Encode(m)
}

// portState is register for a port's state.
func portState(change func(*kernelmsg.Port)) []byte {
	m := &kernelmsg.Port{
		Header:    kernelmsg.Header{Type: kernelmsg.TypePort, Port: 1},
		State:     attrs.Active,
		MTUCap:    attrs.MTU4096,
		ActiveMTU: attrs.MTU4096,
		LID:       1,
		PKeys:     [kernelmsg.MaxPKeys]attrs.PKey{attrs.DefaultPKey},
	}
	change(m)
	return kernelmsg.Encode(m)
}

func unchanged[M any](*M) {}

func soundMessages() [][]byte {
	smp := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)
	return [][]byte{
		portState(unchanged),
		kernelmsg.Encode(&kernelmsg.Header{Type: kernelmsg.TypeReregister, Port: 1}),
		kernelmsg.Encode(&kernelmsg.LocalMAD{Header: kernelmsg.Header{Type: kernelmsg.TypeAnswer, Port: 1}}),
		kernelmsg.Encode(&kernelmsg.Description{Header: kernelmsg.Header{Type: kernelmsg.TypeDescription}}),
		kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{SLID: 2, DLID: 1, Payload: smp}),
		kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{SLID: 2, DLID: 1, DestQP: 1, GRH: &attrs.GRH{}, Payload: smp}),
	}
}

func TestInGuestDriverRefusesBadMessages(t *testing.T) {
	driver := openDriver(t)
	for what, message := range map[string][]byte{
		"one byte":          {1},
		"an unknown type":   {9, 1},
		"the driver's type": kernelmsg.Encode(&kernelmsg.Services{Header: kernelmsg.Header{Type: kernelmsg.TypeServices, Port: 1}}),
		"a short message":   register(unchanged)[:20],
		"a long message":    append(portState(unchanged), 0),
		"no ports":          register(func(m *kernelmsg.Register) { m.Ports = 0 }),
		"too many ports":    register(func(m *kernelmsg.Register) { m.Ports = kernelmsg.MaxPorts + 1 }),
		"too many GUIDs":    register(func(m *kernelmsg.Register) { m.GUIDs = kernelmsg.MaxGUIDs + 1 }),
		"too many P_Keys":   register(func(m *kernelmsg.Register) { m.PKeys = kernelmsg.MaxPKeys + 1 }),
		"a format as name":  register(func(m *kernelmsg.Register) { copy(m.Name[:], "%s") }),
		"an endless name":   register(func(m *kernelmsg.Register) { copy(m.Name[:], slices.Repeat([]byte("x"), kernelmsg.NameSize)) }),
		"port 0":            portState(func(m *kernelmsg.Port) { m.Port = 0 }),
		"port 9":            portState(func(m *kernelmsg.Port) { m.Port = kernelmsg.MaxPorts + 1 }),
		"an unknown state":  portState(func(m *kernelmsg.Port) { m.State = 9 }),
		"an unknown MTU":    portState(func(m *kernelmsg.Port) { m.ActiveMTU = 0 }),
		"a large LMC":       portState(func(m *kernelmsg.Port) { m.LMC = 8 }),
		"a short packet":    kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{})[:20],
		"a long packet":     kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{Payload: make([]byte, kernelmsg.MaxPayload+1)}),
		"an unknown verdict": kernelmsg.Encode(&kernelmsg.LocalMAD{
			Header:  kernelmsg.Header{Type: kernelmsg.TypeAnswer, Port: 1},
			Verdict: kernelmsg.Consumed + 1,
		}),
	} {
		if _, err := driver.Write(message); !errors.Is(err, syscall.EINVAL) {
			t.Errorf("%s gave %v", what, err)
		}
	}
	if _, err := driver.Write(register(func(m *kernelmsg.Register) { m.Version++ })); !errors.Is(err, syscall.EPROTONOSUPPORT) {
		t.Errorf("another version gave %v", err)
	}
	for _, message := range append(soundMessages(), register(unchanged)) {
		_, err := driver.Write(message)
		peertest.Must(t, err)
	}
	if _, err := driver.Write(register(unchanged)); !errors.Is(err, syscall.EALREADY) {
		t.Errorf("a second registration gave %v", err)
	}
}

// Nobody reads what the kernel answers, so the driver's queues fill up too. The
// guest's script looks for damage in the kernel's log.
func TestInGuestDriverSurvivesDamagedMessages(t *testing.T) {
	const headersSize = 100
	driver := openDriver(t)
	_, err := driver.Write(register(unchanged))
	peertest.Must(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		for _, message := range soundMessages() {
			message[random.IntN(min(len(message), headersSize))] = byte(random.Uint32())
			if _, err := driver.Write(message); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.EPROTONOSUPPORT) {
				t.Fatalf("%x gave %v", message, err)
			}
		}
	}
	_, err = driver.Write(portState(func(m *kernelmsg.Port) { m.LID = 44 }))
	peertest.Must(t, err)
	dir, err := sysfs.Find(0x77)
	peertest.Must(t, err)
	if port, err := dir.Port(1); port.LID != 44 {
		t.Errorf("the port is %+v, %v", port, err)
	}
}

// The kernel does not try again to clear IsSM, so such a message must not be lost.
func TestInGuestUnreadSMPsTakeNoRoomFromOtherMessages(t *testing.T) {
	const moreThanTheQueue = 1500
	a := newPlayedAdapter(t)
	for tid := range uint64(moreThanTheQueue) {
		reply := attrs.NewSMP(attrs.MethodGetResp, attrs.IDNodeInfo, 0)
		reply.SetTID(tid)
		peertest.Must(t, a.transport.Send(&hw.Packet{MAD: reply, Port: 1, SLID: playedLID, DLID: 9}))
	}
	peertest.Must(t, os.WriteFile(filepath.Join(sysfs.Class, a.device, "node_desc"), []byte("renamed"), 0))
	message := make([]byte, kernelmsg.MaxSize)
	_, err := a.driver.Read(message)
	peertest.Must(t, err)
	if got := kernelmsg.Type(message[0]); got != kernelmsg.TypeDescription {
		t.Errorf("the first message has type %d", got)
	}
}

func TestInGuestDriverGivesUpOnAStalledBench(t *testing.T) {
	needGuest(t)
	s := peertest.StartSim(t, smallFabric)
	h0 := attach(t, s, "H0")
	const counter = "ports/1/counters/link_downed"
	h0.await(counter, "0")
	s.Signal(syscall.SIGSTOP)
	if text, err := os.ReadFile(h0.path(counter)); err == nil {
		t.Errorf("without the bench, the counter is %q", text)
	}
	s.Signal(syscall.SIGCONT)
	h0.await(counter, "0")
}

// An attached node's agent is below the kernel, like an adapter's firmware.
func TestInGuestProbeFindsAnAgentBelow(t *testing.T) {
	needGuest(t)
	s := peertest.StartSim(t, smallFabric)
	options := umad.Options{Device: attach(t, s, "H0").device}
	if !sysfs.Dir(sysfs.Class + "/" + options.Device).AnswersPerformance(1) {
		t.Error("the driver does not seem to answer for the counters")
	}
	if _, err := umad.Open(options); !errors.Is(err, umad.ErrAnsweredBelow) {
		t.Errorf("a probe that is answered gave %v", err)
	}
	s.Ctl(`Mute "H0" on`)
	if _, err := umad.Open(options); !errors.Is(err, umad.ErrAnsweredBelow) {
		t.Errorf("a probe that is consumed gave %v", err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := umad.OpenContext(stopped, options); !errors.Is(err, context.Canceled) {
		t.Errorf("a probe that is called off gave %v", err)
	}
}
