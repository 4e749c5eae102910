package remote

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/persist"
	"github.com/smad/smad/internal/peertest"
)

func awaitService(t *testing.T, d *Device) {
	t.Helper()
	peertest.Eventually(t, "the device to answer", func() bool {
		_, err := d.Port(1)
		return err == nil
	})
}

// wantBusy checks for an error that the agent answers with Busy, and survives.
func wantBusy(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil || errors.Is(err, hw.ErrInvalid) || errors.Is(err, hw.ErrUnsupported) || errors.Is(err, net.ErrClosed) {
		t.Errorf("%s gave %v", what, err)
	}
}

func TestStatuses(t *testing.T) {
	path := socketPath(t)
	startProbe(t, path, mem.Switch(2))
	d := open(t, path, longTimeout)
	wantBusy(t, "a failure", d.SetNode(hw.NodeConfig{LifeTime: statusFailed}))
	wantBusy(t, "an unknown status", d.SetNode(hw.NodeConfig{LifeTime: 200}))
	for _, err := range []error{d.SetNode(hw.NodeConfig{LifeTime: statusUnsupported}), d.CheckCommand(1, hw.Sleep), d.Control(1, hw.Sleep)} {
		if !errors.Is(err, hw.ErrUnsupported) {
			t.Errorf("got %v", err)
		}
	}
	peertest.Must(t, d.CheckCommand(1, hw.Poll))
}

// A device that has lost its keys is not served until its owner has heard of that.
func TestARestartIsAReset(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	d := open(t, path, longTimeout)
	wantReset := func(connections uint64) {
		t.Helper()
		peertest.Eventually(t, "a new connection", func() bool { return d.Stats().Connections == connections })
		_, err := d.Port(0)
		wantBusy(t, "a read before the event", err)
		if e, _ := d.NextEvent(); e.Kind != hw.Reset {
			t.Fatalf("the first event is %+v", e)
		}
		_, err = d.Port(0)
		peertest.Must(t, err)
		awaitEvent(t, d, hw.LinkChanged)
	}

	probe.Kill()
	wantBusy(t, "a write to a dead process", d.SetPort(1, hw.PortConfig{}))
	wantBusy(t, "EventErr", d.EventErr())
	startProbe(t, path, mem.Switch(2))
	wantReset(2)

	wantBusy(t, "a call that resets the chip", d.Control(0, hw.Reregister))
	wantReset(3)
}

func TestAnotherKindOfDeviceIsNotServed(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	r := newRelay(t, path)
	d := open(t, r.path, longTimeout)
	probe.Kill()
	probe = startProbe(t, path, mem.Switch(3))
	r.take()
	greetings := 0
	peertest.Eventually(t, "two greetings", func() bool {
		greetings += len(r.take())
		return greetings >= 4
	})
	if d.Stats().Connected {
		t.Error("it was taken")
	}
	probe.Kill()
	startProbe(t, path, mem.Switch(2))
	awaitEvent(t, d, hw.Reset)
}

func TestAStallFailsOneCallSlowlyAndTheRestAtOnce(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	d := open(t, path, 20*time.Millisecond)
	probe.Signal(syscall.SIGSTOP)
	peertest.Eventually(t, "a timeout", func() bool { return d.SetPort(1, hw.PortConfig{LID: 5}) != nil })
	for range 100 {
		wantBusy(t, "a write", d.SetPort(1, hw.PortConfig{LID: 6}))
	}
	if timeouts := d.Stats().Timeouts; timeouts != 1 {
		t.Errorf("%d calls waited", timeouts)
	}
	probe.Signal(syscall.SIGCONT)
	awaitService(t, d)
	_ = d.SetPort(1, hw.PortConfig{LID: 7}) // on a busy machine it is late, but it is made
	probe.WaitFor("lid 7")
	if strings.Contains(probe.Output(), "lid 6") {
		t.Error("a write that had failed at once was made later")
	}
}

func TestNonsenseFromTheDevice(t *testing.T) {
	event := func(kind hw.EventKind, port attrs.PortNum) []byte {
		return eventRecord.append([]byte{byte(typeEvent), 0, 0, 0, 0, 0, 0, 0}, &hw.Event{Kind: kind, Port: port})
	}
	for name, change := range map[string]func(reply []byte) []byte{
		"no header":        func(reply []byte) []byte { return reply[:3] },
		"a short reply":    func(reply []byte) []byte { return reply[:len(reply)-1] },
		"a huge reply":     func(reply []byte) []byte { return append(reply, make([]byte, 9000)...) },
		"another id":       func(reply []byte) []byte { return append([]byte{reply[0], 0, 0, 0, 9, 9, 9, 9}, reply[8:]...) },
		"another type":     func(reply []byte) []byte { return append([]byte{0x33}, reply[1:]...) },
		"a short packet":   func(reply []byte) []byte { return append([]byte{byte(typePacket)}, reply[1:40]...) },
		"an unknown event": func([]byte) []byte { return event(200, 1) },
		"an unknown port":  func([]byte) []byte { return event(hw.LinkChanged, 3) },
	} {
		t.Run(name, func(t *testing.T) {
			path := socketPath(t)
			startProbe(t, path, mem.Switch(2))
			r := newRelay(t, path)
			d := open(t, r.path, longTimeout)
			r.replaceNext(func(reply []byte) [][]byte { return [][]byte{change(reply)} })
			_, err := d.Port(1)
			wantBusy(t, "the read", err)
			awaitService(t, d)
		})
	}
}

func TestALostReplyEndsTheConnection(t *testing.T) {
	t.Parallel()
	path := socketPath(t)
	startProbe(t, path, mem.Switch(2))
	r := newRelay(t, path)
	d := open(t, r.path, 100*time.Millisecond)
	r.replaceNext(func([]byte) [][]byte { return nil })
	_, err := d.Port(1)
	wantBusy(t, "the read", err)
	awaitService(t, d)
}

func TestOpenNamesWhatItCannotServe(t *testing.T) {
	path := socketPath(t)
	startProbe(t, path, mem.Switch(2))
	r := newRelay(t, path)
	for want, offset := range map[string]int{
		"refuses protocol version 1": 1,
		"does not speak":             8,
		"speaks protocol version":    12,
		"the node type":              68,
		"has 254 bits":               91,
	} {
		peertest.Eventually(t, "Open to say: "+want, func() bool {
			r.replaceNext(func(reply []byte) [][]byte {
				reply[offset] = 0xfe
				return [][]byte{reply}
			})
			d, err := Open(t.Context(), quietOptions(r.path, 0))
			if err == nil {
				d.Close()
			}
			return err != nil && strings.Contains(err.Error(), want)
		})
	}
}

func TestASecondDaemonWaitsItsTurn(t *testing.T) {
	path := socketPath(t)
	startProbe(t, path, mem.Switch(2))
	first := open(t, path, longTimeout)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Open(ctx, quietOptions(path, 0)); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the second got %v", err)
	}
	peertest.Must(t, first.Commit())
	first.Close()
	peertest.Must(t, open(t, path, longTimeout).Commit())
}

func TestTheLibraryTakesNoPathThatIsInUse(t *testing.T) {
	path := socketPath(t)
	startProbe(t, path, mem.Switch(2))
	file := peertest.WriteFile(t, "file", "precious")
	for _, taken := range []string{path, file} {
		if out, _ := probeCommand(t, taken, mem.Switch(2)).CombinedOutput(); !bytes.Contains(out, []byte("in use")) {
			t.Errorf("on %s the probe printed %q", taken, out)
		}
	}
	peertest.Must(t, open(t, path, longTimeout).Commit())
	stat, err := os.Stat(path)
	peertest.Must(t, err)
	if stat.Mode().Perm() != 0o600 {
		t.Errorf("the socket has mode %v", stat.Mode())
	}
}

// connectRaw greets the library, and leaves the rest to the test.
func connectRaw(t *testing.T, path string) net.Conn {
	var conn net.Conn
	peertest.Eventually(t, "a connection", func() bool {
		var err error
		conn, err = net.Dial("unixpacket", path)
		peertest.Must(t, err)
		_, _, err = greet(conn)
		if err != nil {
			conn.Close()
		}
		return err == nil
	})
	return conn
}

func TestEventsWaitForADaemonThatStalls(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	stalled := connectRaw(t, path)
	for _, h := range []header{{kind: typeControl, port: 2, command: hw.ClearPKeyViolations}, {kind: typeCommit}} {
		message := make([]byte, headerSize)
		h.put(message)
		_, err := stalled.Write(message)
		peertest.Must(t, err)
	}
	probe.WaitFor("commit") // the flood has not blocked the library
	stalled.Close()
	awaitEvent(t, open(t, path, longTimeout), hw.FlowWatchdog)
}

// randomRequest is mostly small numbers, so that some pass the library's checks.
func randomRequest(random *rand.Rand) []byte {
	sizes := []int{0, 2, 4, 12, 13, 14, 48, 64, 76, 77, 80, 280, 300, 4200, 9000}
	message := make([]byte, headerSize+sizes[random.IntN(len(sizes))])
	for i := range message {
		switch random.IntN(12) {
		case 0:
			message[i] = byte(random.Uint32())
		case 1, 2, 3:
			message[i] = byte(random.IntN(4))
		}
	}
	message[0] = byte(random.IntN(int(typeClearCounter) + 2))
	if message[0] == 0 {
		message[0] = byte(typePacket)
	}
	if hw.Command(message[3]) == hw.ClearPKeyViolations {
		message[3] = 0 // the probe's flood is slow
	}
	if len(message) > headerSize {
		message[headerSize] = byte(random.IntN(int(hw.Hierarchy) + 2))
	}
	return message
}

func TestNonsenseFromTheDaemon(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := socketPath(t)
	probe := startProbe(t, path, mem.OPASwitch(2))
	buffer := make([]byte, maxMessage+1)
	conn := connectRaw(t, path)
	for range 5000 {
		_, err := conn.Write(randomRequest(random))
		if err == nil {
			_, err = conn.Write([]byte{byte(typeGetNode), 0, 0, 0, 0xff, 0xff, 0xff, 0xff})
		}
		for err == nil && !bytes.HasPrefix(buffer[4:], []byte{0xff, 0xff, 0xff, 0xff}) {
			_, err = conn.Read(buffer)
		}
		clear(buffer[:headerSize])
		if !probe.Running() {
			t.Fatal(probe.Output())
		}
		if err != nil {
			conn.Close()
			conn = connectRaw(t, path)
		}
	}
	conn.Close()
	awaitService(t, open(t, path, longTimeout))
}

// FuzzMessages gives the daemon's side a description, and then any message.
func FuzzMessages(f *testing.F) {
	var descriptionSeed []byte
	text, err := os.ReadFile("testdata/v1.hex")
	peertest.Must(f, err)
	for line := range strings.Lines(string(text)) {
		if digits, ok := strings.CutPrefix(line, "device"); ok {
			message, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
			peertest.Must(f, err)
			if descriptionSeed == nil {
				descriptionSeed = message
			}
			f.Add(descriptionSeed, message)
		}
	}
	f.Fuzz(func(t *testing.T, greeting, message []byte) {
		if len(greeting) < headerSize || len(message) < headerSize {
			return
		}
		description, _, err := parseDescription(greeting)
		if err != nil {
			return
		}
		d := &Device{replied: make(chan error, 1)}
		peertest.Must(t, d.adopt(&net.UnixConn{}, description, 0))
		d.call = call{kind: typeGetPort, id: 4, replySize: portReplySize(&description.info, 2)}
		if d.take(parseHeader(message), message[headerSize:], &hw.Event{}) != nil {
			return
		}
		var p hw.Packet
		if received, _ := (transport{device: d}).Receive(&p); received && len(p.MAD) > attrs.MaxMADSize {
			t.Errorf("a MAD of %d bytes", len(p.MAD))
		}
		if e, ok := d.NextEvent(); ok && e.Port > description.info.NumPorts {
			t.Errorf("the event %+v", e)
		}
		if len(d.reply) > 0 {
			portRecord.parse(d.reply, &hw.Port{})
		}
	})
}

// A write whose reply comes too late was answered Busy, so saved state takes it back.
func TestALateWriteIsTakenBack(t *testing.T) {
	t.Parallel()
	path := socketPath(t)
	peertest.Start(t, exec.Command(peertest.SwitchInC(t), path))
	r := newRelay(t, path)
	saved, err := persist.Open(open(t, r.path, 2*time.Second), persist.Options{Path: path + ".state", SurviveReset: true})
	peertest.Must(t, err)
	defer saved.Close()
	peertest.Must(t, saved.SetPort(0, hw.PortConfig{MKey: 1}))

	late := make(chan struct{})
	r.replaceNext(func(reply []byte) [][]byte {
		<-late
		return [][]byte{reply}
	})
	wantBusy(t, "the write", saved.SetPort(0, hw.PortConfig{MKey: 2}))
	close(late)
	var port hw.Port
	peertest.Eventually(t, "the device to answer", func() bool {
		port, err = saved.Port(0)
		return err == nil
	})
	if port.MKey != 1 {
		t.Errorf("the key is %d", uint64(port.MKey))
	}
}
