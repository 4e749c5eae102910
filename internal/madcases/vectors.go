package madcases

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

func vectors(p *port) {
	f := p.open(smpClient)
	first := directedFor(forever).before(directedGet(1, 1))
	second := directedFor(forever).before(directedGet(2, 1))
	n, err := unix.Writev(f.fd, [][]byte{first, second, second[:10]})
	if n != 2*packetSize || err != nil {
		p.Errorf("two MADs and a scrap: %d bytes, %v", n, err)
	}
	f.wantResponse(1)

	f.awaitReadable()
	buffers := [][]byte{make([]byte, packetSize), make([]byte, packetSize)}
	n, err = unix.Readv(f.fd, buffers)
	if n != packetSize || err != nil || uint32(attrs.MAD(buffers[0][headerSize:]).TID()) != 2 {
		p.Errorf("readv gave %d bytes, %v", n, err)
	}
	_, err = unix.Writev(f.fd, [][]byte{first[:headerSize], first[headerSize:]})
	p.wantError("a header apart from its MAD", err, unix.EINVAL)
}

// buffersIn cuts an array into buffers of one packet.
func buffersIn(array []byte) [][]byte { return slices.Collect(slices.Chunk(array, packetSize)) }

func tidIn(buffer []byte) uint32 { return uint32(attrs.MAD(buffer[headerSize:]).TID()) }

func writeArray(p *port) {
	const unregistered = 5
	f := p.open(smpClient)
	array := slices.Concat(
		directedFor(forever).before(directedGet(1, 1)),
		directedFor(forever).before(directedGet(2, 1)),
		header{agent: unregistered}.before(directedGet(3, 1)),
		directedFor(forever).before(directedGet(4, 1)),
	)
	if n, err := unix.Writev(f.fd, buffersIn(array)); n != 2*packetSize || err != nil {
		p.Errorf("writev gave %d bytes, %v", n, err)
	}
	f.wantResponse(1)
	f.wantResponse(2)
	f.wantNothing()
}

// queueResponses leaves the responses with these TIDs unread. Nothing tells how many
// wait, but a later request along the same route is answered later.
func (f *file) queueResponses(tids ...uint64) {
	for _, tid := range tids {
		f.send(directedFor(forever), directedGet(tid, 1))
	}
	witness := f.open(smpClient)
	witness.send(directedFor(forever), directedGet(1, 1))
	witness.wantResponse(1)
}

func readArray(p *port) {
	const reportSize = headerSize + attrs.HeaderSize
	f := p.open(smpClient)
	f.send(directedFor(briefly), lostGet(1))
	f.awaitReadable()
	f.queueResponses(2, 3)
	buffers := buffersIn(make([]byte, 4*packetSize))
	if n, err := unix.Readv(f.fd, buffers); n != reportSize || err != nil || tidIn(buffers[0]) != 1 {
		p.Errorf("a time-out and two responses: %d bytes, %v", n, err)
	}
	if n, err := unix.Readv(f.fd, buffers); n != 2*packetSize || err != nil || tidIn(buffers[0]) != 2 || tidIn(buffers[1]) != 3 {
		p.Errorf("two responses: %d bytes, %v", n, err)
	}
	f.wantNothing()
}

func readIntoBadArray(p *port) {
	page := unix.Getpagesize()
	memory, err := unix.Mmap(-1, 0, 2*page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	p.must(err)
	defer func() { p.must(unix.Munmap(memory)) }()
	p.must(unix.Mprotect(memory[page:], unix.PROT_NONE))
	buffers := buffersIn(memory[page-2*packetSize:][:4*packetSize])

	f := p.open(smpClient)
	f.queueResponses(1, 2, 3, 4)
	if n, err := unix.Readv(f.fd, buffers); n != 2*packetSize || err != nil || tidIn(buffers[0]) != 1 || tidIn(buffers[1]) != 2 {
		p.Errorf("two good buffers and two bad: %d bytes, %v", n, err)
	}
	f.wantResponse(3)
	f.wantResponse(4)
}
