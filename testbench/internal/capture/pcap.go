package capture

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/smad/smad/testbench/internal/fabric"
)

// The two pcap headers are written here because gopacket's writer links in all
// of its protocol tables, megabytes that the daemon would carry too.
type (
	fileHeader struct {
		Magic                      uint32
		Major, Minor               uint16
		_, _, SnapLength, LinkType uint32
	}
	recordHeader struct{ Seconds, Microseconds, Captured, Length uint32 }
)

// Wireshark reads InfiniBand inside ERF records, and not under its own link type.
const (
	linkTypeERF   = 197
	erfInfiniBand = 21
	erfVarying    = 4 // flag: the record's length is not fixed
	erfHeaderSize = 16
)

// Pcap writes each packet to a capture as its sender emits it. A write error
// goes to failed, and ends the capture.
func Pcap(f *fabric.Fabric, w io.Writer, failed func(error)) error {
	if err := binary.Write(w, binary.LittleEndian, fileHeader{Magic: 0xa1b2c3d4, Major: 2, Minor: 4, SnapLength: 1 << 16, LinkType: linkTypeERF}); err != nil {
		return err
	}
	start := time.Now().Add(-f.Now())
	var stop func()
	stop = f.Tap(func(_ *fabric.Port, p *fabric.Packet, dropped fabric.Reason) {
		if dropped != "" {
			return
		}
		at := start.Add(f.Now())
		record := erfRecord(at, p)
		size := uint32(len(record))
		header, _ := binary.Append(nil, binary.LittleEndian, recordHeader{uint32(at.Unix()), uint32(at.Nanosecond() / 1000), size, size})
		if _, err := w.Write(append(header, record...)); err != nil {
			stop()
			failed(err)
		}
	})
	return nil
}

func erfRecord(at time.Time, p *fabric.Packet) []byte {
	d := p.Datagram()
	record := d.Append(make([]byte, erfHeaderSize))
	binary.LittleEndian.PutUint64(record, uint64(at.Unix())<<32|uint64(at.Nanosecond())<<32/uint64(time.Second))
	record[8], record[9] = erfInfiniBand, erfVarying
	binary.BigEndian.PutUint16(record[10:], uint16(len(record)))
	binary.BigEndian.PutUint16(record[14:], uint16(len(record)-erfHeaderSize))
	return record
}
