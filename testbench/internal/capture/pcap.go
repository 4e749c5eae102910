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

const pcapMagic = 0xa1b2c3d4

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
	header := fileHeader{Magic: pcapMagic, Major: 2, Minor: 4, SnapLength: 1 << 16, LinkType: linkTypeERF}
	if err := binary.Write(w, binary.LittleEndian, header); err != nil {
		return err
	}
	start := time.Now().Add(-f.Now())
	var stop func()
	stop = f.Tap(func(_ *fabric.Port, p *fabric.Packet, dropped fabric.Reason) {
		if dropped != "" {
			return
		}
		if _, err := w.Write(pcapRecord(start.Add(f.Now()), p)); err != nil {
			stop()
			failed(err)
		}
	})
	return nil
}

func pcapRecord(at time.Time, p *fabric.Packet) []byte {
	erf := erfRecord(at, p)
	header := recordHeader{
		Seconds:      uint32(at.Unix()),
		Microseconds: uint32(at.Nanosecond() / 1000),
		Captured:     uint32(len(erf)),
		Length:       uint32(len(erf)),
	}
	record, _ := binary.Append(nil, binary.LittleEndian, header) // its size is fixed
	return append(record, erf...)
}

func erfRecord(at time.Time, p *fabric.Packet) []byte {
	d := p.Datagram()
	packet := d.Append(nil)
	fraction := uint64(at.Nanosecond()) << 32 / uint64(time.Second)
	record := make([]byte, 0, erfHeaderSize+len(packet))
	record = binary.LittleEndian.AppendUint64(record, uint64(at.Unix())<<32|fraction)
	record = append(record, erfInfiniBand, erfVarying)
	record = binary.BigEndian.AppendUint16(record, uint16(erfHeaderSize+len(packet)))
	record = binary.BigEndian.AppendUint16(record, 0) // packets lost
	record = binary.BigEndian.AppendUint16(record, uint16(len(packet)))
	return append(record, packet...)
}
