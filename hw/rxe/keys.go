package rxe

import (
	"net/netip"
	"slices"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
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

// blame finds the packet behind a rise in the kernel's count of bad Q_Keys.
// The program knows the key of QP 1. Of the others it shows suspects: the first
// datagram with each key for each QP.
type blame struct {
	reported bool // a packet for QP 1 accounts for the next rise
	suspects []hw.BadPacket
	settled  time.Time // when rxe will have judged them all
}

func (d *Device) takeBadKeys() {
	for range maxSuspects {
		r, ok, _ := d.badKeys.Next()
		if !ok {
			return
		}
		bad := encap.HeadersRoCE(r.Frame)
		if !slices.Contains(d.view.gids, bad.DestGID) && !netip.AddrFrom16(bad.DestGID).Unmap().IsMulticast() {
			continue // rxe does not look at it
		}
		switch b := &d.blame; r.Tag {
		case badPKey:
			d.raiseBadKey(hw.BadPKey, bad)
		case badQKey:
			d.raiseBadKey(hw.BadQKey, bad)
			b.reported = true
		case newQKey:
			if len(b.suspects) == maxSuspects {
				continue
			}
			b.suspects, b.settled = append(b.suspects, bad), time.Now().Add(settleTime)
		}
		time.AfterFunc(settleTime, d.observer.look.Ring)
	}
	d.bell.Ring()
}

func (d *Device) raiseBadKey(kind hw.EventKind, bad hw.BadPacket) {
	p, _ := d.held.Port(port)
	bad.DLID = p.LID
	d.held.Raise(hw.Event{Kind: kind, Port: port, Packet: bad})
}

// judgeQKeys takes what the kernel's count did up to a time. It names a packet
// only if no other can be the one.
func (d *Device) judgeQKeys(rose bool, at time.Time) {
	b := &d.blame
	if !rose {
		if at.After(b.settled) {
			b.suspects = nil
		}
		return
	}
	switch {
	case b.reported:
	case len(b.suspects) == 1:
		d.raiseBadKey(hw.BadQKey, b.suspects[0])
	default:
		d.raiseBadKey(hw.BadQKey, hw.BadPacket{})
	}
	for _, s := range b.suspects {
		// Have the program show it again. It may have forgotten it already.
		_ = d.objects.Seen.Delete(bpfPair{Qp: uint32(s.DestQP), Qkey: uint32(s.QKey)})
	}
	*b = blame{}
}
