package qibmodel

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/cable"
)

// PlugIntoBench cables a port to the socket of smad sim --uplink=NODE:PORT=unix:PATH,
// until the board is closed.
func (b *Board) PlugIntoBench(n attrs.PortNum, path string) {
	end := cable.Dial(path, connector{chip: b.Chip, port: n}, nil)
	b.opened.Add(end)
	b.Plug(n, end)
}

// connector passes on what happens on one port's cable.
type connector struct {
	chip *Chip
	port attrs.PortNum
}

func (c connector) LinkUp(width attrs.Width, speed attrs.Speed) { c.chip.LinkUp(c.port, width, speed) }

func (c connector) LinkDown() { c.chip.LinkDown(c.port) }

func (c connector) Receive(d *attrs.Datagram) { c.chip.Receive(c.port, d) }
