package testbench

import "github.com/smad/smad/testbench/internal/web"

// ServeWeb serves a live page of the fabric until the bench is closed. address
// is a port on loopback, where "0" picks a free one, or HOST:PORT. Whoever has
// the returned URL, which holds a secret, can change the fabric.
func (b *Bench) ServeWeb(address string) (url string, err error) {
	server, err := web.Listen(address, b.fabric, b.runCommand)
	if err != nil {
		return "", err
	}
	b.fabric.Do(func() { b.service.closers = append(b.service.closers, server.Close) })
	return server.URL(), nil
}
