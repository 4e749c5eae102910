package madcases

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
)

func registrationRules(p *port) {
	const directed, routed = attrs.ClassSubnDirected, attrs.ClassSubnRouted
	p.open(smpServer, vendorServer)
	for _, c := range []struct {
		name  string
		agent agent
		want  error
	}{
		{"no class", generalClient, nil},
		{"another method", agent{class: directed, version: 1, methods: takesSet}, nil},
		{"another version", agent{class: directed, version: 0x80, methods: takesGet}, nil},
		{"the other SMP class", agent{class: routed, version: 1, methods: takesGet}, nil},
		{"another vendor", agent{qp: 1, class: vendorClass, version: 1, methods: takesGet, oui: 2}, nil},
		{"a method that is taken", smpServer, unix.EINVAL},
		{"the same vendor", vendorServer, unix.EINVAL},
		{"QP 2", agent{qp: 2}, unix.EINVAL},
		{"SMPs on QP 1", agent{qp: 1, class: routed}, unix.EINVAL},
		{"the SA's class on QP 0", agent{class: attrs.ClassSubnAdm}, unix.EINVAL},
		{"class 0x50", agent{qp: 1, class: 0x50}, unix.EINVAL},
		{"version 0x83", agent{class: routed, version: 0x83}, unix.EINVAL},
		{"a vendor with no OUI", agent{qp: 1, class: vendorClass}, unix.EINVAL},
		{"an OUI of four bytes", agent{qp: 1, class: vendorClass, oui: 0x01000001}, unix.EINVAL},
		{"RMPP in a class without it", agent{qp: 1, class: attrs.ClassPerformance, rmpp: 1}, unix.EINVAL},
		{"a later version of RMPP", agent{qp: 1, class: attrs.ClassSubnAdm, rmpp: 2}, unix.EINVAL},
		{"its own RMPP without a class", agent{qp: 1, flags: userRMPP}, unix.EINVAL},
	} {
		f := p.open()
		p.wantError(c.name, f.ioctl(registerAgent2, c.agent.bytes()), c.want)
		f.close()
	}
}

func agentIDs(p *port) {
	const mostAgents, freed = 32, 5
	unregisterAgent, enablePKey := oneWayRequests()
	f := p.open()
	arg := agent{flags: 6}.bytes()
	p.wantError("unknown flags", f.ioctl(registerAgent2, arg), unix.EINVAL)
	if flags := native.Uint32(arg[12:]); flags != userRMPP {
		p.Errorf("the supported flags came back as %#x", flags)
	}
	for range mostAgents {
		p.must(f.ioctl(registerAgent2, smpClient.bytes()))
	}
	p.wantError("one agent too many", f.ioctl(registerAgent2, smpClient.bytes()), unix.ENOMEM)
	p.wantError("ENABLE_PKEY after a registration", f.ioctl(enablePKey, nil), unix.EINVAL)

	id := native.AppendUint32(nil, freed)
	p.must(f.ioctl(unregisterAgent, id))
	p.wantError("unregistering twice", f.ioctl(unregisterAgent, id), unix.EINVAL)
	p.wantError("a write by that agent", f.write(header{agent: freed}, directedGet(1)), unix.EIO)
	p.wantError("a write by agent 32", f.write(header{agent: mostAgents}, directedGet(1)), unix.EINVAL)
	arg = smpServer.bytes()
	p.must(f.ioctl(registerAgent2, arg))
	if got := native.Uint32(arg); got != freed {
		p.Errorf("ID %d, want %d", got, freed)
	}
	f.close()
	p.open(smpServer) // its methods are free again
}

func headerSizes(p *port) {
	const oldHeaderSize = 56
	_, enablePKey := oneWayRequests()
	for _, size := range []int{oldHeaderSize, headerSize} {
		f := p.open()
		if size == headerSize {
			p.must(f.ioctl(enablePKey, nil))
		}
		p.must(f.ioctl(registerAgent, make([]byte, 28)))
		request := directedFor(forever).before(nil)[:size]
		_, err := unix.Write(f.fd, append(request, directedGet(1, 1)...))
		p.must(err)
		f.awaitReadable()
		b := make([]byte, 1000)
		n, err := unix.Read(f.fd, b)
		p.must(err)
		if n != size+attrs.MADSize || parseHeader(b).length != uint32(n) {
			p.Errorf("read %d bytes that say %d, want %d and a MAD", n, parseHeader(b).length, size)
		}
	}
}

func badWrites(p *port) {
	const hopPointer, hopCount, firstReturnPort = 6, 7, 193
	f := p.open(smpClient, rmppClient)
	returning := directedGet(1, 1)
	returning.Answer(attrs.StatusOK)
	returning.SetHopPointer(2)
	for _, c := range []struct {
		name  string
		agent uint32
		mad   attrs.MAD
	}{
		{"shorter than an RMPP header", 0, directedGet(1)[:35]},
		{"shorter than its class's header", 1, generalGet(attrs.ClassSubnAdm, 1)[:55]},
		{"longer than a packet", 0, append(directedGet(1), 0)},
		{"longer, with no RMPP flag", 1, append(vendorGet(1), 0)},
		{"as long as Omni-Path's", 0, append(changed(directedGet(1), 0, attrs.VersionSTL), make([]byte, 1792)...)},
		{"out of another port", 0, directedGet(1, 2)},
		{"back out of another port", 0, changed(returning, firstReturnPort, 2)},
		{"in transit", 0, changed(directedGet(1, 1, 1), hopPointer, 1)},
		{"64 hops", 0, changed(directedGet(1, 1), hopCount, 64)},
	} {
		p.wantError(c.name, f.write(header{agent: c.agent, lid: 0xffff}, c.mad), unix.EINVAL)
	}
	p.wantError("a bad address", f.useBadAddress(unix.SYS_WRITE), unix.EFAULT)
}

// useBadAddress reads or writes a packet at an address that is not mapped.
func (f *file) useBadAddress(call uintptr) error {
	const unmapped = 8
	_, _, errno := unix.Syscall(call, uintptr(f.fd), unmapped, packetSize)
	return errno
}

func badReads(p *port) {
	f := p.open(smpClient)
	_, err := unix.Read(f.fd, make([]byte, packetSize))
	p.wantError("an empty file", err, unix.EAGAIN)
	_, err = unix.Read(f.fd, make([]byte, headerSize-1))
	p.wantError("no room for a header", err, unix.EINVAL)

	f.send(directedFor(forever), directedGet(7, 1))
	f.awaitReadable()
	_, err = unix.Read(f.fd, make([]byte, packetSize-1))
	p.wantError("no room for a packet", err, unix.EINVAL)
	p.wantError("a bad address", f.useBadAddress(unix.SYS_READ), unix.EFAULT)
	f.wantResponse(7)
	if f.poll(unix.POLLIN, 0) != 0 {
		p.Error("the file is still readable")
	}
}

func otherCalls(p *port) {
	f := p.open(smpClient)
	if events := f.poll(unix.POLLIN|unix.POLLOUT, 0); events != unix.POLLOUT {
		p.Errorf("an empty file polls as %#x, want only POLLOUT", events)
	}
	_, err := unix.Seek(f.fd, 0, io.SeekStart)
	p.wantError("lseek", err, unix.ESPIPE)
	_, err = unix.Pread(f.fd, make([]byte, packetSize), 0)
	p.wantError("pread", err, unix.ESPIPE)
	p.wantError("an unknown ioctl", f.ioctl(0xc0041b7f, make([]byte, 4)), unix.ENOTTY)
}

func (p *port) hasIsSM() bool {
	return attrs.CapMask(p.number(p.folder()+"/cap_mask"))&attrs.CapIsSM != 0
}

func (p *port) holdIsSM() *file {
	p.Helper()
	holder, err := p.tryOpen("issm")
	p.must(err)
	p.eventually("IsSM to be set", p.hasIsSM)
	return holder
}

func isSM(p *port) {
	holder := p.holdIsSM()
	_, err := p.tryOpen("issm")
	p.wantError("a second open", err, unix.EAGAIN)
	_, err = unix.Read(holder.fd, make([]byte, packetSize))
	p.wantError("a read", err, unix.EINVAL)
	p.wantError("a write", holder.write(header{}, directedGet(1)), unix.EINVAL)

	holder.close()
	p.holdIsSM().close()
	p.eventually("IsSM to be clear", func() bool { return !p.hasIsSM() })
}
