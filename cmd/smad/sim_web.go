package main

import "log"

const webUsage = "serve a live page of the fabric at this `PORT` of loopback, or at HOST:PORT; 0 picks a port"

// serveWeb prints the address on standard error, since standard output may be a command's.
func (s *simulation) serveWeb() error {
	if s.flags.web == "" {
		return nil
	}
	url, err := s.bench.ServeWeb(s.flags.web)
	if err == nil {
		log.Print("The page is at ", url)
	}
	return err
}
