package capture

import (
	"encoding/binary"
	"io"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/smad/smad/testbench/internal/fabric"
)

// Wireshark reads InfiniBand inside ERF records, and not under its own link type.
const (
	linkTypeERF   layers.LinkType = 197
	erfInfiniBand                 = 21
	erfVarying                    = 4 // flag: the record's length is not fixed
	erfHeaderSize                 = 16
	snapLength                    = 1 << 16
)

// Pcap writes each packet to a capture as its sender emits it. A write error
// goes to failed, and ends the capture.
func Pcap(f *fabric.Fabric, w io.Writer, failed func(error)) error {
	file := pcapgo.NewWriter(w)
	if err := file.WriteFileHeader(snapLength, linkTypeERF); err != nil {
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
		if err := file.WritePacket(gopacket.CaptureInfo{Timestamp: at, CaptureLength: len(record), Length: len(record)}, record); err != nil {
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
