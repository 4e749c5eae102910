package qibmodel_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/qibmodel"
)

// The tests take the steps of Linux's driver on the first port.
const (
	scratch      = 0x20
	intMask      = 0x68
	intStatus    = 0x70
	errStatus    = 0x88
	extStatus    = 0xc0
	extCtrl      = 0xc8
	portErrMask  = 0x1080
	portRcvCtrl  = 0x1100
	portSendCtrl = 0x11c0
	ibcStatusA   = 0x1540
	ibcCtrlA     = 0x1560
	ibcCtrlB     = 0x1568
	vl15Buffer   = 0x1c_0000

	linkSettings = 0x2000_00ff_43e0_0518 // enabled, one VL, 543 words, the driver's flow control
	arm          = 2 << 19
	activate     = 3 << 19

	guid = 0x0011_7500_0070_1234
)

type bus interface {
	Read(offset uint32, size int) uint64
	Write(offset uint32, size int, value uint64)
}

type driver struct{ bus }

func (d driver) write(offset uint32, value uint64) { d.Write(offset, 8, value) }

func (d driver) control(offset uint32, value uint64) {
	d.write(offset, value)
	d.write(scratch, 0)
}

func (d driver) linkState() uint64 { return d.Read(ibcStatusA, 8) >> 5 & 7 }

func (d driver) enableLink() {
	d.write(0x15d8, 0)    // IBPCSConfig
	d.write(0x12f8, 9)    // RxCreditVL15
	d.write(0x1280, 503)  // RxCreditVL0
	d.write(0x1590, 0x10) // CREDIT_CHANGE
	d.write(0x1590, 0)
	d.control(ibcCtrlA, linkSettings)
}

// send writes a packet to the first port's VL 15 buffer.
func (d driver) send(packet []byte) {
	d.write(vl15Buffer, 1<<63|uint64(len(packet)/4+1))
	for at := 0; at < len(packet); at += 4 {
		d.Write(vl15Buffer+8+uint32(at), 4, uint64(binary.LittleEndian.Uint32(packet[at:])))
	}
}

type cable struct {
	offered attrs.PhysState
	sent    []string
}

func (c *cable) Offer(phys attrs.PhysState, _ attrs.Width, _ attrs.Speed) { c.offered = phys }

func (c *cable) Send(d *attrs.Datagram) { c.sent = append(c.sent, string(d.Payload)) }

type rig struct {
	driver
	chip   *qibmodel.Chip
	cable  *cable
	memory []byte
}

// inInit runs a test on a chip whose first port has trained, on a fake clock.
func inInit(t *testing.T, test func(*testing.T, rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{cable: &cable{}, memory: make([]byte, 8192)}
		r.chip = qibmodel.New(guid, r.memory)
		r.bus = r.chip
		r.chip.Plug(1, r.cable)
		r.enableLink()
		r.control(portSendCtrl, 1<<3)
		if r.cable.offered != attrs.Polling {
			t.Fatalf("an enabled port offers %v", r.cable.offered)
		}
		r.chip.LinkUp(1, attrs.Width4x, attrs.QDR)
		time.Sleep(time.Second)
		test(t, r)
	})
}

func wantNoViolations(t *testing.T, chip *qibmodel.Chip) {
	t.Helper()
	if violations := chip.Violations(); violations != nil {
		t.Errorf("violations: %q", violations)
	}
}

const smpHeaders = "\xf0\x02\xff\xff\x00\x09\xff\xff" + // LRH, for 9 words
	"\x64\x00\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00" + // BTH
	"\x00\x00\x00\x00\x00\x00\x00\x00" // DETH

func TestCommandsTakeTime(t *testing.T) {
	inInit(t, func(t *testing.T, r rig) {
		if status := r.Read(ibcStatusA, 8); status != 0x2000_0221 {
			t.Errorf("IBCStatusA is %#x after training", status)
		}
		r.control(ibcCtrlA, linkSettings|arm)
		time.Sleep(4 * time.Millisecond)
		if r.linkState() != 1 {
			t.Error("the port armed at once")
		}
		time.Sleep(2 * time.Millisecond)
		r.control(ibcCtrlA, linkSettings|activate)
		time.Sleep(6 * time.Millisecond)
		if r.linkState() != 3 {
			t.Errorf("the port is in state %d, not Active", r.linkState())
		}
		wantNoViolations(t, r.chip)
	})
}

func TestLinkChangeInterruptsUntilBothStatusesAreCleared(t *testing.T) {
	const (
		statusChanged = 1 << 58
		portError     = 1 << 30
		intClear      = 0x78
		portErrClear  = 0x1090
	)
	inInit(t, func(t *testing.T, r rig) {
		r.write(portErrMask, statusChanged)
		r.write(intMask, portError)
		<-r.chip.Interrupts()
		r.write(intClear, portError)
		<-r.chip.Interrupts()
		r.write(portErrClear, statusChanged)
		r.write(intClear, portError)
		if r.Read(intStatus, 8) != 0 || len(r.chip.Interrupts()) != 0 {
			t.Error("the interrupt is still pending")
		}
		r.chip.LinkDown(1)
		<-r.chip.Interrupts()
	})
}

func TestPacketsLeaveAndArrive(t *testing.T) {
	inInit(t, func(t *testing.T, r rig) {
		r.send([]byte(smpHeaders + "ping"))
		if len(r.cable.sent) != 1 || r.cable.sent[0] != "ping" {
			t.Errorf("the cable got %q", r.cable.sent)
		}

		r.write(0x120, 32)                                     // RcvHdrEntSize
		r.write(0x118, 4)                                      // RcvHdrCnt
		r.write(0x280, qibmodel.MemoryBase)                    // RcvHdrAddr0
		r.write(0x14000, 1<<37|(qibmodel.MemoryBase+4096)>>11) // an eager buffer of 2 KiB
		r.write(portRcvCtrl, 1<<39|1)
		r.chip.Receive(1, &attrs.Datagram{VL: 15, SLID: 0xffff, DLID: 0xffff, PKey: 0xffff, Payload: []byte("pong")})
		const flags = "\x09\x10\x00\x80\x71\x01\x00\x00" // 9 words, eager buffer 0, sequence 1, headers at word 23
		if got := string(r.memory[92:128]); got != smpHeaders+flags {
			t.Errorf("the header queue holds %x", got)
		}
		if !bytes.HasPrefix(r.memory[4096:], []byte("pong")) {
			t.Errorf("the eager buffer holds %x", r.memory[4096:4100])
		}
		wantNoViolations(t, r.chip)
	})
}

func TestWhatTheDriverNeverDoesIsAViolation(t *testing.T) {
	mistakes := map[string]func(rig){
		"in 4 bytes, not 8":      func(r rig) { r.Write(ibcCtrlB, 4, 0x305ff) },
		"where no register":      func(r rig) { r.Read(ibcStatusA+4, 4) },
		"write-only":             func(r rig) { r.Read(ibcCtrlA, 8) },
		"read-only":              func(r rig) { r.write(errStatus, 0) },
		"reserved bits":          func(r rig) { r.write(0x1c00, 0x0100) },
		"lost its flow control":  func(r rig) { r.control(ibcCtrlA, 1<<61|arm) },
		"lost its packet length": func(r rig) { r.control(ibcCtrlA, linkSettings&^(0x7ff<<21)) },
		"lost its SerDes":        func(r rig) { r.control(ibcCtrlB, 0x7f) },
		"cannot train to":        func(r rig) { r.control(ibcCtrlB, 0x305f0) },
		"has 4 VLs":              func(r rig) { r.control(ibcCtrlA, linkSettings|3<<48) },
		"was told to go to":      func(r rig) { r.control(ibcCtrlA, linkSettings|activate) },
		"before it had a header": func(r rig) { r.write(portRcvCtrl, 1) },
		"disagrees with the LRH": func(r rig) { r.send([]byte(smpHeaders + "too long")) },
		"straight after": func(r rig) {
			r.write(ibcCtrlA, linkSettings)
			r.write(ibcCtrlB, 0x305ff)
		},
		"while it is busy": func(r rig) {
			r.send([]byte(smpHeaders + "ping"))
			r.send([]byte(smpHeaders + "ping"))
		},
	}
	for want, mistake := range mistakes {
		inInit(t, func(t *testing.T, r rig) {
			mistake(r)
			if got := strings.Join(r.chip.Violations(), "\n"); !strings.Contains(got, want) {
				t.Errorf("violations %q lack %q", got, want)
			}
		})
	}
}

// wires clocks the EEPROM as qib_twsi.c does.
type wires struct {
	driver
	pulled uint64
}

const (
	scl = 1 << 48
	sda = 1 << 49
)

func (w *wires) set(pin uint64, high bool) {
	w.pulled |= pin
	if high {
		w.pulled &^= pin
	}
	w.write(extCtrl, w.pulled)
}

func (w *wires) start() {
	w.set(sda, true)
	w.set(scl, true)
	w.set(sda, false)
	w.set(scl, false)
}

// exchange clocks a byte and its acknowledgement, and returns what the wire showed.
func (w *wires) exchange(out byte, acknowledge bool) (in byte, acknowledged bool) {
	clock := func(high bool) bool {
		w.set(sda, high)
		w.set(scl, true)
		defer w.set(scl, false)
		return w.Read(extStatus, 8)&sda != 0
	}
	for bit := byte(0x80); bit != 0; bit >>= 1 {
		if clock(out&bit != 0) {
			in |= bit
		}
	}
	return in, !clock(!acknowledge)
}

func TestEEPROMGivesTheGUIDToAnotherProcess(t *testing.T) {
	dir := t.TempDir()
	board, err := qibmodel.NewBoard(dir, guid)
	peertest.Must(t, err)
	defer board.Close()
	slot, err := qibmodel.OpenSlot(dir)
	peertest.Must(t, err)
	defer slot.Close()

	w := wires{driver: driver{bus: slot}}
	w.start()
	if _, acknowledged := w.exchange(0x98, false); acknowledged {
		t.Error("the EEPROM answered to the temperature sensor's address")
	}
	const guidOffset = 3
	w.start()
	w.exchange(0xa2, false)
	w.exchange(guidOffset, false)
	w.start()
	w.exchange(0xa3, false)
	var read [8]byte
	for i := range read {
		read[i], _ = w.exchange(0xff, i < len(read)-1)
	}
	if got := binary.BigEndian.Uint64(read[:]); got != guid {
		t.Errorf("read the GUID %#x", got)
	}
	wantNoViolations(t, board.Chip)
}

func TestNothingIsAViolationUntilAResetCanBeKnown(t *testing.T) {
	chip := qibmodel.New(guid, nil)
	chip.Reset()
	chip.Read(ibcCtrlA, 8)
	if got := chip.Violations(); got != nil {
		t.Errorf("before ErrStatus was read: %q", got)
	}
	chip.Read(errStatus, 8)
	chip.Read(ibcCtrlA, 8)
	if got := chip.Violations(); len(got) != 1 {
		t.Errorf("after ErrStatus was read: %q", got)
	}
}
