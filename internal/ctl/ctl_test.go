package ctl_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

// latin1 is not UTF-8.
const latin1 = "caf\xe9"

// oneNode is a target with one device.
type oneNode struct{ device hw.Device }

func (oneNode) Nodes() []string { return []string{latin1} }

func (n oneNode) Inspect(_ string, fn func(hw.Device)) error {
	fn(n.device)
	return nil
}

// console is a bench that echoes its command and folder. Wait lasts as long as its context.
type console struct {
	oneNode
	waiting, ended chan struct{}
}

func newConsole() *console {
	return &console{waiting: make(chan struct{}), ended: make(chan struct{})}
}

func (c *console) PrintContext(ctx context.Context, command, dir string, out io.Writer) error {
	if command == "Wait" {
		close(c.waiting)
		<-ctx.Done()
		close(c.ended)
	}
	_, err := fmt.Fprint(out, dir, command)
	return errors.Join(err, ctx.Err())
}

func (c *console) RunContext(context.Context, string, string, io.Writer) (any, error) {
	return map[string]int{"loops": 1}, errors.New("failed")
}

// commander is a daemon that echoes its arguments.
type commander struct{ oneNode }

func (commander) Command(_ context.Context, args []string, out io.Writer) error {
	_, err := io.WriteString(out, strings.Join(args, "|"))
	return err
}

func listen(t *testing.T, target ctl.Target) (*ctl.Server, string) {
	address := "@ctl-test-" + rand.Text()
	server, err := ctl.Listen(address, target)
	peertest.Must(t, err)
	t.Cleanup(server.Close)
	return server, address
}

func do(t *testing.T, client ctl.Client, args ...string) string {
	t.Helper()
	var out strings.Builder
	client.Out = &out
	peertest.Must(t, client.Do(t.Context(), args...))
	return out.String()
}

func dial(t *testing.T, address, request string) *net.UnixConn {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
	peertest.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	peertest.Must(t, err)
	return conn
}

func TestArgumentsArriveAsTheyWereGiven(t *testing.T) {
	_, bench := listen(t, newConsole())
	lines := map[string][]string{
		`Unlink "a b"`:             {"Unlink", "a b"},
		`Unlink "a b"[1]`:          {"Unlink", `"a b"[1]`},
		`Link "a"[1] "b"[2]`:       {"Link", `"a"[1] "b"[2]`},
		`Describe A "x y"`:         {"Describe", "A", `"x y"`},
		`Describe A ""big" host"`:  {"Describe", "A", `"big" host`},
		`Describe A ""a" and "b""`: {"Describe", "A", `"a" and "b"`},
		`Describe A ""`:            {"Describe", "A", ""},
		"!" + latin1:               {"!" + latin1},
	}
	for want, args := range lines {
		if got := do(t, ctl.Client{Address: bench, Dir: latin1}, args...); got != latin1+want {
			t.Errorf("%q reached a bench as %q, want the folder and %q", args, got, want)
		}
	}

	_, daemon := listen(t, commander{})
	words := map[string][]string{
		`describe|"big" host`: {"describe", `"big" host`},
		"describe|" + latin1:  {"describe", latin1},
		"describe|a  b":       {`describe "a  b"`},
		"port|3|reset":        {" port 3  reset"},
	}
	for want, args := range words {
		if got := do(t, ctl.Client{Address: daemon}, args...); got != want {
			t.Errorf("%q reached a daemon as %q, want %q", args, got, want)
		}
	}
}

func TestACommandEndsWithItsClient(t *testing.T) {
	bench := newConsole()
	_, address := listen(t, bench)
	conn := dial(t, address, "Wait\n")
	<-bench.waiting

	// A client that has only finished writing still wants its answer.
	peertest.Must(t, conn.CloseWrite())
	do(t, ctl.Client{Address: address}, "Dump")
	select {
	case <-bench.ended:
		t.Error("the command ended while its client was reading")
	default:
	}
	conn.Close()
	<-bench.ended
}

func TestAFailedVerdictKeepsItsResult(t *testing.T) {
	_, address := listen(t, newConsole())
	var out strings.Builder
	err := ctl.Client{Address: address, JSON: true, Out: &out}.Do(t.Context(), "Verify")
	const want = `{"ok":false,"error":"failed","result":{"loops":1}}` + "\n"
	if err == nil || out.String() != want {
		t.Errorf("got %s and %v", out.String(), err)
	}
}

func TestEveryEventIsShownOrCountedAsLost(t *testing.T) {
	server, address := listen(t, commander{})
	answer := bufio.NewScanner(dial(t, address, "watch\n"))
	answer.Scan() // it is watching

	const published = 20_000 // more than the queue and the socket hold
	for range published {
		server.Publish("n", agent.Report{Kind: agent.LeaseExpired})
	}
	go server.Close()
	var shown, lost uint64
	var line struct {
		Event ctl.Event
		OK    bool
	}
	for answer.Scan() {
		line.Event = ctl.Event{}
		peertest.Must(t, json.Unmarshal(answer.Bytes(), &line))
		lost += line.Event.Lost
		if line.Event.Kind == "lease-expired" {
			shown++
		}
	}
	if shown+lost != published || lost == 0 || !line.OK {
		t.Errorf("%d shown and %d lost of %d; a clean end: %v", shown, lost, published, line.OK)
	}
}

// badSecondPort is a device that cannot read its port 2.
type badSecondPort struct{ *mem.Device }

func (d badSecondPort) Port(n attrs.PortNum) (hw.Port, error) {
	if n == 2 {
		return hw.Port{}, errors.New("an unexplained code")
	}
	return d.Device.Port(n)
}

func TestStatusShowsWhatCanBeRead(t *testing.T) {
	device := mem.New(mem.HCA(2), 0x100)
	device.UpdateNode(func(n *hw.Node) { n.Description = attrs.NewNodeDescription(latin1 + "!") })
	_, address := listen(t, oneNode{device: badSecondPort{device}})
	peertest.WantText(t, do(t, ctl.Client{Address: address}, "status"),
		`"caf\xe9"`, `"caf\xe9!"`, "1 Down, 1 Unknown", `"an unexplained code"`)
}

func TestBadRequestsAreRefused(t *testing.T) {
	_, address := listen(t, commander{})
	refusals := map[string]string{
		strings.Repeat("x", 9000) + "\n": "at most 8192 bytes",
		`{"version":2}` + "\nhelp\n":     "later release",
		"umad\n":                         "not a daemon",
	}
	for request, want := range refusals {
		answer, err := bufio.NewReader(dial(t, address, request)).ReadString('\n')
		peertest.Must(t, err)
		peertest.WantText(t, answer, want)
	}
}

// The first version of the preface, as released clients send it.
func TestPrefaceVersion1(t *testing.T) {
	_, address := listen(t, newConsole())
	answer, err := io.ReadAll(dial(t, address, `{"version":1,"dir":"L3RtcC8=","args":["IWY="]}`+"\n!f\n"))
	peertest.Must(t, err)
	if want := `{"output":"/tmp/!f"}` + "\n" + `{"ok":true}` + "\n"; string(answer) != want {
		t.Errorf("got %q", answer)
	}
}
