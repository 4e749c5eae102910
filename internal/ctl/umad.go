package ctl

import (
	"errors"
	"fmt"
	"net"
)

// A client that sends umadCommand and gets umadAccepted goes on in the protocol
// of smad exec. Any other byte starts the usual line with an error.
const (
	umadCommand  = "umad"
	umadAccepted = '+'
)

func (s *Server) handOver(conn *net.UnixConn) {
	host, ok := s.target.(UmadHost)
	if !ok {
		finish(conn, errors.New("this is a bench, not a daemon: leave out --socket"))
		return
	}
	err := host.ServeUmad(conn, func() error {
		if _, err := conn.Write([]byte{umadAccepted}); err != nil {
			return fmt.Errorf("accept: %w", err)
		}
		return nil
	})
	if err != nil {
		finish(conn, err)
	}
}
