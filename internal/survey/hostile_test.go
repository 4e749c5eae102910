package survey_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/snapshot"
	"github.com/smad/smad/internal/survey"
)

// strangers is a wire to a fabric that a function makes up, reply by reply.
type strangers struct {
	// answer turns a request into its reply, or returns nil for none.
	answer   func(attrs.MAD) attrs.MAD
	replies  chan attrs.MAD
	requests int
}

func (s *strangers) Send(departures []madclient.Departure) error {
	for _, d := range departures {
		s.requests++
		reply := s.answer(slices.Clone(d.MAD))
		if len(reply) >= attrs.HeaderSize {
			s.replies <- reply
		}
	}
	return nil
}

func (s *strangers) Receive() (madclient.Arrival, error) {
	m, isOpen := <-s.replies
	if !isOpen {
		return madclient.Arrival{}, net.ErrClosed
	}
	return madclient.Arrival{MAD: m}, nil
}

func (s *strangers) TakeTraps() error { return nil }

func (s *strangers) Close() error {
	close(s.replies)
	return nil
}

// switches answers as a fabric of switches whose every port has a link.
type switches struct {
	ports     attrs.PortNum
	guid      func(route []byte) attrs.GUID
	linearCap uint16
	linearTop attrs.LID
}

// guidForEachRoute makes a fabric without end.
func guidForEachRoute() func([]byte) attrs.GUID {
	guids := map[string]attrs.GUID{}
	return func(route []byte) attrs.GUID {
		if guids[string(route)] == 0 {
			guids[string(route)] = attrs.GUID(len(guids) + 1)
		}
		return guids[string(route)]
	}
}

func (s switches) answer(m attrs.MAD) attrs.MAD {
	m.Answer(attrs.StatusOK)
	if !m.IsDirected() || len(m) != attrs.MADSize {
		return m
	}
	route := m.InitialPath()[1 : m.HopCount()+1]
	switch m.AttributeID() {
	case attrs.IDNodeInfo:
		info := (*attrs.NodeInfo)(m.Data())
		info.SetBaseVersion(1)
		info.SetNodeType(attrs.Switch)
		info.SetNumPorts(s.ports)
		info.SetNodeGUID(s.guid(route))
		info.SetPortGUID(s.guid(route))
		info.SetPartitionCap(1)
		info.SetLocalPortNum(attrs.PortNum(min(len(route), 1)))
	case attrs.IDSwitchInfo:
		info := (*attrs.SwitchInfo)(m.Data())
		info.SetLinearFDBCap(s.linearCap)
		info.SetLinearFDBTop(s.linearTop)
	case attrs.IDPortInfo:
		info := (*attrs.PortInfo)(m.Data())
		info.SetLID(1)
		info.SetGUIDCap(1)
		info.SetPortState(attrs.Active)
		info.SetPhysState(attrs.LinkUp)
	}
	return m
}

func connect(t *testing.T, answer func(attrs.MAD) attrs.MAD) (*madclient.Client, *strangers, error) {
	wire := &strangers{answer: answer, replies: make(chan attrs.MAD, madclient.MaxOutstanding)}
	client, err := madclient.New(t.Context(), wire, madclient.Options{Timeout: time.Second, Outstanding: 4})
	if err == nil {
		t.Cleanup(func() { _ = client.Close() })
	}
	return client, wire, err
}

func discover(t *testing.T, answer func(attrs.MAD) attrs.MAD) (*survey.Fabric, *madclient.Client, *strangers) {
	t.Helper()
	client, wire, err := connect(t, answer)
	peertest.Must(t, err)
	fabric, err := survey.Discover(t.Context(), client, func(int) {})
	peertest.Must(t, err)
	return fabric, client, wire
}

func wantDeadEnd(t *testing.T, fabric *survey.Fabric, cause string) {
	t.Helper()
	for _, node := range fabric.Nodes {
		for _, port := range node.Ports {
			if port.DeadEnd != nil && strings.Contains(port.DeadEnd.Error(), cause) {
				return
			}
		}
	}
	t.Errorf("no link ends in %q", cause)
}

func TestAnEndlessChainEndsAtTheLongestRoute(t *testing.T) {
	fabric, _, _ := discover(t, switches{ports: 2, guid: guidForEachRoute()}.answer)
	if len(fabric.Nodes) != 1+2*attrs.MaxHops {
		t.Errorf("found %d nodes", len(fabric.Nodes))
	}
	wantDeadEnd(t, fabric, "at most 63 hops")
}

func TestAnEndlessTreeEndsAtTheLimit(t *testing.T) {
	bushes := switches{ports: 254, guid: guidForEachRoute()}
	fabric, _, _ := discover(t, func(m attrs.MAD) attrs.MAD {
		m = bushes.answer(m)
		// Adapters in the last tier spare the test a million requests for ports.
		if m.HopCount() == 2 && m.AttributeID() == attrs.IDNodeInfo {
			(*attrs.NodeInfo)(m.Data()).SetNodeType(attrs.CA)
		}
		return m
	})
	if ports := len(fabric.Nodes) * int(bushes.ports); ports > survey.MaxPorts {
		t.Errorf("found %d ports", ports)
	}
	wantDeadEnd(t, fabric, "the fabric has more than")
}

func TestOneGUIDEverywhere(t *testing.T) {
	fabric, _, _ := discover(t, switches{ports: 8, guid: func([]byte) attrs.GUID { return 7 }}.answer)
	if len(fabric.Nodes) != 1 {
		t.Errorf("found %d nodes", len(fabric.Nodes))
	}
	wantDeadEnd(t, fabric, "duplicate node GUID")
}

func TestATableIsReadNoFurtherThanItsCapacityOrItsSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lone := switches{ports: 1, guid: func([]byte) attrs.GUID { return 7 }, linearCap: 100, linearTop: 0xffff}
		var blocks []uint32
		fabric, client, _ := discover(t, func(m attrs.MAD) attrs.MAD {
			if m.AttributeID() == attrs.IDLinearForwardingTable {
				blocks = append(blocks, m.Modifier())
			}
			return lone.answer(m)
		})
		_, err := snapshot.Take(t.Context(), client, fabric, func(int) {})
		peertest.Must(t, err)
		if !slices.Equal(blocks, []uint32{0, 1}) {
			t.Errorf("read the blocks %v", blocks)
		}

		lone.linearCap = 0xc000
		isSilent := false
		fabric, client, wire := discover(t, func(m attrs.MAD) attrs.MAD {
			if isSilent {
				return nil
			}
			return lone.answer(m)
		})
		isSilent = true
		wire.requests = 0
		taken, err := snapshot.Take(t.Context(), client, fabric, func(int) {})
		peertest.Must(t, err)
		if wire.requests > 30 || taken.GapCount == 0 {
			t.Errorf("a silent node got %d requests, and left %d gaps", wire.requests, taken.GapCount)
		}
	})
}

// survive runs everything that reads on a small fabric whose replies are damaged.
// Each four bytes of damage are: which reply, where in it, and two new bytes. A
// place past the end cuts the reply short.
func survive(t *testing.T, damage []byte) {
	const mostRequests = 20_000 // past that the fabric falls silent, to keep the test short
	small := switches{ports: 2, linearCap: 128, guid: func(route []byte) attrs.GUID { return attrs.GUID(min(len(route), 2) + 1) }}
	count := 0
	client, _, err := connect(t, func(m attrs.MAD) attrs.MAD {
		m = small.answer(m)
		for edit := range slices.Chunk(damage, 4) {
			if len(edit) < 4 || int(edit[0]) != count {
				continue
			}
			if at := int(edit[1]); at < min(128, len(m)) {
				copy(m[at:], edit[2:])
			} else {
				m = m[:min(int(edit[2]), len(m))]
			}
		}
		count++
		if count > mostRequests {
			return nil
		}
		return m
	})
	if err != nil {
		return
	}
	fabric, err := survey.Discover(t.Context(), client, func(int) {})
	if err != nil {
		return
	}
	taken, err := snapshot.Take(t.Context(), client, fabric, func(int) {})
	if err == nil {
		taken.Anonymize()
		var file bytes.Buffer
		peertest.Must(t, saved.Write(&file, taken.Fabric))
		if _, err := saved.Read("snapshot", &file); err != nil {
			t.Errorf("with the damage %x, the snapshot does not load: %v", damage, err)
		}
	}
	report, err := check.Read(t.Context(), client, fabric, fabric.EndPorts(), func(int) {})
	peertest.Must(t, err)
	peertest.Must(t, report.WriteJSON(io.Discard))
	peertest.Must(t, report.WriteJUnit(io.Discard))
}

func TestDamagedReplies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var damage []byte
		for range 1 + random.IntN(8) {
			damage = append(damage, byte(random.IntN(40)), byte(random.IntN(140)), byte(random.Uint32()), byte(random.Uint32()))
		}
		synctest.Test(t, func(t *testing.T) { survive(t, damage) })
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte{0, 64, 0x80, 0x80}) // Omni-Path
	f.Add([]byte{1, 66, 1, 2, 4, 64, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, damage []byte) {
		synctest.Test(t, func(t *testing.T) { survive(t, damage) })
	})
}
