package rxe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/tc"
)

// The tags of records, as in tap.c.
const (
	badPKey = iota
	badQKey
	newQKey
)

const (
	// settleTime is ample for rxe to judge a packet that the program has seen.
	settleTime = 50 * time.Millisecond
	// maxSuspects bounds the suspects, and the records taken at a time.
	maxSuspects = 64
)

// qkeySearch finds the packet behind a rise in the kernel's count of bad Q_Keys.
// The program knows the key of QP 1. Of the others it shows suspects: the first
// datagram with each key for each QP.
type qkeySearch struct {
	reported bool // a packet for QP 1 accounts for the next rise
	suspects []hw.BadPacket
	settled  time.Time // when rxe will have judged them all
}

// takeBadKeys reads what the program has reported, but no more than a flood may delay.
func (d *Device) takeBadKeys() {
	var record tc.Record
	for range maxSuspects {
		if ok, _ := d.rings.BadKeys.Next(&record); !ok { // Receive reports a closed device
			return
		}
		bad := encap.HeadersRoCE(record.Frame())
		isGroup := netip.AddrFrom16(bad.DestGID).Unmap().IsMulticast()
		if isGroup || slices.Contains(d.view.gids, bad.DestGID) { // rxe looks at no others
			d.takeBadKey(record.Tag, bad)
		}
	}
	d.ready.Notify()
}

func (d *Device) takeBadKey(tag uint32, bad hw.BadPacket) {
	search := &d.qkeySearch
	switch tag {
	case badPKey:
		d.raiseBadKey(hw.BadPKey, bad)
	case badQKey:
		d.raiseBadKey(hw.BadQKey, bad)
		search.reported = true
	case newQKey:
		if len(search.suspects) == maxSuspects {
			return
		}
		search.suspects = append(search.suspects, bad)
		search.settled = time.Now().Add(settleTime)
	}
	time.AfterFunc(settleTime, d.observer.noteViolation)
}

func (d *Device) raiseBadKey(kind hw.EventKind, bad hw.BadPacket) {
	p, _ := d.held.Port(port)
	bad.DLID = p.LID
	d.held.Raise(hw.Event{Kind: kind, Port: port, Packet: bad})
}

// judgeQKeys takes what the kernel's count did up to a time. It names a packet
// only if no other can be the one.
func (d *Device) judgeQKeys(rose bool, at time.Time) {
	search := &d.qkeySearch
	if !rose {
		if at.After(search.settled) {
			search.suspects = nil
		}
		return
	}
	switch {
	case search.reported:
	case len(search.suspects) == 1:
		d.raiseBadKey(hw.BadQKey, search.suspects[0])
	default:
		d.raiseBadKey(hw.BadQKey, hw.BadPacket{})
	}
	for _, suspect := range search.suspects {
		// Have the program show it again. It may have forgotten it already.
		_ = d.objects.Seen.Delete(bpfPair{Qp: uint32(suspect.DestQP), Qkey: uint32(suspect.QKey)})
	}
	*search = qkeySearch{}
}
